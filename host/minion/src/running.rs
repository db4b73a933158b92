//! The jobs that are running or waiting for their turn.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use brine_model::{Jid, JobId, Shared};
use brine_protocol::JobRecord;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

/// Functions flagged `immediate` have a lane of their own, so a busy minion still answers them.
const IMMEDIATE_LANE: usize = 16;

pub struct Running {
    jobs: Shared<BTreeMap<(Jid, JobId), Arc<Status>>>,
    ordinary: Semaphore,
    immediate: Semaphore,
}

struct Status {
    record: JobRecord,
    queued: AtomicBool,
    killed: Notify,
}

/// A job's place in the list, which it leaves when this is dropped.
pub struct Place<'a> {
    running: &'a Running,
    status: Arc<Status>,
}

impl Running {
    pub fn new(at_once: usize) -> Self {
        Self {
            jobs: Shared::default(),
            ordinary: Semaphore::new(at_once.min(Semaphore::MAX_PERMITS)),
            immediate: Semaphore::new(IMMEDIATE_LANE),
        }
    }

    pub fn enter(&self, record: JobRecord) -> Place<'_> {
        let key = (record.jid, record.id);
        let status =
            Arc::new(Status { record, queued: AtomicBool::new(false), killed: Notify::new() });
        self.jobs.lock().insert(key, status.clone());
        Place { running: self, status }
    }

    pub fn count(&self) -> usize {
        self.jobs.lock().len()
    }

    pub fn list_except(&self, own: Option<JobId>) -> Vec<brine_engine::Job> {
        let describe = |status: &Arc<Status>| {
            let record = &status.record;
            brine_engine::Job {
                jid: record.jid.to_string(),
                function: record.functions.join(","),
                arguments: record.arguments.clone(),
                target: record.target.text.clone(),
                target_type: record.target.kind.to_string(),
                user: record.user.clone(),
                queued: status.queued.load(Ordering::Relaxed),
            }
        };
        self.jobs
            .lock()
            .values()
            .filter(|status| Some(status.record.id) != own)
            .map(describe)
            .collect()
    }

    pub fn kill(&self, jid: Jid) -> bool {
        let jobs = self.jobs.lock();
        let found = jobs.values().find(|status| status.record.jid == jid);
        found.inspect(|status| status.killed.notify_one()).is_some()
    }
}

impl Place<'_> {
    /// Waits, first come first served, and shows as queued meanwhile.
    pub async fn turn(&self, immediate: bool) -> SemaphorePermit<'_> {
        let lane = if immediate { &self.running.immediate } else { &self.running.ordinary };
        self.status.queued.store(true, Ordering::Relaxed);
        let turn = lane.acquire().await.expect("the lanes are never closed");
        self.status.queued.store(false, Ordering::Relaxed);
        turn
    }

    pub async fn killed(&self) {
        self.status.killed.notified().await;
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let record = &self.status.record;
        self.running.jobs.lock().remove(&(record.jid, record.id));
    }
}

#[cfg(test)]
mod tests {
    use brine_target::{Expression, Kind};
    use futures::FutureExt;

    use super::*;

    #[test]
    fn the_immediate_lane_is_bounded_and_apart_from_the_other() {
        let running = Running::new(1);
        let place = running
            .enter(crate::local_job("", Expression::new(Kind::Glob, "*"), Vec::new()).record);
        let fill =
            |immediate| Vec::from_iter((0..99).map_while(|_| place.turn(immediate).now_or_never()));
        let (ordinary, immediate) = (fill(false), fill(true));
        assert_eq!((ordinary.len(), immediate.len()), (1, 16));
    }
}
