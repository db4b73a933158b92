//! What a cluster's log says of jobs. Each master holds every job, and sends it to its own minions.

use std::sync::atomic::Ordering::Relaxed;

use brine_model::{Jid, JobId, MinionId};

use super::{Jobs, News};
use crate::store::Error;

impl Jobs {
    /// Returns whom it is due to.
    pub async fn learn_of_job(&self, jid: Jid) -> Result<Vec<MinionId>, Error> {
        self.take_up(Some(jid)).await
    }

    pub fn learn_of_closing(&self, id: JobId) {
        self.tracker.lock().close(id);
    }

    pub fn learn_of_acceptance(&self, id: JobId, minion: &MinionId) {
        if !self.acknowledge(id, minion) {
            self.followers.tell(id, minion, News::Accepted(None));
        }
    }

    pub fn learn_of_end(&self, id: JobId, minion: &MinionId, sealed: Option<&[u8]>) {
        self.acknowledge(id, minion);
        if self.followers.has_one_for(id) {
            let outcome = sealed.and_then(|sealed| self.vault.open(sealed).ok());
            self.followers.tell(id, minion, News::Ended(outcome));
        }
    }

    /// After a part of the log has been missed.
    pub async fn learn_all(&self) -> Result<(), Error> {
        self.take_up(None).await?;
        self.gaps.fetch_add(1, Relaxed);
        Ok(())
    }

    /// `rank` is this master's place among the members.
    pub fn set_rank(&self, rank: usize) {
        self.label_slot.store(rank as i64, Relaxed);
    }
}
