//! The registry of a master, read from its store whether or not it is running.

use anyhow::{Context, Result, ensure};
use brine_config::MasterConfig;
use brine_model::private::naming;
use brine_registry::{Blobs, Catalog, Digest, SigningKey};
use brine_wire::Identity;
use futures::executor::block_on;

use crate::store::{self, Store};
use crate::{MODULES, registry, storage};

pub struct OfflineRegistry {
    pub catalog: Catalog,
    pub signing_key: SigningKey,
    blobs: Blobs,
    /// A cluster's, which may have components that this machine lacks.
    store: Option<Store>,
}

impl OfflineRegistry {
    /// `None` if no master has ever run here. It blocks.
    pub fn open(config: &MasterConfig) -> Result<Option<Self>> {
        let (state, key_file) = (&config.common.folders.state, config.key_file());
        let (database, store) =
            (storage::sqlite_file(config), storage::connect(config)?.map(|it| it.0));
        let proof = if store.is_some() { &key_file } else { &database };
        if !proof.try_exists().map_err(naming(proof))? {
            return Ok(None);
        }
        ensure!(
            key_file.try_exists().map_err(naming(&key_file))?,
            "{} is missing",
            key_file.display()
        );
        Ok(Some(Self {
            catalog: match &store {
                Some(store) => block_on(store.catalog())?,
                None => store::read_catalog(&database)
                    .with_context(|| database.display().to_string())?,
            },
            store,
            signing_key: registry::signing_key(&Identity::load_or_create(&key_file)?)?,
            blobs: Blobs::open(state.join(MODULES))?,
        }))
    }

    /// `None` if it is absent or damaged.
    pub fn blob(&self, digest: Digest) -> Option<Vec<u8>> {
        self.blobs.get(digest).or_else(|| block_on(self.store.as_ref()?.component(digest)).ok()?)
    }
}
