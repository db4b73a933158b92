//! Jobs on devices inside one command: no master, no keys, no journal.

use std::sync::Arc;

use anyhow::Result;
use brine_config::MinionConfig;
use brine_model::{Call, MinionId, Shared};
use brine_protocol::{Job, Outcome, State};
use brine_registry::{Digest, Trust};
use brine_value::{Map, Value};

use crate::device::Attachment;
use crate::execute::{connect, execute, prepare};
use crate::grains::Grains;
use crate::library::Shelf;
pub use crate::local::Describe;
use crate::local::{Local, Stock};
use crate::platform::Platform;
use crate::runtime::{Runtime, Subject};
use crate::source::Source;

pub struct Standalone(Arc<Common>);

struct Common {
    platform: Arc<Platform>,
    stock: Arc<Stock>,
    trust: Trust,
    /// One for each module set, so that its code stays loaded between devices.
    kept: Shared<Vec<Shelf>>,
}

/// One device, for the length of the command. Its futures are safe to drop.
pub struct Visit {
    common: Arc<Common>,
    runtime: Arc<Runtime>,
}

impl Standalone {
    /// `component` reads a module's bytes. `module_publishers` in the config outranks `trust`.
    pub fn new(
        config: MinionConfig,
        component: impl Fn(Digest) -> Option<Vec<u8>> + Send + Sync + 'static,
        trust: Trust,
    ) -> Result<Self> {
        Ok(Self(Arc::new(Common {
            stock: Stock::new(&config.common, component),
            trust: config.module_publishers.clone().unwrap_or(trust),
            platform: Platform::new(config)?,
            kept: Shared::default(),
        })))
    }

    /// `fixed` grains outrank the driver's, which outrank `cached` ones. Unless it may `connect`,
    /// the device is never dialled.
    pub fn device(
        &self,
        id: MinionId,
        fixed: Map,
        cached: Map,
        description: Arc<dyn Describe>,
        connect: bool,
    ) -> Result<Visit> {
        let Common { platform, stock, .. } = &*self.0;
        let grains = Grains::of_visited_device(&id, &platform.config, fixed, cached)?;
        let source = Local::new(stock.clone(), description, grains.current());
        let subject = Subject { id, grains, device: Some(Attachment::new(connect)), state: None };
        let runtime =
            Runtime::new(platform.clone(), subject, [Arc::new(source) as Arc<dyn Source>]);
        Ok(Visit { common: self.0.clone(), runtime })
    }
}

impl Visit {
    /// Compiles what these calls are known to need, without dialling the device.
    pub async fn prepare(&self, calls: &[Call]) {
        if let Ok(shelf) = self.shelf().await {
            prepare(&self.runtime, &self.runtime.upstreams[0], shelf, calls).await;
        }
    }

    /// Opens the device and fetches its grains, or says why it is unreachable.
    pub async fn connect(&self) -> Result<(), String> {
        let shelf = self.shelf().await.map_err(|error| format!("{error:#}"))?;
        connect(&self.runtime, &self.runtime.upstreams[0], shelf).await
    }

    pub async fn run(&self, job: &Job) -> Outcome {
        match self.shelf().await {
            Ok(shelf) => execute(&self.runtime, &self.runtime.upstreams[0], shelf, job).await,
            Err(error) => Outcome::because(State::Failed, format_args!("ERROR: {error:#}")),
        }
    }

    pub fn grains(&self) -> Arc<Value> {
        self.runtime.grains.current()
    }

    /// What the driver has found in this visit.
    pub fn driver_grains(&self) -> Option<Arc<Value>> {
        let device = self.runtime.device.as_ref()?;
        self.runtime.grains.found().filter(|_| device.is_surveyed())
    }

    pub async fn close(&self) {
        if let Some(device) = &self.runtime.device {
            device.close().await;
        }
    }

    async fn shelf(&self) -> Result<Shelf> {
        let Common { platform, trust, kept, .. } = &*self.common;
        let source = &self.runtime.upstreams[0].source;
        let shelf = platform.library.shelve(source.modules().await?, trust.clone(), source.clone());
        let mut kept = kept.lock();
        if !kept.iter().any(|other| other.has_the_set_of(&shelf)) {
            kept.push(shelf.clone());
        }
        Ok(shelf)
    }
}
