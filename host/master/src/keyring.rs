//! Which key may speak for which id.
//!
//! An id has at most one key of its own (accepted, unaccepted or rejected), and the latest other
//! key that claimed it (denied).

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_config::{Enrolment, MasterConfig};
use brine_model::{MinionId, Shared};
use brine_protocol::Event;
use brine_protocol::operator::{Key, KeyAction, KeyState};
use brine_value::map;
use brine_wire::PublicKey;
use tokio::sync::{Mutex, watch};

use crate::store::{Audit, AuditKind, Error, Store};

/// Strangers can add keys, so their number is bounded.
const MAX_UNACCEPTED_KEYS: usize = 10_000;

type Keys = Vec<(PublicKey, KeyState)>;

pub struct Keyring {
    store: Store,
    keys: Shared<BTreeMap<MinionId, Keys>>,
    /// Held from deciding on a change until it is stored and in force.
    changing: Mutex<()>,
    changes: watch::Sender<()>,
    changed_at: Shared<Instant>,
    auto_accept: bool,
    syndics: Arc<Enrolment>,
    /// Public keys that an operator has put here, named by id, count as accepted.
    seeds: PathBuf,
}

pub struct Changed {
    pub keys: Vec<Key>,
    /// Ids that have lost their accepted key.
    pub disowned: Vec<MinionId>,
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
            store,
            keys: Shared::new(keys),
            changing: Mutex::default(),
            changes: watch::Sender::default(),
            changed_at: Shared::new(Instant::now()),
            auto_accept: config.auto_accept,
            syndics: Arc::new(config.syndics.clone()),
            seeds,
        };
        keyring.take_in_seeds().await?;
        Ok(keyring)
    }

    pub fn state(&self, id: &MinionId, key: PublicKey) -> Option<KeyState> {
        let keys = self.keys.lock();
        keys.get(id)?.iter().find(|(held, _)| *held == key).map(|(_, state)| *state)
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

    /// Records a key that has proved itself. `None` if there is no room for it.
    pub async fn present(&self, id: &MinionId, key: PublicKey) -> Result<Option<KeyState>, Error> {
        if let Some(state @ (KeyState::Accepted | KeyState::Rejected)) = self.state(id, key) {
            return Ok(Some(state));
        }
        self.take_in_seed(id).await?;
        let _changing = self.changing.lock().await;
        let before = self.keys_of(id);
        let own = before.iter().copied().find(|(_, state)| *state != KeyState::Denied);
        let after = match own {
            Some((held, _)) if held != key => {
                own.into_iter().chain([(key, KeyState::Denied)]).collect()
            }
            None | Some((_, KeyState::Unaccepted)) if self.auto_accept => {
                vec![(key, KeyState::Accepted)]
            }
            Some(_) => before.clone(),
            None if self.unaccepted_count() >= MAX_UNACCEPTED_KEYS => return Ok(None),
            None => vec![(key, KeyState::Unaccepted)],
        };
        if after != before {
            self.commit([(id.clone(), after)].into()).await?;
        }
        Ok(self.state(id, key))
    }

    /// Passes over a key that is no longer as the operator saw it.
    pub async fn change(
        &self,
        action: KeyAction,
        mut keys: Vec<Key>,
        user: &str,
    ) -> anyhow::Result<Changed> {
        let _changing = self.changing.lock().await;
        let mut updates = BTreeMap::new();
        keys.retain(|Key { id, state, key }| {
            let held = updates.entry(id.clone()).or_insert_with(|| self.keys_of(id));
            let Some(index) = held.iter().position(|entry| *entry == (*key, *state)) else {
                return false;
            };
            held.remove(index);
            match (action, state) {
                (KeyAction::Delete, _) => {}
                // Rejecting an impostor must not unseat the id's own key.
                (KeyAction::Reject, KeyState::Denied) if !held.is_empty() => {}
                (KeyAction::Reject, _) => held.push((*key, KeyState::Rejected)),
                (KeyAction::Accept, _) => *held = vec![(*key, KeyState::Accepted)],
            }
            true
        });
        for Key { id, key, .. } in &keys {
            // Or the seed would come back by itself.
            if self.seed(id).is_some_and(|seed| accepted_key(&updates[id]) != Some(seed)) {
                let path = self.seeds.join(id.as_str());
                std::fs::remove_file(&path).map_err(brine_model::private::naming(&path))?;
            }
            let action = format!("{action:?} the key of {id} ({})", key.fingerprint());
            drop(self.store.audit(Audit {
                user: user.to_owned(),
                kind: AuditKind::Action,
                module: None,
                action,
            }));
        }
        let disowned = self.commit(updates).await?;
        let act = format!("{action:?}").to_lowercase();
        for Key { id, .. } in &keys {
            let data = map! { "result" => true, "act" => &act, "id" => id.as_str() };
            drop(self.store.fire(Event::new("salt/key", data)));
        }
        self.changes.send_replace(());
        Ok(Changed { keys, disowned })
    }

    async fn commit(&self, updates: BTreeMap<MinionId, Keys>) -> Result<Vec<MinionId>, Error> {
        let is_disowned = |(id, after): &(&MinionId, &Keys)| {
            accepted_key(&self.keys_of(id)).is_some_and(|key| accepted_key(after) != Some(key))
        };
        let disowned: Vec<_> =
            updates.iter().filter(is_disowned).map(|(id, _)| id.clone()).collect();
        let stored = updates.clone().into_iter().collect();
        self.store.set_keys(stored, disowned.clone(), self.syndics.clone()).await?;
        *self.changed_at.lock() = Instant::now();
        let mut keys = self.keys.lock();
        for (id, after) in updates {
            match after.is_empty() {
                true => keys.remove(&id),
                false => keys.insert(id, after),
            };
        }
        Ok(disowned)
    }

    async fn take_in_seeds(&self) -> Result<(), Error> {
        for entry in self.seeds.read_dir().into_iter().flatten().flatten() {
            if let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) {
                self.take_in_seed(&id).await?;
            }
        }
        Ok(())
    }

    /// A seed outranks a stranger's claim, but no decision of an operator.
    async fn take_in_seed(&self, id: &MinionId) -> Result<(), Error> {
        let _changing = self.changing.lock().await;
        let is_decided =
            |(_, state): &(_, KeyState)| matches!(state, KeyState::Accepted | KeyState::Rejected);
        if !self.keys_of(id).iter().any(is_decided)
            && let Some(key) = self.seed(id)
        {
            self.commit([(id.clone(), vec![(key, KeyState::Accepted)])].into()).await?;
            self.changes.send_replace(());
        }
        Ok(())
    }

    fn seed(&self, id: &MinionId) -> Option<PublicKey> {
        let path = Some(self.seeds.join(id.as_str())).filter(|path| path.is_file())?;
        PublicKey::load(&path).inspect_err(|error| tracing::warn!("{error}")).ok()
    }

    fn keys_of(&self, id: &MinionId) -> Keys {
        self.keys.lock().get(id).cloned().unwrap_or_default()
    }

    fn unaccepted_count(&self) -> usize {
        let keys = self.keys.lock();
        keys.values().flatten().filter(|(_, state)| *state == KeyState::Unaccepted).count()
    }
}

fn accepted_key(keys: &Keys) -> Option<PublicKey> {
    keys.iter().find(|(_, state)| *state == KeyState::Accepted).map(|(key, _)| *key)
}
