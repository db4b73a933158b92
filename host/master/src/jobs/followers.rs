//! Telling whoever follows a job of each target's steps.

use std::collections::HashMap;
use std::sync::Arc;

use brine_model::{JobId, MinionId, Shared};
use brine_protocol::Outcome;
use tokio::sync::mpsc;

use crate::store::Route;

#[derive(Clone, Default)]
pub struct Followers(Arc<Shared<HashMap<JobId, NewsSender>>>);

type NewsSender = mpsc::UnboundedSender<(MinionId, News)>;

/// Each is told at most twice for a target, which bounds a follower's queue.
pub enum News {
    Accepted(Route),
    /// Expired after it was sent.
    Unacknowledged(Route),
    /// `None`: it is in the database.
    Ended(Option<Arc<Outcome>>),
}

impl Followers {
    pub fn add(&self, id: JobId) -> mpsc::UnboundedReceiver<(MinionId, News)> {
        let (sender, news) = mpsc::unbounded_channel();
        self.0.lock().insert(id, sender);
        news
    }

    pub fn remove(&self, id: JobId) {
        self.0.lock().remove(&id);
    }

    pub fn has_one_for(&self, id: JobId) -> bool {
        self.0.lock().contains_key(&id)
    }

    pub fn tell(&self, id: JobId, minion: &MinionId, news: News) {
        if let Some(follower) = self.0.lock().get(&id) {
            let _ = follower.send((minion.clone(), news));
        }
    }

    /// Every job has ended for this minion, and the database says how.
    pub fn tell_all_of_end(&self, minion: &MinionId) {
        for follower in self.0.lock().values() {
            let _ = follower.send((minion.clone(), News::Ended(None)));
        }
    }
}
