//! A syndic's jobs from its upper master: taking them in, and owing word of each step.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use brine_model::{BootTime, Jid, JobId, MinionId, Shared};
use brine_protocol::syndic::Step;
use brine_protocol::{Job, Outcome};
use brine_registry::Catalog;
use tokio::sync::Notify;

use super::Jobs;
use super::record::is_journaled;
use super::tracker::Sending;
use crate::store;

/// How long a sensitive result waits in memory for the upper master. Then it goes up withheld.
const SENSITIVE_WAIT: Duration = Duration::from_secs(60);

type DeliveryKey = (JobId, MinionId);

#[derive(Default)]
pub(super) struct Owed {
    news: Notify,
    sensitive: Shared<HashMap<DeliveryKey, (Instant, Arc<Outcome>)>>,
}

/// A sensitive result, which is forgotten with this unless it turns out to be owed.
pub(super) struct Kept {
    owed: Arc<Owed>,
    key: Option<DeliveryKey>,
}

impl Jobs {
    /// Stores the job and makes it due; a repeat changes nothing. False if its jid is taken.
    pub async fn take_from_above(
        &self,
        job: &Arc<Job>,
        minions: &[MinionId],
        expires: BootTime,
        catalog: &Catalog,
    ) -> Result<bool> {
        let left = expires.since(BootTime::now()).as_micros().try_into()?;
        let until = Jid::now().max(job.record.jid).microseconds().saturating_add(left);
        {
            let mut latest = self.latest.lock();
            *latest = job.record.jid.max(*latest);
        }
        let (record, sealed) = (job.record.clone(), self.vault.seal(job)?);
        let bytes = sealed.len();
        let is_journaled = is_journaled(&job.calls, catalog);
        let added = self
            .store
            .add_job_from_above(record, sealed, until, is_journaled, minions.to_vec())
            .await?;
        let is_stored = added.is_some();
        let unsent = |minion| (minion, Sending::Never { recorded: false });
        let new: Vec<_> = added.into_iter().flatten().map(unsent).collect();
        if !new.is_empty() {
            self.tracker.lock().hold(job.clone(), bytes, expires, new);
        }
        self.owed.announce();
        Ok(is_stored)
    }

    /// Waits until the upper master is owed something.
    pub async fn owed_steps(&self) -> Result<Vec<Step>, store::Error> {
        loop {
            let mut steps = self.store.owed_steps().await?;
            for step in steps.iter_mut().filter(|step| step.outcome.is_some()) {
                let sensitive = self.owed.sensitive.lock();
                if let Some((_, whole)) = sensitive.get(&(step.job, step.minion.clone())) {
                    step.outcome = Some(whole.clone());
                }
            }
            if !steps.is_empty() {
                return Ok(steps);
            }
            self.owed.news.notified().await;
        }
    }

    pub async fn confirm_steps(&self, steps: Vec<Step>) -> Result<(), store::Error> {
        for step in steps.iter().filter(|step| step.outcome.is_some()) {
            self.owed.sensitive.lock().remove(&(step.job, step.minion.clone()));
        }
        self.store.mark_told(steps).await
    }

    /// Tells of these deliveries again. Returns those that never arrived here.
    pub async fn tell_again(
        &self,
        deliveries: Vec<(JobId, MinionId)>,
    ) -> Result<Vec<(JobId, MinionId)>, store::Error> {
        let unknown = self.store.tell_again(deliveries).await;
        self.owed.announce();
        unknown
    }
}

impl Owed {
    /// Follows the store operation that may have made a step owed.
    pub fn announce(&self) {
        self.news.notify_one();
    }

    /// Comes before the outcome is stored, so that it cannot go up withheld in between.
    pub fn keep(
        self: &Arc<Self>,
        job: JobId,
        minion: &MinionId,
        outcome: &Arc<Outcome>,
    ) -> Option<Kept> {
        let key = outcome.sensitive.then(|| (job, minion.clone()))?;
        let mut sensitive = self.sensitive.lock();
        let Entry::Vacant(place) = sensitive.entry(key.clone()) else {
            return None;
        };
        place.insert((Instant::now(), outcome.clone()));
        Some(Kept { owed: self.clone(), key: Some(key) })
    }

    pub fn forget_old(&self) {
        self.sensitive.lock().retain(|_, (since, _)| since.elapsed() < SENSITIVE_WAIT);
    }
}

impl Kept {
    pub fn for_the_upper_master(mut self) {
        self.key = None;
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            self.owed.sensitive.lock().remove(key);
        }
    }
}
