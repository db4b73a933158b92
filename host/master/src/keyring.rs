//! Which key may speak for which id.
//!
//! An id has at most one key of its own (accepted, unaccepted or rejected), and the latest other
//! key that claimed it (denied).

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use brine_config::{Enrolment, MasterConfig};
use brine_model::{MinionId, Shared};
use brine_protocol::operator::{Key, KeyAction, KeyState};
use brine_protocol::{ClassicKey, Event, MinionKey};
use brine_value::map;
use brine_wire::PublicKey;
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::store::{Audit, AuditKind, Error, KeyUpdate, Store};

/// Strangers can add keys, so their number is bounded.
const MAX_UNACCEPTED_KEYS: usize = 10_000;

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

    /// Records a key that asks to join. `None` if there is no room for it.
    pub async fn present(&self, id: &MinionId, key: &MinionKey) -> Result<Option<KeyState>, Error> {
        if let Some(state @ (KeyState::Accepted | KeyState::Rejected)) = self.state(id, key) {
            return Ok(Some(state));
        }
        self.take_in_seed(id).await?;
        let _changing = self.changing.lock().await;
        if key.is_classic() && self.is_converted(id) {
            return Ok(Some(KeyState::Rejected));
        }
        let before = self.keys_of(id);
        let own = before.iter().find(|(_, state)| *state != KeyState::Denied);
        let after = match own {
            Some(own) if own.0 != *key => vec![own.clone(), (key.clone(), KeyState::Denied)],
            None | Some((_, KeyState::Unaccepted)) if self.auto_accept.load(Relaxed) => {
                vec![(key.clone(), KeyState::Accepted)]
            }
            Some(_) => before.clone(),
            None if self.count(KeyState::Unaccepted) >= MAX_UNACCEPTED_KEYS => return Ok(None),
            None => vec![(key.clone(), KeyState::Unaccepted)],
        };
        if after != before {
            self.commit([(id.clone(), after)].into()).await?;
        }
        Ok(self.state(id, key))
    }

    /// Puts `new` in the place of the id's classic key. The same machine goes on, and loses nothing.
    pub async fn hand_over(
        &self,
        _still: &Still<'_>,
        id: &MinionId,
        new: PublicKey,
    ) -> Result<(), Error> {
        let keys = vec![(MinionKey::Native(new), KeyState::Accepted)];
        self.apply(
            [KeyUpdate {
                id: id.clone(),
                before: self.keys_of(id),
                keys,
                is_disowned: false,
                is_converted: true,
            }]
            .into(),
        )
        .await?;
        self.audit(
            &format!("minion:{id}"),
            format!("Convert the key of {id} ({})", new.fingerprint()),
        );
        self.announce(id, "convert");
        self.changes.send_replace(());
        Ok(())
    }

    /// Returns the keys that were passed over, since an operator has decided otherwise here.
    pub async fn import(&self, keys: Vec<Key>, user: &str) -> Result<Vec<Key>, Error> {
        let _changing = self.changing.lock().await;
        let (mut updates, mut passed_over) = (BTreeMap::new(), Vec::new());
        for key in keys.into_iter().filter(|it| self.state(&it.id, &it.key) != Some(it.state)) {
            if self.is_decided(&key.id) || self.is_converted(&key.id) {
                passed_over.push(key);
            } else {
                updates.insert(key.id, vec![(key.key, key.state)]);
            }
        }
        self.audit(user, format!("Import {} keys of Salt's", updates.len()));
        self.commit(updates).await?;
        Ok(passed_over)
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
            let Some(index) = held.iter().position(|entry| (&entry.0, &entry.1) == (key, state))
            else {
                return false;
            };
            held.remove(index);
            match (action, state) {
                (KeyAction::Delete, _) => {}
                // Rejecting an impostor must not unseat the id's own key.
                (KeyAction::Reject, KeyState::Denied) if !held.is_empty() => {}
                (KeyAction::Reject, _) => held.push((key.clone(), KeyState::Rejected)),
                (KeyAction::Accept, _) => *held = vec![(key.clone(), KeyState::Accepted)],
            }
            true
        });
        for Key { id, key, .. } in &keys {
            // Or the seed would come back by itself.
            if self.seed(id).is_some_and(|seed| accepted_key(&updates[id]) != Some(&seed)) {
                let path = self.seeds.join(id.as_str());
                std::fs::remove_file(&path).map_err(brine_model::private::naming(&path))?;
            }
            self.audit(user, format!("{action:?} the key of {id} ({})", key.fingerprint()));
        }
        let disowned = self.commit(updates).await?;
        let act = format!("{action:?}").to_lowercase();
        keys.iter().for_each(|key| self.announce(&key.id, &act));
        self.changes.send_replace(());
        Ok(Changed { keys, disowned })
    }

    fn audit(&self, user: &str, action: String) {
        let user = user.to_owned();
        drop(self.store.audit(Audit { user, kind: AuditKind::Action, module: None, action }));
    }

    fn announce(&self, id: &MinionId, act: &str) {
        let data = map! { "result" => true, "act" => act, "id" => id.as_str() };
        drop(self.store.fire(Event::new("salt/key", data)));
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
        if !self.is_decided(id)
            && let Some(key) = self.seed(id)
        {
            let keys = vec![(key, KeyState::Accepted)];
            self.commit([(id.clone(), keys)].into()).await?;
            self.changes.send_replace(());
        }
        Ok(())
    }

    fn seed(&self, id: &MinionId) -> Option<MinionKey> {
        let path = Some(self.seeds.join(id.as_str())).filter(|path| path.is_file())?;
        // A `pki_dir` that was a Salt master's has its keys here. They count once imported.
        let is_salts = || std::fs::read(&path).is_ok_and(|text| text.starts_with(b"-----BEGIN"));
        let key = PublicKey::load(&path).inspect_err(|error| {
            if !is_salts() {
                tracing::warn!("{error}");
            }
        });
        key.ok().map(MinionKey::Native)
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
