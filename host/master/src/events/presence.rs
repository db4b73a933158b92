//! Events about who is there: keys that knock, minions that start, come, go and fall silent.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use brine_model::{Jid, MinionId};
use brine_protocol::operator::KeyState;
use brine_protocol::{Event, MinionKey};
use brine_value::{Value, map};

use crate::metrics::Refused;
use crate::{Master, store};

/// Comings and goings within this time share one event.
const PRESENCE_STEP: Duration = Duration::from_secs(1);

impl Master {
    /// Records a key that asks to join, and tells of it. `None` if there is no room for it.
    pub async fn present_key(
        &self,
        id: &MinionId,
        key: &MinionKey,
        address: SocketAddr,
    ) -> Result<Option<KeyState>, store::Error> {
        let is_news = self.keyring.state(id, key).is_none();
        let state = match self.keyring.present(id, key).await {
            // It has knocked at several masters at once.
            Err(store::Error::Conflict) => {
                self.catch_up().await?;
                self.keyring.present(id, key).await?
            }
            state => state?,
        };
        self.announce_auth(id, key, state);
        if !matches!(state, Some(KeyState::Accepted | KeyState::Unaccepted)) {
            self.store.metrics().count_refusal(Refused::Key);
        }
        match state {
            Some(KeyState::Unaccepted) if is_news => {
                tracing::info!("{id} at {address} waits for its key to be accepted")
            }
            Some(KeyState::Denied) if is_news => {
                tracing::warn!("{address} claims to be {id} with another key")
            }
            _ => {}
        }
        Ok(state)
    }

    pub fn announce_auth(&self, id: &MinionId, key: &MinionKey, state: Option<KeyState>) {
        let is_wanted = self.config.events.auth && self.store.has_listeners();
        let holder = (state == Some(KeyState::Accepted)).then_some(id);
        if !is_wanted || !self.senders.may_knock(holder, Instant::now()) {
            return;
        }
        let (result, act) = match state {
            Some(KeyState::Accepted) => (true, "accept"),
            Some(KeyState::Unaccepted) => (true, "pend"),
            Some(KeyState::Rejected) => (false, "reject"),
            Some(KeyState::Denied) => (false, "denied"),
            None => (false, "full"),
        };
        let data = map! { "result" => result, "act" => act, "id" => id.as_str(), "pub" => key.to_string() };
        drop(self.store.fire(Event::new("salt/auth", data)));
    }

    pub fn announce_start(&self, id: &MinionId) {
        let tag = format!("salt/minion/{id}/start");
        let now = Jid::now().time().strftime("%a %b %e %H:%M:%S %Y");
        let data =
            super::minions::envelope(id, &tag, format!("Minion {id} started at {now}").into());
        drop(self.store.fire(Event::new(tag, data)));
    }

    pub async fn announce_presence(&self) {
        if !self.config.events.presence {
            return std::future::pending().await;
        }
        let (mut before, mut listed) = (BTreeSet::new(), Instant::now());
        loop {
            tokio::time::sleep(PRESENCE_STEP.min(self.config.loop_interval)).await;
            let known = self.all_minions().into_iter();
            let now: BTreeSet<_> = known.filter(|id| self.fleet.is_connected(id)).collect();
            if now != before {
                let (new, lost) = (ids(now.difference(&before)), ids(before.difference(&now)));
                let data = map! { "new" => new, "lost" => lost };
                drop(self.store.fire(Event::new("salt/presence/change", data)));
            }
            if listed.elapsed() >= self.config.loop_interval {
                let data = map! { "present" => ids(&now) };
                drop(self.store.fire(Event::new("salt/presence/present", data)));
                listed = Instant::now();
            }
            before = now;
        }
    }

    /// Tells of jobs whose minion accepted them, and was then away at two looks in a row.
    pub async fn announce_silence(&self) {
        let mut away_before = BTreeSet::new();
        loop {
            tokio::time::sleep(self.config.loop_interval).await;
            if self.store.has_listeners()
                && let Ok(running) = self.store.running_deliveries().await
            {
                let minions = running.into_iter().map(|delivery| delivery.minion);
                let away: BTreeSet<_> = minions.filter(|id| !self.fleet.is_connected(id)).collect();
                away.intersection(&away_before).for_each(|id| self.store.give_up_on(id.clone()));
                away_before = away;
            }
        }
    }
}

fn ids<'a>(ids: impl IntoIterator<Item = &'a MinionId>) -> Value {
    ids.into_iter().map(MinionId::as_str).collect()
}
