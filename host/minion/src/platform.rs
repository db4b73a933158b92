//! What all identities in one process share.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::Result;
use brine_config::MinionConfig;
use brine_engine::{Engine, Settings};
use brine_registry::{PublisherKey, Trust};
use tokio::sync::Semaphore;

use crate::files::FileCache;
use crate::library::Library;

/// The argument with which this program starts itself to compile a module. Its `main` must then
/// call [`brine_engine::compile_stdin_to_stdout`].
pub const COMPILE_COMMAND: &str = "--compile-module";

/// Over all devices of a process. A job takes a thread for each level of calls between modules.
pub const DEVICE_JOBS_AT_ONCE: usize = 256;

pub struct Platform {
    pub config: MinionConfig,
    pub files: FileCache,
    pub library: Library,
    pub device_jobs: Semaphore,
    /// Over all minions of a swarm, which would otherwise start a thread each.
    pub swarm_jobs: Option<Semaphore>,
}

/// This very program, even after an upgrade has replaced its file.
pub fn own_compiler() -> Vec<OsString> {
    ["/proc/self/exe", COMPILE_COMMAND].map(OsString::from).into()
}

impl Platform {
    pub fn new(config: MinionConfig) -> Result<Arc<Self>> {
        Self::with(config, None)
    }

    pub fn of_swarm(config: MinionConfig) -> Result<Arc<Self>> {
        let jobs = Semaphore::new(config.process_count_max.get().min(Semaphore::MAX_PERMITS));
        Self::with(config, Some(jobs))
    }

    fn with(config: MinionConfig, swarm_jobs: Option<Semaphore>) -> Result<Arc<Self>> {
        config.common.check_supported()?;
        let engine = Engine::new(Settings {
            cache_dir: config.compiled_cache.clone(),
            cache_limit_bytes: config.module_cache_bytes,
            compiler: own_compiler(),
        })?;
        Ok(Arc::new(Self {
            files: FileCache::new(&config),
            library: Library::new(engine, &config)?,
            device_jobs: Semaphore::new(DEVICE_JOBS_AT_ONCE),
            swarm_jobs,
            config,
        }))
    }

    /// Publishers in the minion's own config take the place of the master's key.
    pub fn trust(&self, master_key: PublisherKey) -> Trust {
        self.config.module_publishers.clone().unwrap_or_else(|| Trust::only(master_key))
    }
}
