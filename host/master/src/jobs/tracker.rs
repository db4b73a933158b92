//! Which jobs are due to which minions. No I/O and no clock: callers say what time it is.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use brine_model::{BootTime, Jid, JobId, MinionId};
use brine_protocol::Job;

use crate::store::Route;

/// What a job costs beyond its own bytes, and each of its targets.
const OVERHEAD_BYTES: usize = 256;

#[derive(Default)]
pub struct Tracker {
    jobs: HashMap<JobId, Held>,
    /// Each minion's unacknowledged jobs, oldest first.
    waiting: HashMap<MinionId, BTreeMap<(Jid, JobId), Sending>>,
    bytes_by_user: HashMap<String, usize>,
}

struct Held {
    job: Arc<Job>,
    expires: BootTime,
    bytes: usize,
    targets: Vec<MinionId>,
    unacknowledged: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sending {
    /// `recorded`: the database says "sent" already, so sending need not wait for it.
    Never {
        recorded: bool,
    },
    Sent(Way),
}

/// A session that jobs can leave by.
#[derive(Clone, Debug, PartialEq)]
pub struct Way {
    /// 0 is one from before the master's restart.
    pub session: u64,
    pub route: Route,
}

pub struct Due {
    pub minion: MinionId,
    pub job: Arc<Job>,
    /// The job's size, packed.
    pub bytes: usize,
    pub expires: BootTime,
    /// The database must say "sent" before it leaves.
    pub must_record: bool,
}

/// A job that will not be sent again.
pub struct Closed {
    pub id: JobId,
    pub jid: Jid,
    pub unacknowledged: Vec<(MinionId, Sending)>,
}

impl Sending {
    pub fn route(&self) -> Route {
        match self {
            Self::Never { .. } => None,
            Self::Sent(way) => way.route.clone(),
        }
    }
}

impl Tracker {
    pub fn bytes_held_for(&self, user: &str) -> usize {
        self.bytes_by_user.get(user).copied().unwrap_or(0)
    }

    /// A job that is held already gains these targets.
    pub fn hold(
        &mut self,
        job: Arc<Job>,
        bytes: usize,
        expires: BootTime,
        targets: Vec<(MinionId, Sending)>,
    ) {
        let (id, jid) = (job.record.id, job.record.jid);
        let user = self.bytes_by_user.entry(job.record.user.clone()).or_default();
        let held = self.jobs.entry(id).or_insert_with(|| {
            *user += bytes + OVERHEAD_BYTES;
            Held { job, expires, bytes, unacknowledged: 0, targets: Vec::new() }
        });
        *user += OVERHEAD_BYTES * targets.len();
        held.unacknowledged += targets.len();
        for (minion, sending) in targets {
            self.waiting.entry(minion.clone()).or_default().insert((jid, id), sending);
            held.targets.push(minion);
        }
    }

    /// What to send now. Within a session nothing is lost, so each job goes once in each. It first
    /// goes only where the minion `is_connected`, and from then on by that route alone.
    pub fn take_due(
        &mut self,
        minion: &MinionId,
        way: &Way,
        is_connected: bool,
        now: BootTime,
    ) -> Vec<Due> {
        let mut due = Vec::new();
        for ((_, id), sending) in self.waiting.get_mut(minion).into_iter().flatten() {
            let may_go = match sending {
                Sending::Never { .. } => is_connected,
                Sending::Sent(went) => went.route == way.route && went.session != way.session,
            };
            if let Some(held) = self.jobs.get(id).filter(|held| may_go && now < held.expires) {
                let before = std::mem::replace(sending, Sending::Sent(way.clone()));
                // After a session that ended early, the record may not have been made.
                let must_record =
                    way.route.is_some() || before != Sending::Never { recorded: true };
                let Held { ref job, bytes, expires, .. } = *held;
                let (minion, job) = (minion.clone(), job.clone());
                due.push(Due { minion, job, bytes, expires, must_record });
            }
        }
        due
    }

    pub fn holds(&self, id: JobId) -> bool {
        self.jobs.contains_key(&id)
    }

    pub fn unacknowledged(&self) -> usize {
        self.jobs.values().map(|held| held.unacknowledged).sum()
    }

    pub fn waiting_minions(&self) -> Vec<MinionId> {
        self.waiting.keys().cloned().collect()
    }

    pub fn sending(&self, id: JobId, minion: &MinionId) -> Option<&Sending> {
        let jid = self.jobs.get(&id)?.job.record.jid;
        self.waiting.get(minion)?.get(&(jid, id))
    }

    /// How much longer the job may be sent to this minion, if it may.
    pub fn time_left(&self, id: JobId, minion: &MinionId, now: BootTime) -> Option<Duration> {
        self.sending(id, minion)?;
        Some(self.jobs.get(&id)?.expires.since(now)).filter(|left| !left.is_zero())
    }

    /// The minion has the job, or has answered it. Closes the job if it was the last to.
    pub fn acknowledge(&mut self, id: JobId, minion: &MinionId) -> Option<Closed> {
        let held = self.jobs.get_mut(&id)?;
        withdraw(&mut self.waiting, minion, held)?;
        held.unacknowledged -= 1;
        if held.unacknowledged > 0 { None } else { self.close(id) }
    }

    pub fn jobs_of(&self, minion: &MinionId) -> Vec<JobId> {
        self.waiting.get(minion).into_iter().flatten().map(|((_, id), _)| *id).collect()
    }

    pub fn close_expired(&mut self, now: BootTime) -> Vec<Closed> {
        let is_over = |held: &Held| held.expires <= now || held.unacknowledged == 0;
        let over: Vec<_> =
            self.jobs.iter().filter(|(_, held)| is_over(held)).map(|(id, _)| *id).collect();
        over.into_iter().filter_map(|id| self.close(id)).collect()
    }

    pub fn close(&mut self, id: JobId) -> Option<Closed> {
        let held = self.jobs.remove(&id)?;
        self.bytes_by_user
            .entry(held.job.record.user.clone())
            .and_modify(|bytes| *bytes -= held.bytes + OVERHEAD_BYTES * (1 + held.targets.len()));
        let left =
            |minion: &MinionId| Some((minion.clone(), withdraw(&mut self.waiting, minion, &held)?));
        let unacknowledged = held.targets.iter().filter_map(left).collect();
        Some(Closed { id, jid: held.job.record.jid, unacknowledged })
    }
}

fn withdraw(
    waiting: &mut HashMap<MinionId, BTreeMap<(Jid, JobId), Sending>>,
    minion: &MinionId,
    held: &Held,
) -> Option<Sending> {
    let jobs = waiting.get_mut(minion)?;
    let sending = jobs.remove(&(held.job.record.jid, held.job.record.id));
    if jobs.is_empty() {
        waiting.remove(minion);
    }
    sending
}

#[cfg(test)]
mod tests {
    use brine_protocol::JobRecord;
    use brine_target::{Expression, Kind};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const EXPIRES: BootTime = BootTime(50);

    fn job() -> Arc<Job> {
        let record = JobRecord {
            id: JobId::random(),
            jid: Jid::now(),
            user: String::new(),
            target: Expression::new(Kind::Glob, "*"),
            functions: Vec::new(),
            arguments: Vec::new(),
        };
        Arc::new(Job::new(record, Vec::new()))
    }

    #[derive(Clone, Debug)]
    enum Step {
        Wait(u64),
        Send,
        /// To one of two syndics, or directly.
        Reconnect(Option<bool>),
        Acknowledge,
        Sweep,
    }

    fn step() -> impl Strategy<Value = Step> {
        use Step::*;
        prop_oneof![
            (1..20_u64).prop_map(Wait),
            Just(Send),
            any::<Option<bool>>().prop_map(Reconnect),
            Just(Acknowledge),
            Just(Sweep)
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_job_goes_once_a_session_by_one_route_until_it_is_acknowledged_or_expires(
            steps in proptest::collection::vec(step(), 0..30),
        ) {
            let (job, minion): (_, MinionId) = (job(), "web1".parse().unwrap());
            let mut tracker = Tracker::default();
            tracker.hold(job.clone(), 0, EXPIRES, vec![(minion.clone(), Sending::Never { recorded: false })]);
            let (mut now, mut sent_in, mut acknowledged) = (BootTime(0), None::<Way>, false);
            let mut way = Way { session: 1, route: None };
            let mut closings = Vec::new();
            for step in steps {
                match step {
                    Step::Wait(milliseconds) => now.0 += milliseconds,
                    Step::Reconnect(syndic) => {
                        let route = syndic.map(|which| which.to_string().parse().unwrap());
                        way = Way { session: way.session + 1, route };
                    }
                    Step::Sweep => closings.extend(tracker.close_expired(now)),
                    Step::Acknowledge if sent_in.is_none() => {}
                    Step::Acknowledge => {
                        acknowledged = true;
                        closings.extend(tracker.acknowledge(job.record.id, &minion));
                    }
                    Step::Send => {
                        let due = tracker.take_due(&minion, &way, true, now);
                        let is_open = sent_in.as_ref().is_none_or(|went| went.route == way.route && *went != way);
                        let expected = now < EXPIRES && !acknowledged && is_open;
                        prop_assert_eq!(due.len(), usize::from(expected));
                        prop_assert!(due.iter().all(|due| due.must_record));
                        sent_in = expected.then(|| way.clone()).or(sent_in);
                    }
                }
            }
            closings.extend(tracker.close_expired(EXPIRES));
            prop_assert_eq!(closings.len(), 1);
            let never_sent = matches!(closings[0].unacknowledged[..], [(_, Sending::Never { .. })]);
            prop_assert_eq!(never_sent, sent_in.is_none());
            prop_assert!(tracker.bytes_held_for("") == 0 && tracker.waiting.is_empty());
        }
    }
}
