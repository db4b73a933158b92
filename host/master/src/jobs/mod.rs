//! A job's life on the master: stored, then sent until acknowledged, then answered.

mod closing;
mod follow;
mod followers;
mod from_above;
mod from_cluster;
mod launch;
mod record;
mod tracker;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use brine_model::{BootTime, Jid, JobId, MinionId, Shared};
use brine_protocol::{Job, Outcome};
use brine_wire::{Identity, Vault};
use futures::future::{OptionFuture, try_join_all};

pub use follow::{Follower, unanswered};
use followers::{Followers, News};
use from_above::Owed;
pub use launch::Launch;
pub use record::{describe, has_sensitive_result, shown_arguments};
pub use tracker::{Due, Way};
use tracker::{Sending, Tracker};

use crate::store::{self, Claim, Delivery, Ending, Holder, SealedJob, Stage, Store};

/// Larger results wait for a slow operator in the database, and not in memory.
const MAX_INLINE_RESULT_BYTES: usize = 16 << 10;

/// Past this many masters in a cluster, two may choose one label, and then one job is refused.
const LABEL_SLOTS: i64 = 16;

pub struct Jobs {
    store: Store,
    vault: Vault,
    tracker: Shared<Tracker>,
    followers: Followers,
    owed: Arc<Owed>,
    latest: Shared<Jid>,
    /// In a cluster, this master's labels are those that leave this remainder.
    label_slot: AtomicI64,
    /// How often news of a cluster's jobs has been missed.
    gaps: AtomicU64,
}

impl Jobs {
    /// Takes up the jobs that were still due when the master stopped.
    pub async fn load(store: Store, identity: &Identity) -> Result<Self> {
        let jobs = Self {
            vault: Vault::new(&identity.derive("brine job arguments")),
            tracker: Shared::default(),
            followers: Followers::default(),
            owed: Arc::default(),
            latest: Shared::new(store.latest_jid().await?),
            label_slot: AtomicI64::new(0),
            gaps: AtomicU64::new(0),
            store,
        };
        jobs.take_up(None).await?;
        if !jobs.store.is_shared() {
            jobs.store.end_abandoned().await?;
        }
        Ok(jobs)
    }

    /// Holds the stored jobs that are due, or only that one. Returns whom they are new for.
    async fn take_up(&self, only: Option<Jid>) -> Result<Vec<MinionId>, store::Error> {
        let mut minions = Vec::new();
        for SealedJob { jid, sealed, expires, deliveries } in self.store.sealed_jobs(only).await? {
            let Ok(job) = self.vault.open::<Job>(&sealed) else {
                tracing::error!(
                    "Job {jid} was sealed under another master key, and cannot be sent"
                );
                self.store.close_job(jid, Vec::new());
                continue;
            };
            let open = |Delivery { minion, stage, route, .. }| match stage {
                Stage::Queued => Some((minion, Sending::Never { recorded: false })),
                Stage::Sent => Some((minion, Sending::Sent(Way { session: 0, route }))),
                Stage::Running | Stage::Ended => None,
            };
            let targets: Vec<_> = deliveries.into_iter().filter_map(open).collect();
            let bytes = brine_value::to_msgpack(&job).map_or(sealed.len(), |packed| packed.len());
            let mut tracker = self.tracker.lock();
            if !tracker.holds(job.record.id) {
                minions.extend(targets.iter().map(|(minion, _)| minion.clone()));
                tracker.hold(Arc::new(job), bytes, expires, targets);
            }
        }
        Ok(minions)
    }

    pub fn next_jid(&self) -> Jid {
        let mut latest = self.latest.lock();
        let next = latest.successor().microseconds();
        let slots = if self.store.is_shared() { LABEL_SLOTS } else { 1 };
        *latest =
            Jid::from_microseconds(next + (self.label_slot.load(Relaxed) - next).rem_euclid(slots));
        *latest
    }

    /// The jobs to send in this session, each recorded as sent. `minions` says of each whether it
    /// is connected at the session's far end.
    pub async fn take_due(
        &self,
        minions: &[(MinionId, bool)],
        way: &Way,
        holder: Option<Holder>,
    ) -> Result<Vec<Due>, store::Error> {
        let due: Vec<_> = {
            let (mut tracker, now) = (self.tracker.lock(), BootTime::now());
            let take = |(id, is_connected): &(_, _)| tracker.take_due(id, way, *is_connected, now);
            minions.iter().flat_map(take).collect()
        };
        let record = |due: Due| {
            let (jid, minion) = (due.job.record.jid, due.minion.clone());
            let recorded = due.must_record.then(|| {
                self.store.record_sending(Claim { jid, minion, route: way.route.clone(), holder })
            });
            async { Ok(OptionFuture::from(recorded).await.unwrap_or(Ok(true))?.then_some(due)) }
        };
        let recorded: Result<Vec<_>, store::Error> =
            try_join_all(due.into_iter().map(record)).await;
        Ok(recorded?.into_iter().flatten().collect())
    }

    pub fn waiting_deliveries(&self) -> usize {
        self.tracker.lock().unacknowledged()
    }

    pub fn waiting_minions(&self) -> Vec<MinionId> {
        self.tracker.lock().waiting_minions()
    }

    /// If this is lost, the result or the minion's next session makes up for it.
    pub async fn accepted(&self, id: JobId, minion: &MinionId) {
        let was_waiting = self.acknowledge(id, minion);
        self.store.note_accepted(id, minion.clone());
        if !was_waiting {
            // Late or invented. Waiting for the disk keeps a minion from queueing these without end.
            let _ = self.store.flush().await;
        }
        self.owed.announce();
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
        let inline = outcome.sensitive || outcome.value.0.len() <= MAX_INLINE_RESULT_BYTES;
        let stored = self.store.end_delivery(Ending {
            job: id,
            minion: minion.clone(),
            outcome: if outcome.sensitive { Arc::new(outcome.storable()) } else { outcome.clone() },
            sealed: (inline && self.store.is_shared())
                .then(|| self.vault.seal(&outcome).ok())
                .flatten(),
        });
        self.owed.announce();
        let (followers, minion) = (self.followers.clone(), minion.clone());
        // In a task of its own: the follower must hear of it even if the session ends meanwhile.
        let told = tokio::spawn(async move {
            if let Some(is_owed) = stored.await? {
                if let Some(kept) = kept.filter(|_| is_owed) {
                    kept.for_the_upper_master();
                }
                followers.tell(id, &minion, News::Ended(inline.then_some(outcome)));
            }
            Ok(())
        });
        told.await.unwrap_or(Err(store::Error::Stopped))
    }

    /// How much longer the job waits for this minion, if it does.
    pub fn held_for(&self, id: JobId, minion: &MinionId) -> Option<Duration> {
        self.tracker.lock().time_left(id, minion, BootTime::now())
    }

    /// Settles what was open when a minion's last session ended, by the jobs that it now `holds`.
    pub async fn reconcile(&self, minion: &MinionId, holds: &[JobId]) -> Result<(), store::Error> {
        let holds: HashSet<_> = holds.iter().collect();
        for open in self.store.open_deliveries(minion.clone()).await? {
            if holds.contains(&open.job) {
                self.accepted(open.job, minion).await;
            } else if let Some(outcome) = open.denied(self.held_for(open.job, minion)) {
                self.ended(open.job, minion, Arc::new(outcome)).await?;
            }
        }
        Ok(())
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
}
