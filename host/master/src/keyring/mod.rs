//! Which key may speak for which id.
//!
//! An id has at most one key of its own (accepted, unaccepted or rejected), and the latest other
//! key that claimed it (denied).

mod decisions;
mod seeds;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use brine_config::{Enrolment, MasterConfig};
use brine_model::{MinionId, Shared};
use brine_protocol::operator::{Key, KeyState};
use brine_protocol::{ClassicKey, MinionKey};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::store::{Error, KeyUpdate, Store};

type Keys = Vec<(MinionKey, KeyState)>;

/// While this lives, only its holder changes a key.
pub type Still<'a> = MutexGuard<'a, ()>;

pub struct Keyring {
    store: Store,
    keys: Shared<BTreeMap<MinionId, Keys>>,
    /// Ids that were classic and became native.
    converted: Shared<HashSet<MinionId>>,
    /// Held from deciding on a change until it is stored and in force.
    changing: Mutex<()>,
    changes: watch::Sender<()>,
    changed_at: Shared<Instant>,
    auto_accept: AtomicBool,
    syndics: Arc<Enrolment>,

    seeds: PathBuf,
}

impl Keyring {
    pub async fn load(store: Store, config: &MasterConfig) -> anyhow::Result<Self> {
        let mut keys = BTreeMap::<_, Keys>::new();
        for Key { id, state, key } in store.keys().await? {
            keys.entry(id).or_default().push((key, state));
        }
        let seeds = config.common.folders.pki.join("minions");
        brine_model::private::create_dir(&seeds)?;
        let keyring = Self {
            converted: Shared::new(store.converted().await?.into_iter().collect()),
            store,
            keys: Shared::new(keys),
            changing: Mutex::default(),
            changes: watch::Sender::default(),
            changed_at: Shared::new(Instant::now()),
            auto_accept: config.auto_accept.into(),
            syndics: Arc::new(config.syndics.clone()),
            seeds,
        };
        keyring.take_in_seeds().await?;
        Ok(keyring)
    }

    /// A key that waits already is accepted when its minion next connects.
    pub fn set_auto_accept(&self, is_on: bool) {
        self.auto_accept.store(is_on, Relaxed);
    }

    pub fn state(&self, id: &MinionId, key: &MinionKey) -> Option<KeyState> {
        let keys = self.keys.lock();
        keys.get(id)?.iter().find(|(held, _)| held == key).map(|(_, state)| *state)
    }

    /// The minions with an accepted key, sorted. Syndics are none.
    pub fn accepted(&self) -> Vec<MinionId> {
        let keys = self.keys.lock();
        let accepted = keys.iter().filter(|(_, keys)| accepted_key(keys).is_some());
        accepted
            .map(|(id, _)| id)
            .filter(|id| !self.syndics.is_syndic(id.as_str()))
            .cloned()
            .collect()
    }

    /// As a minion.
    pub fn is_accepted(&self, id: &str) -> bool {
        self.has_accepted_key(id) && !self.syndics.is_syndic(id)
    }

    /// The id's accepted key, if that is a classic one.
    pub fn classic_key(&self, id: &MinionId) -> Option<ClassicKey> {
        match accepted_key(self.keys.lock().get(id)?)? {
            MinionKey::Classic(key) if !self.syndics.is_syndic(id.as_str()) => Some(key.clone()),
            _ => None,
        }
    }

    pub fn is_converted(&self, id: &MinionId) -> bool {
        self.converted.lock().contains(id)
    }

    pub async fn hold_still(&self) -> Still<'_> {
        self.changing.lock().await
    }

    pub fn accepted_syndics(&self) -> impl Iterator<Item = &MinionId> {
        self.syndics.syndics().filter(|id| self.has_accepted_key(id.as_str()))
    }

    fn has_accepted_key(&self, id: &str) -> bool {
        self.keys.lock().get(id).is_some_and(|keys| accepted_key(keys).is_some())
    }

    /// Whether a minion may have been accepted too lately to have introduced itself.
    pub fn has_just_changed(&self) -> bool {
        self.changed_at.lock().elapsed() < Duration::from_secs(3)
    }

    /// Wakes when a key has been accepted, rejected or deleted.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub async fn list(&self) -> Result<Vec<Key>, Error> {
        self.take_in_seeds().await?;
        self.store.keys().await
    }

    /// Takes up what other masters have stored for these ids, or for all. Returns the ids that have
    /// lost their accepted key.
    pub async fn reload(&self, ids: Option<Vec<MinionId>>) -> Result<Vec<MinionId>, Error> {
        let _changing = self.changing.lock().await;
        let ids = match ids {
            Some(ids) => ids,
            None => {
                let stored = self.store.keys().await?.into_iter().map(|key| key.id);
                stored.chain(self.keys.lock().keys().cloned()).collect()
            }
        };
        let (mut disowned, mut is_news) = (Vec::new(), false);
        for (id, keys) in self.store.keys_of(ids).await? {
            let before = self.keys_of(&id);
            // Nobody waits for word of a new id, and thousands may come at once.
            is_news |= !before.is_empty() && before != keys;
            if accepted_key(&before).is_some_and(|key| accepted_key(&keys) != Some(key)) {
                disowned.push(id.clone());
            }
            self.hold(&id, keys);
        }
        *self.changed_at.lock() = Instant::now();
        if is_news {
            self.changes.send_replace(());
        }
        Ok(disowned)
    }

    /// Returns the ids that have lost their accepted key.
    async fn commit(&self, updates: BTreeMap<MinionId, Keys>) -> Result<Vec<MinionId>, Error> {
        let describe = |(id, keys): (MinionId, Keys)| {
            let before = self.keys_of(&id);
            let (old, new) = (accepted_key(&before), accepted_key(&keys));
            let is_disowned = old.is_some() && old != new;
            let is_converted =
                matches!((old, new), (Some(MinionKey::Classic(_)), Some(MinionKey::Native(_))));
            KeyUpdate { id, before, keys, is_disowned, is_converted }
        };
        let updates: Arc<[_]> = updates.into_iter().map(describe).collect();
        self.apply(updates.clone()).await?;
        Ok(updates
            .iter()
            .filter(|update| update.is_disowned)
            .map(|update| update.id.clone())
            .collect())
    }

    async fn apply(&self, updates: Arc<[KeyUpdate]>) -> Result<(), Error> {
        self.store.set_keys(updates.clone(), self.syndics.clone()).await?;
        *self.changed_at.lock() = Instant::now();
        let converted = updates.iter().filter(|update| update.is_converted);
        self.converted.lock().extend(converted.map(|update| update.id.clone()));
        updates.iter().for_each(|update| self.hold(&update.id, update.keys.clone()));
        Ok(())
    }

    fn hold(&self, id: &MinionId, keys: Keys) {
        match keys.is_empty() {
            true => self.keys.lock().remove(id),
            false => self.keys.lock().insert(id.clone(), keys),
        };
    }

    fn is_decided(&self, id: &MinionId) -> bool {
        let keys = self.keys_of(id);
        keys.iter().any(|(_, state)| matches!(state, KeyState::Accepted | KeyState::Rejected))
    }

    fn keys_of(&self, id: &MinionId) -> Keys {
        self.keys.lock().get(id).cloned().unwrap_or_default()
    }

    pub fn count(&self, wanted: KeyState) -> usize {
        let keys = self.keys.lock();
        keys.values().flatten().filter(|(_, state)| *state == wanted).count()
    }
}

fn accepted_key(keys: &Keys) -> Option<&MinionKey> {
    keys.iter().find(|(_, state)| *state == KeyState::Accepted).map(|(key, _)| key)
}
