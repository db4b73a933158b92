//! One identity, a machine or a device, with all that its jobs need, whoever asked for them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use brine_config::MinionConfig;
use brine_manifest::Function;
use brine_model::{BootTime, Call, MinionId};
use brine_protocol::Packed;
use brine_protocol::link::{Ready, Request};
use brine_registry::Interfaces;
use brine_returners::Spool;
use brine_value::{Value, map};
use tokio::sync::watch;

use crate::device::Attachment;
use crate::grains::{Change, Grains};
use crate::library::Shelf;
use crate::locks::Locks;
use crate::platform::Platform;
use crate::running::Running;
use crate::source::Source;
use crate::timers::Timers;
use crate::upstream::Upstream;

/// A device takes one job at a time, so more would only hold turns that other devices need.
const JOBS_PER_DEVICE: usize = 4;

pub struct Runtime {
    pub id: MinionId,
    pub platform: Arc<Platform>,
    /// One for each master, in the config's order.
    pub upstreams: Vec<Arc<Upstream>>,
    pub grains: Grains,
    pub device: Option<Attachment>,
    pub running: Running,
    pub locks: Locks,
    /// The returners' queue, once this process uses it.
    pub spool: OnceLock<Arc<Spool>>,
    /// `None` where nothing is kept from one command to the next.
    pub timers: Option<Timers>,
    /// Marked when a pillar or a module set arrives.
    pub news: watch::Sender<()>,
}

/// Who a runtime acts for.
pub struct Subject {
    pub id: MinionId,
    pub grains: Grains,
    pub device: Option<Attachment>,
    /// A folder that no other identity uses.
    pub state: Option<PathBuf>,
}

impl Subject {
    pub fn this_machine(config: &MinionConfig) -> Result<Self> {
        let id = own_id(config)?;
        let state = Some(config.common.folders.state.clone());
        Ok(Self { grains: Grains::of_machine(&id, config)?, id, device: None, state })
    }
}

impl Runtime {
    pub fn new(
        platform: Arc<Platform>,
        Subject { id, grains, device, state }: Subject,
        sources: impl IntoIterator<Item = Arc<dyn Source>>,
    ) -> Arc<Self> {
        let most = if device.is_some() { JOBS_PER_DEVICE } else { usize::MAX };
        Arc::new(Self {
            upstreams: sources.into_iter().map(Upstream::new).collect(),
            running: Running::new(platform.config.process_count_max.get().min(most)),
            locks: Locks::new(state.as_ref().map(|folder| folder.join("locks"))),
            spool: OnceLock::new(),
            timers: state.map(|folder| Timers::new(folder.join("schedule"))),
            news: watch::Sender::default(),
            id,
            platform,
            grains,
            device,
        })
    }

    /// The config as modules see it. It is not kept, since a proxy would keep thousands.
    pub fn options(&self) -> Arc<Value> {
        let config = &self.platform.config;
        let folders = &config.common.folders;
        let mut options = config.common.options.clone();
        options.extend(map! {
            "id" => self.id.as_str(),
            "master" => config.masters.hosts(),
            "master_port" => config.masters.first().address.port,
            "cachedir" => folders.cache.display().to_string(),
            "pki_dir" => folders.pki.display().to_string(),
            "config_dir" => folders.config.display().to_string(),
        });
        Arc::new(options.into())
    }

    /// For a session that takes no jobs.
    pub fn introduction(&self) -> Ready {
        Ready {
            clock: BootTime::now(),
            grains: Packed::new(&self.grains.current()),
            pillarenv: self.platform.config.common.sources.pillarenv.clone(),
            interfaces: Interfaces::of_this_host(),
            held_set: None,
            jobs: Vec::new(),
            resumed: false,
        }
    }

    pub async fn signature(&self, shelf: &Shelf, call: &Call) -> Option<Function> {
        let (module, function) = call.split();
        let (name, entry) = shelf.get(module)?;
        self.platform.library.manifest(shelf, name, entry).await.ok()?.function(function).cloned()
    }

    /// For work that no master asked for: the first one that is connected, else the first whose
    /// pillar or modules are held.
    pub fn leader(&self) -> Option<&Arc<Upstream>> {
        let usable = self.upstreams.iter().filter(|upstream| upstream.shelf().is_some());
        usable.min_by_key(|upstream| (!upstream.is_attached(), upstream.held_pillar().is_none()))
    }

    pub async fn pillar(&self, upstream: &Upstream) -> Result<Arc<Value>> {
        let (pillar, is_new) = upstream.pillar(false).await?;
        if is_new {
            self.announce();
        }
        Ok(pillar)
    }

    pub async fn refresh_pillar(&self, upstream: &Upstream) -> Result<()> {
        upstream.pillar(true).await.map(|_| self.announce())
    }

    /// Gathers the grains again, and returns once `upstream` has them. Other masters follow.
    pub async fn refresh_grains(&self, upstream: &Upstream, change: Change) -> Result<()> {
        self.grains.reload(change).await?;
        self.outdate_all_but(upstream);
        self.report_grains(upstream).await
    }

    pub async fn report_grains(&self, upstream: &Upstream) -> Result<()> {
        // So that the master learns of changes in their order.
        let _reporting = upstream.reporting.lock().await;
        upstream.source.ask(Request::Grains(Packed::new(&self.grains.current()))).await?;
        // Pillar depends on grains. If it fails, whoever reads it next is told why.
        match upstream.is_attached() {
            true => _ = self.refresh_pillar(upstream).await,
            false => upstream.forget_pillar(),
        }
        Ok(())
    }

    /// Has the other masters sent the grains, and asked for the pillar.
    pub fn outdate_all_but(&self, upstream: &Upstream) {
        self.others(upstream).for_each(|other| other.outdated.notify_one());
    }

    pub fn others(&self, upstream: &Upstream) -> impl Iterator<Item = &Arc<Upstream>> {
        self.upstreams.iter().filter(move |other| !std::ptr::eq(&***other, upstream))
    }

    pub fn announce(&self) {
        self.timers.iter().for_each(Timers::reload);
        self.news.send_replace(());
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
