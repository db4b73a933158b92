//! Sending a job no more: it has expired or been withdrawn, or its target has lost its key.

use std::sync::Arc;
use std::time::Duration;

use brine_model::{BootTime, Jid, JobId, MinionId};
use brine_protocol::syndic::Contact;
use brine_protocol::{Outcome, State};
use futures::future::try_join_all;

use super::tracker::{Closed, Sending};
use super::{Jobs, News, unanswered};
use crate::store::{Error, Stage};

impl Jobs {
    /// Returns the minions that had never been sent the job.
    pub async fn withdraw(&self, id: JobId, jid: Jid) -> Result<Vec<MinionId>, Error> {
        let unsent = match self.store.is_shared() {
            true => self.withdraw_from_cluster(jid).await?,
            false => self.withdraw_from_tracker(id),
        };
        let why = "an operator withdrew the job before it was sent";
        let outcome = Arc::new(Outcome::because(State::Cancelled, why));
        try_join_all(unsent.iter().map(|minion| self.ended(id, minion, outcome.clone()))).await?;
        self.store.flush().await?;
        Ok(unsent)
    }

    async fn withdraw_from_cluster(&self, jid: Jid) -> Result<Vec<MinionId>, Error> {
        let was_due = self.store.deliveries(jid).await?.iter().any(|delivery| delivery.is_due);
        let deliveries = self.store.close_shared_job(jid).await?.into_iter();
        let unsent = deliveries.filter(|delivery| was_due && delivery.stage == Stage::Queued);
        Ok(unsent.map(|delivery| delivery.minion).collect())
    }

    fn withdraw_from_tracker(&self, id: JobId) -> Vec<MinionId> {
        let mut tracker = self.tracker.lock();
        let Some(mut closed) = tracker.close(id) else {
            return Vec::new();
        };
        let is_unsent = |(_, sending): &mut (_, _)| matches!(sending, Sending::Never { .. });
        let unsent =
            closed.unacknowledged.extract_if(.., is_unsent).map(|(minion, _)| minion).collect();
        self.close(closed);
        unsent
    }

    /// Sends nothing more to an id that has lost its key. The store has ended its deliveries.
    pub fn disown(&self, minion: &MinionId) {
        self.followers.tell_all_of_end(minion);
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

    pub(super) fn close(&self, closed: Closed) {
        // Another master may have sent it to these. The store knows, and closes it by itself.
        if self.store.is_shared() && !closed.unacknowledged.is_empty() {
            return;
        }
        let mut silent = Vec::new();
        for (minion, sending) in closed.unacknowledged {
            let stage = match sending {
                Sending::Sent(way) => {
                    self.followers.tell(closed.id, &minion, News::Unacknowledged(way.route));
                    Stage::Sent
                }
                Sending::Never { .. } => {
                    self.store.note_unsent(closed.jid, minion.clone());
                    Stage::Queued
                }
            };
            silent.push((minion, unanswered(stage, Contact::Away, None)));
        }
        self.store.close_job(closed.jid, silent);
        self.owed.announce();
    }
}
