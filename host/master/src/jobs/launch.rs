//! Starting a job that has been permitted, and asking after it, for operators and peers alike.

use std::time::Duration;

use anyhow::Result;
use brine_model::{Call, Jid, JobId, MinionId};
use brine_protocol::operator::Targeted;
use brine_protocol::{Job, JobRecord, Outcome, Returners};
use brine_target::Expression;

use super::record::{is_journaled, shown_arguments};
use super::{Follower, unanswered};
use crate::Master;
use crate::store::Delivery;

pub struct Launch {
    pub id: JobId,
    pub user: String,
    pub target: Expression,
    pub calls: Vec<Call>,
    pub returners: Returners,
    pub callers: Vec<MinionId>,
    pub ttl: Duration,
    /// What this user's jobs may hold in memory while they wait for minions.
    pub quota_bytes: usize,
}

impl Master {
    /// Labels, stores and sends the job.
    pub async fn launch(
        &self,
        launch: Launch,
        targets: &[Targeted],
    ) -> Result<(Jid, Follower<'_>)> {
        let Launch { id, user, target, calls, returners, callers, ttl, quota_bytes } = launch;
        let jid = self.jobs.next_jid();
        let functions = calls.iter().map(|call| call.function.clone()).collect();
        let catalog = self.registry.edition().catalog.clone();
        let (arguments, is_journaled) =
            (shown_arguments(&calls, &catalog), is_journaled(&calls, &catalog));
        let record = JobRecord { id, jid, user, target, functions, arguments };
        let job = Job { record, calls, returners, callers };
        let follower =
            self.jobs.publish((job, is_journaled), targets, &self.fleet, ttl, quota_bytes).await?;
        self.store.metrics().published.inc();
        self.cluster.iter().for_each(|cluster| cluster.heard.notify_one());
        targets.iter().for_each(|target| self.fleet.wake(&target.minion));
        Ok((jid, follower))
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
