//! The registry of a master, read from its files whether or not it is running.

use anyhow::{Context, Result, ensure};
use brine_config::MasterConfig;
use brine_model::private::naming;
use brine_registry::{Blobs, Catalog, Digest, SigningKey};
use brine_wire::Identity;

use crate::{DATABASE, MODULES, registry, store};

pub struct OfflineRegistry {
    pub catalog: Catalog,
    pub signing_key: SigningKey,
    blobs: Blobs,
}

impl OfflineRegistry {
    /// `None` if no master has ever run here. It blocks.
    pub fn open(config: &MasterConfig) -> Result<Option<Self>> {
        let (state, key_file) = (&config.common.folders.state, config.key_file());
        let database = state.join(DATABASE);
        if !database.try_exists().map_err(naming(&database))? {
            return Ok(None);
        }
        ensure!(
            key_file.try_exists().map_err(naming(&key_file))?,
            "{} is missing",
            key_file.display()
        );
        Ok(Some(Self {
            catalog: store::read_catalog(&database)
                .with_context(|| database.display().to_string())?,
            signing_key: registry::signing_key(&Identity::load_or_create(&key_file)?)?,
            blobs: Blobs::open(state.join(MODULES))?,
        }))
    }

    /// `None` if it is absent or damaged.
    pub fn blob(&self, digest: Digest) -> Option<Vec<u8>> {
        self.blobs.get(digest)
    }
}
