//! Classic minions have no session, so this is all that is known of who listens and who works.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use brine_model::{JobId, MinionId, Shared};
use tokio::sync::Notify;

#[derive(Default)]
pub struct Roll {
    /// When each last showed that it reads the stream.
    present: Shared<HashMap<MinionId, Instant>>,
    /// Jobs that were sent, and that have neither been answered nor given up.
    awaited: Shared<HashSet<(JobId, MinionId)>>,
    pub has_work: Notify,
}

impl Roll {
    pub fn is_present(&self, id: &MinionId) -> bool {
        self.present.lock().contains_key(id)
    }

    /// Whether that is news.
    pub(super) fn mark_present(&self, id: &MinionId) -> bool {
        self.present.lock().insert(id.clone(), Instant::now()).is_none()
    }

    /// Whether that is news.
    pub(super) fn mark_absent_unless_heard(&self, id: &MinionId, since: Instant) -> bool {
        let mut present = self.present.lock();
        present.get(id).is_some_and(|heard| *heard < since) && present.remove(id).is_some()
    }

    pub fn awaits(&self, job: JobId, id: &MinionId) -> bool {
        self.awaited.lock().contains(&(job, id.clone()))
    }

    pub(super) fn expect(&self, job: JobId, id: MinionId) {
        self.awaited.lock().insert((job, id));
    }

    pub(super) fn stop_awaiting(&self, job: JobId, id: &MinionId) {
        self.awaited.lock().remove(&(job, id.clone()));
    }

    pub fn forget(&self, id: &MinionId) {
        self.present.lock().remove(id);
        self.awaited.lock().retain(|(_, awaited)| awaited != id);
    }
}
