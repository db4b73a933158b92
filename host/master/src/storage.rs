//! Opening a master's store and its identity, and moving both into PostgreSQL.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_config::MasterConfig;
use brine_model::private::naming;
use brine_registry::Blobs;
use brine_wire::Identity;

use crate::events::Bus;
use crate::store::{self, Database, Server, Store};
use crate::{DATABASE, MODULES, StateLock};

pub struct Storage {
    pub store: Store,
    pub identity: Identity,
    /// `None` with SQLite.
    pub server: Option<Server>,
}

impl Storage {
    pub async fn open(config: &MasterConfig, _lock: &StateLock) -> Result<Self> {
        let (path, key_file) = (sqlite_file(config), config.key_file());
        let Some((store, server)) = connect(config)? else {
            // SQLite gives its log the mode of the database.
            File::options()
                .create(true)
                .append(true)
                .mode(0o600)
                .open(&path)
                .map_err(naming(&path))?;
            let database = Database::sqlite(&path).with_context(|| path.display().to_string())?;
            let store = Store::new(database, Arc::new(Bus::new(config.events.clone())), false);
            return Ok(Self {
                store,
                identity: Identity::load_or_create(&key_file)?,
                server: None,
            });
        };
        ensure!(
            !path.exists(),
            "the config has `store`, but this master's data is in {}; run `brine run store.migrate`, or move that away",
            path.display()
        );
        let has_own = key_file.exists();
        let own = if has_own { Identity::load_or_create(&key_file)? } else { Identity::generate() };
        let identity = Identity::from_secret(store.share_identity(own.secret()).await?);
        ensure!(
            !has_own || identity.public() == own.public(),
            "the cluster has another key than {}; move that away, and this master takes the cluster's",
            key_file.display()
        );
        if !has_own {
            key_file.parent().map(brine_model::private::create_dir).transpose()?;
            identity.save(&key_file)?;
        }
        Ok(Self { store, identity, server: Some(server) })
    }
}

/// `None` unless this is a master of a cluster.
pub fn connect(config: &MasterConfig) -> Result<Option<(Store, Server)>> {
    let Some(server) = config.postgres.as_ref().map(Server::new).transpose()? else {
        return Ok(None);
    };
    let bus = Arc::new(Bus::new(config.events.clone()));
    Ok(Some((Store::new(Database::postgres(server.clone())?, bus, true), server)))
}

/// Whether a cluster's database would let this master in. It writes nothing there.
pub async fn reach_database(config: &MasterConfig) -> Result<()> {
    if let Some(url) = &config.postgres {
        Server::new(url)?.reach().await?;
    }
    Ok(())
}

/// Moves a stopped master into the database that its config names. Returns the number of rows of
/// each table. It blocks.
pub fn migrate(config: &MasterConfig) -> Result<Vec<(&'static str, usize)>> {
    let url = config
        .postgres
        .as_ref()
        .context("first put `store: postgres://...` in the master's config")?;
    let _lock = StateLock::try_take(config)?.context("the master is running; stop it first")?;
    let (path, key_file) = (sqlite_file(config), config.key_file());
    for file in [&path, &key_file] {
        ensure!(file.exists(), "there is nothing to move: {} does not exist", file.display());
    }
    let (from, to) = (Database::sqlite(&path)?, Database::postgres(Server::new(url)?)?);
    let blobs = Blobs::open(config.common.folders.state.join(MODULES))?;
    let counts = store::migrate(&from, &blobs, Identity::load_or_create(&key_file)?.secret(), &to)?;
    // Closing it takes its log into the one file.
    drop(from);
    fs::rename(&path, path.with_added_extension("migrated")).map_err(naming(&path))?;
    Ok(counts)
}

pub fn sqlite_file(config: &MasterConfig) -> PathBuf {
    config.common.folders.state.join(DATABASE)
}
