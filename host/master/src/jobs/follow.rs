//! Following a job for a waiting operator, until every target is in a named state.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use brine_model::{BootTime, Jid, JobId, MinionId};
use brine_protocol::operator::Report;
use brine_protocol::syndic::Contact;
use brine_protocol::{JobRecord, Outcome, State};
use tokio::sync::mpsc;

use super::tracker::Sending;
use super::{Jobs, News};
use crate::fleet::Fleet;
use crate::store::{self, Delivery, Route, Stage};

/// How often targets are looked at again once the timeout has passed.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);

pub struct Follower<'a> {
    jobs: &'a Jobs,
    id: JobId,
    jid: Jid,
    started: BootTime,
    reviewed: BootTime,
    expires: BootTime,
    /// As of the last look at a cluster's store.
    gaps: u64,
    news: mpsc::UnboundedReceiver<(MinionId, News)>,
    open: BTreeMap<MinionId, Seen>,
    /// `None`: the outcome is in the database.
    ended: VecDeque<(MinionId, Option<Outcome>)>,
}

enum Seen {
    Nothing,
    Unacknowledged(Route),
    Running { route: Route, last_connected: BootTime },
}

/// The named state of a target that has not answered. `held` is how long the job still waits for it.
pub fn unanswered(stage: Stage, contact: Contact, held: Option<Duration>) -> Outcome {
    let (state, why) = match (stage, held) {
        // Whoever is told "not delivered" may send the job again, so that must be final.
        (Stage::Queued, Some(left)) => (
            State::StillRunning,
            &*format!(
                "the job waits up to {} s more for the minion, which is away",
                left.as_secs()
            ),
        ),
        (Stage::Queued, None) => {
            (State::NotDelivered, "the minion was not connected, and the job was never sent")
        }
        (Stage::Sent, _) => {
            (State::ContactLost, "the job was sent but not acknowledged, so it may have run")
        }
        _ if contact == Contact::Connected => {
            (State::StillRunning, "the minion has accepted the job")
        }
        _ => (State::ContactLost, "the minion accepted the job and then went silent"),
    };
    match contact {
        Contact::CutOff(syndic) => {
            Outcome::because(state, format!("{why}; its syndic {syndic} is not connected"))
        }
        _ => Outcome::because(state, why),
    }
}

impl<'a> Follower<'a> {
    pub(super) fn new(
        jobs: &'a Jobs,
        record: &JobRecord,
        expires: BootTime,
        open: impl Iterator<Item = MinionId>,
        excluded: Vec<(MinionId, Outcome)>,
    ) -> Self {
        let news = jobs.followers.add(record.id);
        let now = BootTime::now();
        Self {
            jobs,
            id: record.id,
            jid: record.jid,
            started: now,
            reviewed: now,
            expires,
            gaps: jobs.gaps.load(Relaxed),
            news,
            open: open.map(|minion| (minion, Seen::Nothing)).collect(),
            ended: excluded.into_iter().map(|(minion, outcome)| (minion, Some(outcome))).collect(),
        }
    }

    /// The next target to end; call it once for each. One that runs the job is waited for as long
    /// as it stays in touch; any other, for `timeout`.
    pub async fn next(&mut self, fleet: &Fleet, timeout: Duration) -> Result<Report, store::Error> {
        loop {
            if let Some((minion, outcome)) = self.ended.pop_front() {
                let outcome = match outcome {
                    None => self.jobs.store.outcome(self.jid, minion.clone()).await?,
                    inline => inline,
                };
                let pruned = || {
                    Outcome::because(State::Failed, "its result was cleared out of the job cache")
                };
                return Ok(Report { minion, outcome: outcome.unwrap_or_else(pruned) });
            }

            let review_at =
                (self.started + timeout).max(self.reviewed + REVIEW_INTERVAL.min(timeout));
            tokio::select! {
                Some((minion, news)) = self.news.recv() => self.learn(minion, news),
                () = tokio::time::sleep(review_at.since(BootTime::now())) => {
                    if self.jobs.store.is_shared() {
                        self.consult_store(fleet).await;
                    }
                    self.review(fleet, timeout);
                }
            }
        }
    }

    fn learn(&mut self, minion: MinionId, news: News) {
        let Some(seen) = self.open.get_mut(&minion) else {
            return;
        };
        match news {
            News::Accepted(route) => {
                *seen = Seen::Running { route, last_connected: BootTime::now() }
            }
            News::Unacknowledged(route) => *seen = Seen::Unacknowledged(route),
            News::Ended(outcome) => {
                self.open.remove(&minion);
                self.ended.push_back((minion, outcome.map(Arc::unwrap_or_clone)));
            }
        }
    }

    /// Only a cluster's store knows whether any master has sent the job, or still may.
    async fn consult_store(&mut self, fleet: &Fleet) {
        let (store, gaps) = (&self.jobs.store, self.jobs.gaps.load(Relaxed));
        let is_running = |seen: &Seen| matches!(seen, Seen::Running { .. });
        if gaps == self.gaps && self.open.values().all(is_running) {
            return;
        }
        let deliveries = match BootTime::now() >= self.expires {
            true => store.close_shared_job(self.jid).await,
            false => store.deliveries(self.jid).await,
        };
        while let Ok((minion, news)) = self.news.try_recv() {
            self.learn(minion, news);
        }
        let deliveries = match deliveries {
            Ok(deliveries) => deliveries,
            Err(error) => {
                let unknown = self.open.extract_if(.., |_, seen| !is_running(seen));
                let lost =
                    |(minion, _)| (minion, Some(Outcome::because(State::ContactLost, &error)));
                return self.ended.extend(unknown.map(lost));
            }
        };
        self.gaps = gaps;
        for Delivery { minion, stage, is_due, .. } in deliveries {
            match (stage, self.open.get(&minion).map(is_running)) {
                (Stage::Ended, _) => self.learn(minion, News::Ended(None)),
                (Stage::Running, Some(false)) => self.learn(minion, News::Accepted(None)),
                (_, Some(false)) => {
                    let held = is_due.then(|| self.expires.since(BootTime::now()));
                    let outcome = unanswered(stage, fleet.contact(&minion), held);
                    self.learn(minion, News::Ended(Some(Arc::new(outcome))));
                }
                (_, Some(true) | None) => {}
            }
        }
    }

    fn review(&mut self, fleet: &Fleet, timeout: Duration) {
        // With the tracker locked and the news read, nothing is in between the two.
        let tracker = self.jobs.tracker.lock();
        while let Ok((minion, news)) = self.news.try_recv() {
            self.learn(minion, news);
        }
        let now = BootTime::now();
        self.reviewed = now;
        self.open.retain(|minion, seen| {
            let by = |route: &Route| fleet.contact_for(self.id, minion, route);
            let outcome = match (seen, tracker.sending(self.id, minion)) {
                (Seen::Running { route, last_connected }, _) => {
                    let contact = by(route);
                    if contact == Contact::Connected {
                        *last_connected = now;
                    }
                    if now.since(*last_connected) < timeout {
                        return true;
                    }
                    unanswered(Stage::Running, contact, None)
                }
                // It cannot acknowledge, and is being asked whether it runs the job.
                _ if fleet.classic.awaits(self.id, minion) => return true,
                (Seen::Unacknowledged(route), _) => unanswered(Stage::Sent, by(route), None),
                (_, Some(Sending::Sent(way))) => unanswered(Stage::Sent, by(&way.route), None),
                _ => unanswered(Stage::Queued, by(&None), tracker.time_left(self.id, minion, now)),
            };
            self.ended.push_back((minion.clone(), Some(outcome)));
            false
        });
    }
}

impl Drop for Follower<'_> {
    fn drop(&mut self) {
        self.jobs.followers.remove(self.id);
    }
}
