//! A job's life on the master: stored, then sent until acknowledged, then answered.

mod follow;
mod from_above;
mod launch;
mod record;
mod tracker;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use brine_model::{BootTime, Jid, JobId, MinionId, Shared};
use brine_protocol::operator::{Presence, Targeted};
use brine_protocol::syndic::Contact;
use brine_protocol::{Job, MAX_JOB_BYTES, Outcome, State};
use brine_wire::{Identity, Vault};
use futures::future::{OptionFuture, try_join_all};
use tokio::sync::mpsc;

pub use follow::Follower;
use follow::unanswered;
use from_above::Owed;
pub use launch::Launch;
pub use record::{describe, has_sensitive_result, shown_arguments};
use tracker::{Closed, Sending, Tracker};
pub use tracker::{Due, Way};

use crate::fleet::Fleet;
use crate::store::{self, Audit, AuditKind, Delivery, NewJob, OpenDelivery, Route, Stage, Store};

/// Larger results wait for a slow operator in the database, and not in memory.
const MAX_INLINE_RESULT_BYTES: usize = 16 << 10;

pub struct Jobs {
    store: Store,
    vault: Vault,
    tracker: Shared<Tracker>,
    followers: Followers,
    owed: Arc<Owed>,
    latest: Shared<Jid>,
}

#[derive(Clone, Default)]
struct Followers(Arc<Shared<HashMap<JobId, NewsSender>>>);

type NewsSender = mpsc::UnboundedSender<(MinionId, News)>;

/// Each is told at most once for a target, which bounds a follower's queue.
enum News {
    Accepted(Route),
    /// Expired after it was sent.
    Unacknowledged(Route),
    /// `None`: it is in the database.
    Ended(Option<Arc<Outcome>>),
}

impl Jobs {
    /// Takes up the jobs that were still due when the master stopped.
    pub async fn load(store: Store, identity: &Identity) -> Result<Self> {
        let vault = Vault::new(&identity.derive("brine job arguments"));
        let mut tracker = Tracker::default();
        for stored in store.sealed_jobs().await? {
            let Ok(job) = vault.open::<Job>(&stored.sealed) else {
                tracing::error!(
                    "Job {} was sealed under another master key, and cannot be sent",
                    stored.jid
                );
                store.close_job(stored.jid, Vec::new());
                continue;
            };
            // A clock that was set back must not give the job more time than it ever had.
            let left = stored.expires - Jid::now().max(stored.jid).microseconds();
            let expires = BootTime::now() + Duration::from_micros(left.try_into().unwrap_or(0));
            let open = |Delivery { minion, stage, route }| match stage {
                Stage::Queued => Some((minion, Sending::Never { recorded: false })),
                Stage::Sent => Some((minion, Sending::Sent(Way { session: 0, route }))),
                Stage::Running | Stage::Ended => None,
            };
            let targets =
                store.deliveries(stored.jid).await?.into_iter().filter_map(open).collect();
            let bytes = brine_value::to_msgpack(&job)?.len();
            tracker.hold(Arc::new(job), bytes, expires, targets);
        }
        store.end_abandoned().await?;
        let latest = Shared::new(store.latest_jid().await?);
        Ok(Self {
            store,
            vault,
            tracker: Shared::new(tracker),
            followers: Followers::default(),
            owed: Arc::default(),
            latest,
        })
    }

    pub fn next_jid(&self) -> Jid {
        let mut latest = self.latest.lock();
        *latest = latest.successor();
        *latest
    }

    /// Stores the job and makes it due. The caller wakes the targets' sessions.
    async fn publish(
        &self,
        job: Job,
        targets: &[Targeted],
        fleet: &Fleet,
        ttl: Duration,
        quota_bytes: usize,
    ) -> Result<Follower<'_>> {
        let expires = BootTime::now() + ttl;
        let (record, job) = (job.record.clone(), Arc::new(job));
        let bytes = brine_value::to_msgpack(&job)?.len();
        ensure!(
            bytes <= MAX_JOB_BYTES,
            "the job has {bytes} bytes, and the limit is {MAX_JOB_BYTES}"
        );
        ensure!(
            self.tracker.lock().bytes_held_for(&record.user) < quota_bytes,
            "too many of your jobs wait for minions that are away; see `brine run jobs.withdraw`"
        );

        let (mut open, mut excluded) = (Vec::new(), Vec::new());
        for Targeted { minion, presence } in targets.iter().cloned() {
            match presence {
                Presence::Excluded(why) => {
                    excluded.push((minion, Outcome::because(State::NotDelivered, why)))
                }
                // Recording these as sent now saves a second commit before they leave.
                _ => open.push((minion.clone(), fleet.has_session(&minion))),
            }
        }
        let stage = |(minion, recorded): &(MinionId, bool)| {
            (minion.clone(), if *recorded { Stage::Sent } else { Stage::Queued })
        };
        let action = format!(
            "Published job {}: {}",
            record.jid,
            describe(&record.functions, &record.target)
        );
        self.store
            .add_job(NewJob {
                sealed: self.vault.seal(&job)?,
                expires: record.jid.microseconds().saturating_add(ttl.as_micros().try_into()?),
                deliveries: open.iter().map(stage).collect(),
                excluded: excluded.clone(),
                audit: Audit {
                    user: record.user.clone(),
                    kind: AuditKind::Action,
                    module: None,
                    action,
                },
                record: record.clone(),
            })
            .await?;

        let follower =
            Follower::new(self, &record, open.iter().map(|(id, _)| id.clone()), excluded);
        let open = open.into_iter().map(|(minion, recorded)| (minion, Sending::Never { recorded }));
        self.tracker.lock().hold(job, bytes, expires, open.collect());
        Ok(follower)
    }

    /// The jobs to send in this session, each recorded as sent. `minions` says of each whether it
    /// is connected at the session's far end.
    pub async fn take_due(
        &self,
        minions: &[(MinionId, bool)],
        way: &Way,
    ) -> Result<Vec<Due>, store::Error> {
        let due: Vec<_> = {
            let (mut tracker, now) = (self.tracker.lock(), BootTime::now());
            let take = |(id, is_connected): &(_, _)| tracker.take_due(id, way, *is_connected, now);
            minions.iter().flat_map(take).collect()
        };
        let record = |due: Due| {
            let (jid, minion) = (due.job.record.jid, due.minion.clone());
            let recorded =
                due.must_record.then(|| self.store.record_sending(jid, minion, way.route.clone()));
            async { Ok(OptionFuture::from(recorded).await.unwrap_or(Ok(true))?.then_some(due)) }
        };
        let recorded: Result<Vec<_>, store::Error> =
            try_join_all(due.into_iter().map(record)).await;
        Ok(recorded?.into_iter().flatten().collect())
    }

    pub fn waiting_minions(&self) -> Vec<MinionId> {
        self.tracker.lock().waiting_minions()
    }

    pub async fn accepted(&self, id: JobId, minion: &MinionId) -> Result<(), store::Error> {
        if self.acknowledge(id, minion) {
            self.store.note_stage(id, minion.clone(), Stage::Sent, Stage::Running);
        } else {
            // Late or invented. Waiting for the disk keeps a minion from queueing these without end.
            self.store.advance(id, minion.clone(), Stage::Sent, Stage::Running).await?;
        }
        self.owed.announce();
        Ok(())
    }

    /// Returns once the outcome is on disk. A second outcome, or a stranger's, changes nothing.
    pub async fn ended(
        &self,
        id: JobId,
        minion: &MinionId,
        outcome: Arc<Outcome>,
    ) -> Result<(), store::Error> {
        self.acknowledge(id, minion);
        let kept = self.owed.keep(id, minion, &outcome);
        let stored = self.store.end_delivery(id, minion.clone(), outcome.storable());
        self.owed.announce();
        let (followers, minion) = (self.followers.clone(), minion.clone());
        // In a task of its own: the follower must hear of it even if the session ends meanwhile.
        let told = tokio::spawn(async move {
            if let Some(is_owed) = stored.await? {
                kept.into_iter()
                    .filter(|_| is_owed)
                    .for_each(from_above::Kept::for_the_upper_master);
                let inline = outcome.sensitive || outcome.value.0.len() <= MAX_INLINE_RESULT_BYTES;
                followers.tell(id, &minion, News::Ended(inline.then_some(outcome)));
            }
            Ok(())
        });
        told.await.unwrap_or(Err(store::Error::Stopped))
    }

    /// Sends the job no more. Returns the minions that had never been sent it.
    pub async fn withdraw(&self, id: JobId) -> Result<Vec<MinionId>, store::Error> {
        let mut unsent = Vec::new();
        {
            let mut tracker = self.tracker.lock();
            let Some(mut closed) = tracker.close(id) else {
                return Ok(unsent);
            };
            let never = closed
                .unacknowledged
                .extract_if(.., |(_, sending)| matches!(sending, Sending::Never { .. }));
            unsent.extend(never.map(|(minion, _)| minion));
            self.close(closed);
        }
        let outcome = Arc::new(Outcome::because(
            State::Cancelled,
            "an operator withdrew the job before it was sent",
        ));
        try_join_all(unsent.iter().map(|minion| self.ended(id, minion, outcome.clone()))).await?;
        self.store.flush().await?;
        Ok(unsent)
    }

    /// How much longer the job waits for this minion, if it does.
    pub fn held_for(&self, id: JobId, minion: &MinionId) -> Option<Duration> {
        self.tracker.lock().time_left(id, minion, BootTime::now())
    }

    /// Settles what was open when a minion's last session ended, by the jobs that it now `holds`.
    pub async fn reconcile(&self, minion: &MinionId, holds: &[JobId]) -> Result<(), store::Error> {
        let holds: HashSet<_> = holds.iter().collect();
        for OpenDelivery { job, stage, journaled } in
            self.store.open_deliveries(minion.clone()).await?
        {
            let outcome = if holds.contains(&job) {
                self.accepted(job, minion).await?;
                continue;
            } else if stage == Stage::Running {
                Outcome::because(State::Interrupted, "the minion stopped while it ran the job")
            } else if journaled && self.held_for(job, minion).is_none() {
                Outcome::because(
                    State::NotDelivered,
                    "the minion's journal shows that it never arrived",
                )
            } else {
                continue;
            };
            self.ended(job, minion, Arc::new(outcome)).await?;
        }
        Ok(())
    }

    /// Sends nothing more to an id that has lost its key. The store has ended its deliveries.
    pub fn disown(&self, minion: &MinionId) {
        for follower in self.followers.0.lock().values() {
            let _ = follower.send((minion.clone(), News::Ended(None)));
        }
        let ids = self.tracker.lock().jobs_of(minion);
        for id in ids {
            self.acknowledge(id, minion);
        }
        self.owed.announce();
    }

    pub async fn expire(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.owed.forget_old();
            let mut tracker = self.tracker.lock();
            tracker
                .close_expired(BootTime::now())
                .into_iter()
                .for_each(|closed| self.close(closed));
        }
    }

    /// Whether the job was still waiting for this minion.
    fn acknowledge(&self, id: JobId, minion: &MinionId) -> bool {
        // Followers are told under the tracker's lock, so they never find a target in neither.
        let mut tracker = self.tracker.lock();
        let route = tracker.sending(id, minion).map(Sending::route);
        let was_waiting = route.is_some();
        route.into_iter().for_each(|route| self.followers.tell(id, minion, News::Accepted(route)));
        tracker.acknowledge(id, minion).into_iter().for_each(|closed| self.close(closed));
        was_waiting
    }

    fn close(&self, closed: Closed) {
        let mut silent = Vec::new();
        for (minion, sending) in closed.unacknowledged {
            let stage = match sending {
                Sending::Sent(way) => {
                    self.followers.tell(closed.id, &minion, News::Unacknowledged(way.route));
                    Stage::Sent
                }
                Sending::Never { .. } => {
                    self.store.note_stage(closed.id, minion.clone(), Stage::Sent, Stage::Queued);
                    Stage::Queued
                }
            };
            silent.push((minion, unanswered(stage, Contact::Away, None)));
        }
        self.store.close_job(closed.jid, silent);
        self.owed.announce();
    }
}

impl Followers {
    fn tell(&self, id: JobId, minion: &MinionId, news: News) {
        if let Some(follower) = self.0.lock().get(&id) {
            let _ = follower.send((minion.clone(), news));
        }
    }
}
