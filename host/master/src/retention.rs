//! Clearing out old jobs.

use std::collections::HashSet;
use std::sync::Arc;

use brine_model::Jid;

use crate::reload::Rules;
use crate::{Master, store};

impl Master {
    pub async fn enforce_retention(&self) {
        loop {
            tokio::time::sleep(self.config.loop_interval).await;
            if let Err(error) = self.prune_jobs().await {
                tracing::error!("Cannot clear out old jobs: {error}");
            }
            self.store.prune_audit();
            self.store.prune_module_sets();
            if self.store.is_shared() {
                self.store.prune_changes();
            }
        }
    }

    async fn prune_jobs(&self) -> Result<(), store::Error> {
        let Rules { keep_jobs, job_cache_bytes, .. } = *self.rules();
        let keep = keep_jobs.and_then(|age| i64::try_from(age.as_micros()).ok());
        let before = Jid::from_microseconds(keep.map_or(0, |age| Jid::now().microseconds() - age));
        // A result may yet come for these. A minion that is gone for good must not pin its jobs.
        let running = self.store.running_deliveries().await?.into_iter();
        let awaited = running.filter(|it| it.jid >= before || self.fleet.is_connected(&it.minion));
        let awaited: HashSet<_> = awaited.map(|delivery| delivery.jid).collect();
        // They go too, but last, and only for want of room.
        for (before, spared) in
            [(before, Arc::new(awaited)), (Jid::from_microseconds(0), Arc::default())]
        {
            let before = before.max(self.store.first_job_that_fits(job_cache_bytes).await?);
            // In steps, so that new jobs are stored in between.
            while self.store.prune_jobs(before, job_cache_bytes, spared.clone()).await? {}
        }
        Ok(())
    }
}
