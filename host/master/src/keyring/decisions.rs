//! What becomes of a key that knocks, is converted or imported, or that an operator acts on.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use brine_model::MinionId;
use brine_protocol::operator::{Key, KeyAction, KeyState};
use brine_protocol::{Event, MinionKey};
use brine_value::map;
use brine_wire::PublicKey;

use super::{Keyring, Still, accepted_key};
use crate::store::{Audit, Error, KeyUpdate};

/// Strangers can add keys, so their number is bounded.
const MAX_UNACCEPTED_KEYS: usize = 10_000;

pub struct Changed {
    pub keys: Vec<Key>,
    /// Ids that have lost their accepted key.
    pub disowned: Vec<MinionId>,
}

impl Keyring {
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
        let (before, is_disowned, is_converted) = (self.keys_of(id), false, true);
        self.apply([KeyUpdate { id: id.clone(), before, keys, is_disowned, is_converted }].into())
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
            self.remove_seed_unless(id, accepted_key(&updates[id]))?;
            self.audit(user, format!("{action:?} the key of {id} ({})", key.fingerprint()));
        }
        let disowned = self.commit(updates).await?;
        let act = format!("{action:?}").to_lowercase();
        keys.iter().for_each(|key| self.announce(&key.id, &act));
        self.changes.send_replace(());
        Ok(Changed { keys, disowned })
    }

    fn audit(&self, user: &str, action: String) {
        drop(self.store.audit(Audit::action(user, action)));
    }

    fn announce(&self, id: &MinionId, act: &str) {
        let data = map! { "result" => true, "act" => act, "id" => id.as_str() };
        drop(self.store.fire(Event::new("salt/key", data)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{id, master};

    #[tokio::test]
    async fn strangers_can_add_only_so_many_keys() {
        let (_root, master) = master("").await;
        let (keyring, key) = (&master.keyring, |byte| MinionKey::Native(PublicKey([byte; 32])));
        for number in 1..10_000 {
            keyring.hold(&id(&format!("web{number}")), vec![(key(0), KeyState::Unaccepted)]);
        }
        let knock = async |name, byte| keyring.present(&id(name), &key(byte)).await.unwrap();
        assert_eq!(knock("last", 0).await, Some(KeyState::Unaccepted));
        assert_eq!(knock("another", 0).await, None);

        for impostor in 1..4 {
            assert_eq!(knock("last", impostor).await, Some(KeyState::Denied));
        }
        let stored = keyring.list().await.unwrap().into_iter().map(|stored| stored.key);
        assert_eq!(Vec::from_iter(stored), [key(0), key(3)]);
    }
}
