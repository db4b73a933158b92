//! All that a job needs, whoever asked for it.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Context, Result};
use brine_config::MinionConfig;
use brine_engine::{Engine, Settings};
use brine_model::MinionId;

use crate::facts::Facts;
use crate::files::FileCache;
use crate::library::Library;
use crate::running::Running;
use crate::source::Source;

/// The argument with which this program starts itself to compile a module. Its `main` must then
/// call [`brine_engine::compile_stdin_to_stdout`].
pub const COMPILE_COMMAND: &str = "--compile-module";

pub struct Runtime {
    pub id: MinionId,
    pub config: MinionConfig,
    pub source: Arc<dyn Source>,
    pub facts: Facts,
    pub files: FileCache,
    pub library: Library,
    pub running: Running,
}

impl Runtime {
    pub fn new(id: MinionId, config: MinionConfig, source: Arc<dyn Source>) -> Result<Arc<Self>> {
        let engine = Engine::new(Settings {
            cache_dir: config.compiled_cache.clone(),
            cache_limit_bytes: config.module_cache_bytes,
            // This very program, even after an upgrade has replaced its file.
            compiler: ["/proc/self/exe", COMPILE_COMMAND].map(OsString::from).into(),
        })?;
        Ok(Arc::new(Self {
            facts: Facts::gather(&id, &config, source.clone())?,
            files: FileCache::new(&config, source.clone()),
            library: Library::new(engine, &config, source.clone())?,
            running: Running::new(config.process_count_max),
            id,
            config,
            source,
        }))
    }
}

/// The configured id, else the one in Salt's `minion_id` file, else the machine's name.
pub fn own_id(config: &MinionConfig) -> Result<MinionId> {
    if let Some(id) = &config.id {
        return Ok(id.clone());
    }
    let file = config.common.folders.config.join("minion_id");
    let saved = std::fs::read(&file).unwrap_or_default();
    match brine_yaml::decode(&saved).with_context(|| file.display().to_string())?.trim() {
        "" => crate::grains::fqdn().parse().context("set `id` in the minion's config"),
        id => id.parse().with_context(|| file.display().to_string()),
    }
}
