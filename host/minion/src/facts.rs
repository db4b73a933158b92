//! This host's grains, pillar and config, and keeping them fresh.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use brine_config::{MinionConfig, read_yaml};
use brine_model::{MinionId, Shared, private};
use brine_protocol::Packed;
use brine_protocol::link::{MAX_GRAINS_BYTES, Request, Response};
use brine_value::{Map, Value, map};
use tokio::sync::{Mutex, MutexGuard};

use crate::source::{Source, SourceError};
use crate::{grains, unblock};

pub struct Facts {
    source: Arc<dyn Source>,
    origin: Arc<Origin>,
    grains: Shared<Arc<Value>>,
    /// Held while grains change, so that the master learns of changes in their order.
    changing: Mutex<()>,
    /// In memory only. `None` until it is needed, and after it has failed to compile.
    pillar: Mutex<Option<Arc<Value>>>,
    pub config: Arc<Value>,
}

/// Where grains come from, besides the machine.
struct Origin {
    id: MinionId,
    master: String,
    config_folder: PathBuf,
}

impl Facts {
    pub fn gather(id: &MinionId, config: &MinionConfig, source: Arc<dyn Source>) -> Result<Self> {
        let folders = &config.common.folders;
        let origin = Origin {
            id: id.clone(),
            master: config.master.host.clone(),
            config_folder: folders.config.clone(),
        };
        let mut options = config.common.options.clone();
        options.extend(map! {
            "id" => id.as_str(),
            "master" => &config.master.host,
            "master_port" => config.master.port,
            "cachedir" => folders.cache.display().to_string(),
            "pki_dir" => folders.pki.display().to_string(),
            "config_dir" => folders.config.display().to_string(),
        });
        Ok(Self {
            grains: Shared::new(origin.combine(origin.stored()?, config.grains.clone())?),
            origin: Arc::new(origin),
            changing: Mutex::default(),
            pillar: Mutex::default(),
            config: Arc::new(options.into()),
            source,
        })
    }

    pub fn grains(&self) -> Arc<Value> {
        self.grains.lock().clone()
    }

    pub async fn pillar(&self) -> Result<Arc<Value>> {
        let mut held = self.pillar.lock().await;
        match &*held {
            Some(pillar) => Ok(pillar.clone()),
            None => self.fetch_pillar(&mut held).await,
        }
    }

    pub async fn refresh_pillar(&self) -> Result<()> {
        self.fetch_pillar(&mut *self.pillar.lock().await).await.map(drop)
    }

    /// Gathers the grains again, after storing or removing one if `change` says so. No other
    /// change happens until the guard is dropped.
    pub async fn reload_grains(
        &self,
        change: Option<(String, Option<Value>)>,
    ) -> Result<MutexGuard<'_, ()>> {
        let changing = self.changing.lock().await;
        let origin = self.origin.clone();
        let grains = unblock(move || origin.reload(change)).await?;
        *self.grains.lock() = grains;
        Ok(changing)
    }

    /// As [`Self::reload_grains`], and returns once the master has them.
    pub async fn refresh_grains(&self, change: Option<(String, Option<Value>)>) -> Result<()> {
        let _changing = self.reload_grains(change).await?;
        let grains = self.grains();
        self.source.ask(Request::Grains(Packed::new(&grains))).await?;
        // Pillar depends on grains. If it fails, whoever reads it next is told why.
        let _ = self.refresh_pillar().await;
        Ok(())
    }

    async fn fetch_pillar(&self, held: &mut Option<Arc<Value>>) -> Result<Arc<Value>> {
        match self.source.ask(Request::Pillar).await {
            Ok(Response::Pillar(pillar)) => Ok(held.insert(Arc::new(pillar.unpack()?)).clone()),
            Ok(_) => Err(SourceError::Unexpected.into()),
            Err(SourceError::Refused(reason)) => {
                *held = None;
                Err(anyhow::anyhow!("the pillar failed: {reason}"))
            }
            Err(other) => Err(other.into()),
        }
    }
}

impl Origin {
    fn file(&self) -> PathBuf {
        self.config_folder.join("grains")
    }

    fn stored(&self) -> Result<Map> {
        Ok(read_yaml(&self.file())?)
    }

    fn reload(&self, change: Option<(String, Option<Value>)>) -> Result<Arc<Value>> {
        let configured = MinionConfig::load(&self.config_folder)?.grains;
        let mut stored = self.stored()?;
        let Some((name, value)) = change else {
            return self.combine(stored, configured);
        };
        ensure!(
            configured.get(&*name).is_none_or(|fixed| Some(fixed) == value.as_ref()),
            "the grain {name:?} is set in the minion's config, which has the last word; change it there"
        );
        match value {
            Some(value) => stored.insert(name.into(), value),
            None => stored.shift_remove(&*name),
        };
        let text = brine_yaml::dump(&stored.clone().into(), &brine_yaml::Style::default());
        // Nothing is saved that would stop the next start.
        brine_yaml::load(&text)?;
        let grains = self.combine(stored, configured)?;
        std::fs::create_dir_all(&self.config_folder)?;
        private::write(&self.file(), text.as_bytes())?;
        Ok(grains)
    }

    fn combine(&self, stored: Map, configured: Map) -> Result<Arc<Value>> {
        let mut grains = grains::core();
        grains.extend(map! { "master" => &self.master });
        grains.extend(stored.into_iter().chain(configured));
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
