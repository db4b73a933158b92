//! The keys of a master that is not running.

use anyhow::Result;
use brine_config::MasterConfig;
use brine_protocol::operator::{Key, KeyAction};

use crate::StateLock;
use crate::keyring::Keyring;
use crate::storage::Storage;
use crate::store::Store;

/// The master cannot start while this lives.
pub struct OfflineKeys {
    keyring: Keyring,
    store: Store,
    _lock: StateLock,
}

impl OfflineKeys {
    /// `None` while a master, or another command, has the database.
    pub async fn open(config: &MasterConfig) -> Result<Option<Self>> {
        let Some(lock) = StateLock::try_take(config)? else {
            return Ok(None);
        };
        let Storage { store, .. } = Storage::open(config, &lock).await?;
        Ok(Some(Self { keyring: Keyring::load(store.clone(), config).await?, store, _lock: lock }))
    }

    pub async fn list(&self) -> Result<Vec<Key>> {
        Ok(self.keyring.list().await?)
    }

    /// Returns the keys that were passed over, since an operator has decided otherwise here.
    pub async fn import(&self, keys: Vec<Key>, user: &str) -> Result<Vec<Key>> {
        Ok(self.keyring.import(keys, user).await?)
    }

    pub async fn change(&self, action: KeyAction, keys: Vec<Key>, user: &str) -> Result<Vec<Key>> {
        let changed = self.keyring.change(action, keys, user).await?;
        // For its events, since the command is about to end.
        self.store.flush().await?;
        Ok(changed.keys)
    }
}
