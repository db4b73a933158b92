//! Starting a job that has been permitted, and asking after it, for operators and peers alike.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use brine_model::{BootTime, Call, Jid, JobId, MinionId};
use brine_protocol::operator::{Presence, Targeted};
use brine_protocol::{Job, JobRecord, MAX_JOB_BYTES, Outcome, Returners, State};
use brine_target::Expression;

use super::record::{describe, is_journaled, shown_arguments};
use super::tracker::Sending;
use super::{Follower, unanswered};
use crate::Master;
use crate::store::{Audit, Delivery, NewJob, Stage};

/// What one user's jobs may hold in memory while they wait for minions.
const MAX_OWNER_HELD_BYTES: usize = 256 << 20;
const MAX_GUEST_HELD_BYTES: usize = 16 << 20;

pub struct Launch {
    pub id: JobId,
    pub user: String,
    /// As opposed to a peer, or a user under `publisher_acl`.
    pub is_owner: bool,
    pub target: Expression,
    pub calls: Vec<Call>,
    pub returners: Returners,
    pub callers: Vec<MinionId>,
    pub ttl: Duration,
}

impl Master {
    /// Labels, stores and sends the job.
    pub async fn launch(
        &self,
        launch: Launch,
        targets: &[Targeted],
    ) -> Result<(Jid, Follower<'_>)> {
        let Launch { id, user, is_owner, target, calls, returners, callers, ttl } = launch;
        let quota = if is_owner { MAX_OWNER_HELD_BYTES } else { MAX_GUEST_HELD_BYTES };
        ensure!(
            self.jobs.tracker.lock().bytes_held_for(&user) < quota,
            "too many of your jobs wait for minions that are away; see `brine run jobs.withdraw`"
        );
        let jid = self.jobs.next_jid();
        let functions = calls.iter().map(|call| call.function.clone()).collect();
        let arguments = shown_arguments(&calls, &self.registry.edition().catalog);
        let record = JobRecord { id, jid, user, target, functions, arguments };
        let job = Arc::new(Job { record, calls, returners, callers });
        let follower = self.store_and_hold(job, targets, BootTime::now() + ttl).await?;
        self.store.metrics().published.inc();
        self.cluster.iter().for_each(|cluster| cluster.heard.notify_one());
        targets.iter().for_each(|target| self.fleet.wake(&target.minion));
        Ok((jid, follower))
    }

    /// Makes the job due; a cluster's becomes so through its log.
    async fn store_and_hold(
        &self,
        job: Arc<Job>,
        targets: &[Targeted],
        expires: BootTime,
    ) -> Result<Follower<'_>> {
        let Self { jobs, store, fleet, registry, .. } = self;
        let (record, bytes) = (&job.record, brine_value::to_msgpack(&job)?.len());
        ensure!(
            bytes <= MAX_JOB_BYTES,
            "the job has {bytes} bytes, and the limit is {MAX_JOB_BYTES}"
        );
        let (mut deliveries, mut excluded) = (Vec::new(), Vec::new());
        for Targeted { minion, presence } in targets.iter().cloned() {
            match presence {
                Presence::Excluded(why) => {
                    excluded.push((minion, Outcome::because(State::NotDelivered, why)))
                }
                // Recording these as sent now saves a second commit before they leave.
                _ if !store.is_shared() && fleet.has_session(&minion) => {
                    deliveries.push((minion, Stage::Sent))
                }
                _ => deliveries.push((minion, Stage::Queued)),
            }
        }
        let awaited = deliveries.iter().map(|(minion, _)| minion.clone());
        let follower = Follower::new(jobs, record, expires, awaited, excluded.clone());
        let what = describe(&record.functions, &record.target);
        let new = NewJob {
            record: record.clone(),
            sealed: jobs.vault.seal(&job)?,
            expires,
            is_journaled: is_journaled(&job.calls, &registry.edition().catalog),
            deliveries: deliveries.clone(),
            excluded,
            audit: Audit::action(&record.user, format!("Published job {}: {what}", record.jid)),
        };
        store.add_job(new).await?;
        if !store.is_shared() {
            let unsent =
                |(minion, stage)| (minion, Sending::Never { recorded: stage == Stage::Sent });
            let unsent = deliveries.into_iter().map(unsent).collect();
            jobs.tracker.lock().hold(job, bytes, expires, unsent);
        }
        Ok(follower)
    }

    /// The stored outcome of a delivery, or else its named state for now.
    pub async fn standing(
        &self,
        id: JobId,
        jid: Jid,
        Delivery { minion, stage, route, is_due }: &Delivery,
    ) -> Result<Outcome> {
        Ok(self.store.outcome(jid, minion.clone()).await?.unwrap_or_else(|| {
            let contact = self.fleet.contact_for(id, minion, route);
            // Another master's clock may give the job a moment more.
            let held_elsewhere = (*is_due && self.store.is_shared()).then_some(Duration::ZERO);
            unanswered(*stage, contact, self.jobs.held_for(id, minion).or(held_elsewhere))
        }))
    }
}

#[cfg(test)]
mod tests {
    use brine_target::Kind;

    use super::*;
    use crate::testing::{id, master, record};

    #[tokio::test]
    async fn a_users_waiting_jobs_are_bounded() {
        let (_root, master) = master("").await;
        let (ttl, targets) =
            (Duration::from_hours(1), [Targeted { minion: id("web1"), presence: Presence::Away }]);
        for (user, is_owner, quota) in [("root", true, 256 << 20), ("guest", false, 16 << 20)] {
            let waiting = Job::new(JobRecord { user: user.to_owned(), ..record(1) }, Vec::new());
            master.jobs.tracker.lock().hold(
                Arc::new(waiting),
                quota - 1000,
                BootTime::now(),
                Vec::new(),
            );
            let launch = || Launch {
                id: JobId::random(),
                user: user.to_owned(),
                is_owner,
                target: Expression::new(Kind::Glob, "*"),
                calls: vec![Call::from_words("test.echo", ["x".repeat(1000)])],
                returners: Returners::default(),
                callers: Vec::new(),
                ttl,
            };
            assert!(master.launch(launch(), &targets).await.is_ok());
            let refusal = master.launch(launch(), &targets).await.err().unwrap();
            assert!(refusal.to_string().contains("too many of your jobs"), "{refusal}");
        }
    }
}
