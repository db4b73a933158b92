//! An identity's grains: what was found, then what was set, then what is configured.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_config::{MinionConfig, read_yaml};
use brine_model::{MinionId, Shared, private};
use brine_protocol::Packed;
use brine_protocol::link::MAX_GRAINS_BYTES;
use brine_value::{Map, Value, from_msgpack, map, to_msgpack};

use crate::unblock;

pub struct Grains(Arc<Store>);

pub enum Change {
    None,
    /// `None` removes the grain.
    Set(String, Option<Value>),
    /// What the device's driver has found.
    Found(Map),
}

struct Store {
    id: MinionId,
    master: Value,
    /// Where grains that jobs have set are kept, if anywhere.
    file: Option<PathBuf>,
    origin: Origin,
    current: Shared<Arc<Value>>,
    changing: Shared<()>,
}

enum Origin {
    Machine { config_folder: PathBuf },
    Device { fixed: Map, found: Shared<Option<Arc<Value>>> },
}

impl Grains {
    pub fn of_machine(id: &MinionId, config: &MinionConfig) -> Result<Self> {
        let config_folder = config.common.folders.config.clone();
        let file = Some(config_folder.join("grains"));
        Self::gather(id, config, file, Origin::Machine { config_folder }, &config.grains)
    }

    /// `folder` is the device's own. It keeps what the driver found from one start to the next.
    pub fn of_proxied_device(id: &MinionId, config: &MinionConfig, folder: &Path) -> Result<Self> {
        let file = folder.join("grains");
        let saved = std::fs::read(found_file(&file)).ok();
        let found = Shared::new(saved.and_then(|bytes| from_msgpack(&bytes).ok()).map(Arc::new));
        let origin = Origin::Device { fixed: config.grains.clone(), found };
        Self::gather(id, config, Some(file), origin, &config.grains)
    }

    /// `found` is what the driver found some time before, or empty.
    pub fn of_visited_device(
        id: &MinionId,
        config: &MinionConfig,
        fixed: Map,
        found: Map,
    ) -> Result<Self> {
        let found = Shared::new((!found.is_empty()).then(|| Arc::new(found.into())));
        Self::gather(id, config, None, Origin::Device { fixed: fixed.clone(), found }, &fixed)
    }

    fn gather(
        id: &MinionId,
        config: &MinionConfig,
        file: Option<PathBuf>,
        origin: Origin,
        configured: &Map,
    ) -> Result<Self> {
        let store = Store {
            id: id.clone(),
            master: config.masters.hosts(),
            file,
            origin,
            current: Shared::default(),
            changing: Shared::default(),
        };
        *store.current.lock() = store.combine(store.found(), store.stored()?, configured)?;
        Ok(Self(Arc::new(store)))
    }

    pub fn current(&self) -> Arc<Value> {
        self.0.current.lock().clone()
    }

    /// What the device's driver has found, now or before.
    pub fn found(&self) -> Option<Arc<Value>> {
        self.0.found()
    }

    /// Gathers the grains again, after the change.
    pub async fn reload(&self, change: Change) -> Result<()> {
        let store = self.0.clone();
        match store.file {
            Some(_) => unblock(move || store.reload(change)).await,
            None => store.reload(change),
        }
    }
}

impl Store {
    fn reload(&self, change: Change) -> Result<()> {
        let _changing = self.changing.lock();
        let configured = match &self.origin {
            Origin::Machine { config_folder } => MinionConfig::load(config_folder)?.grains,
            Origin::Device { fixed, .. } => fixed.clone(),
        };
        let grains = match change {
            Change::None => self.combine(self.found(), self.stored()?, &configured)?,
            Change::Set(name, value) => self.set(name, value, &configured)?,
            Change::Found(found) => self.keep_found(Arc::new(found.into()), &configured)?,
        };
        *self.current.lock() = grains;
        Ok(())
    }

    fn set(&self, name: String, value: Option<Value>, configured: &Map) -> Result<Arc<Value>> {
        let file = self.file.as_ref();
        let file = file.context("`brine sproxy` keeps no grain that a job sets; use the roster")?;
        ensure!(
            name != "id" || value == Some(self.id.as_str().into()),
            "the grain \"id\" is the minion's id; change `id` in its config"
        );
        ensure!(
            configured.get(&*name).is_none_or(|fixed| Some(fixed) == value.as_ref()),
            "the grain {name:?} is set in the minion's config, which has the last word; change it there"
        );
        let mut stored = self.stored()?;
        match value {
            Some(value) => stored.insert(name.into(), value),
            None => stored.shift_remove(&*name),
        };
        let text = brine_yaml::dump(&stored.clone().into(), &brine_yaml::Style::default());
        // Nothing is saved that would stop the next start.
        brine_yaml::load(&text)?;
        let grains = self.combine(self.found(), stored, configured)?;
        file.parent().map(std::fs::create_dir_all).transpose()?;
        private::write(file, text.as_bytes())?;
        Ok(grains)
    }

    fn keep_found(&self, new: Arc<Value>, configured: &Map) -> Result<Arc<Value>> {
        let grains = self.combine(Some(new.clone()), self.stored()?, configured)?;
        if let Origin::Device { found, .. } = &self.origin
            && found.lock().replace(new.clone()).as_ref() != Some(&new)
            && let Some(file) = &self.file
            && let Err(error) = private::write(&found_file(file), &to_msgpack(&new)?)
        {
            tracing::warn!("The grains of {} are held in memory only: {error}", self.id);
        }
        Ok(grains)
    }

    fn found(&self) -> Option<Arc<Value>> {
        match &self.origin {
            Origin::Machine { .. } => None,
            Origin::Device { found, .. } => found.lock().clone(),
        }
    }

    fn stored(&self) -> Result<Map> {
        Ok(self.file.as_deref().map(read_yaml).transpose()?.unwrap_or_default())
    }

    fn combine(&self, found: Option<Arc<Value>>, stored: Map, fixed: &Map) -> Result<Arc<Value>> {
        let mut grains = match self.origin {
            Origin::Machine { .. } => super::of_machine(),
            Origin::Device { .. } => super::of_any_device(),
        };
        grains.extend(found.as_deref().and_then(Value::as_map).cloned().unwrap_or_default());
        let server_id = super::server_id(self.id.as_str());
        grains.extend(map! { "master" => self.master.clone(), "server_id" => server_id });
        grains.extend(stored.into_iter().chain(fixed.clone()));
        grains.extend(map! { "id" => self.id.as_str() });
        let grains = Value::Map(grains);
        let size = Packed::new(&grains).0.len();
        ensure!(
            size <= MAX_GRAINS_BYTES,
            "the grains have {size} bytes, and the limit is {MAX_GRAINS_BYTES}"
        );
        Ok(Arc::new(grains))
    }
}

fn found_file(file: &Path) -> PathBuf {
    file.with_extension("found")
}
