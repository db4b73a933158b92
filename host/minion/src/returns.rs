//! Results on their way to returners.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use brine_config::MinionConfig;
use brine_engine::Engine;
use brine_protocol::{Event, JobRecord, MAX_RESULT_BYTES, Outcome, Packed, Returners};
use brine_returners::{Host, Loaded, Spool};
use brine_value::{Map, Value};
use brine_wire::{Identity, Vault};
use futures::future::BoxFuture;

use crate::runtime::Runtime;

pub struct Returns {
    runtime: Arc<Runtime>,
    spool: Arc<Spool>,
    vault: Vault,
}

impl Returns {
    pub fn new(runtime: Arc<Runtime>, identity: &Identity, state: &Path) -> Self {
        let limit_bytes = runtime.platform.config.returner_queue_bytes;
        let spool =
            Spool::new(state.join("returns"), identity.derive("brine returns"), limit_bytes);
        let spool = runtime.spool.get_or_init(|| spool).clone();
        Self { runtime, spool, vault: Vault::new(&identity.derive("brine journal")) }
    }

    pub fn are_wanted(config: &MinionConfig, returners: &Returners) -> bool {
        !(config.returners.is_empty() && returners.names.is_empty())
    }

    /// For the job's returners and those of the `return` option. It waits for the disk only.
    pub async fn queue(
        &self,
        job: &JobRecord,
        mut returners: Returners,
        outcome: &Outcome,
        extra: Map,
    ) {
        let config = &self.runtime.platform.config;
        if !Self::are_wanted(config, &returners) {
            return;
        }
        returners.names.extend_from_slice(&config.returners);
        let event = Event::result(job, &self.runtime.id, outcome, MAX_RESULT_BYTES, extra);
        self.spool.push(&returners, &event).await;
    }

    /// What [`Self::queue_sealed`] needs after a restart. It may hold passwords.
    pub fn seal(&self, job: &JobRecord, returners: &Returners) -> Option<Packed> {
        let wanted = Self::are_wanted(&self.runtime.platform.config, returners);
        wanted.then(|| self.vault.seal(&(job, returners)).ok().map(Packed)).flatten()
    }

    pub async fn queue_sealed(&self, sealed: &Packed, outcome: &Outcome) {
        match self.vault.open::<(JobRecord, Returners)>(&sealed.0) {
            Ok((job, returners)) => self.queue(&job, returners, outcome, Map::new()).await,
            Err(_) => tracing::error!("A result's returners were sealed under another key"),
        }
    }

    /// Runs for ever.
    pub async fn deliver(&self) {
        self.spool.deliver(&*self.runtime).await;
    }

    /// Tries briefly, and leaves the rest on disk.
    pub async fn flush(&self) {
        self.spool.flush(&*self.runtime).await;
    }
}

impl Host for Runtime {
    fn id(&self) -> &str {
        self.id.as_str()
    }

    fn engine(&self) -> &Engine {
        &self.platform.library.engine
    }

    fn options(&self) -> BoxFuture<'_, Result<Vec<Arc<Value>>>> {
        Box::pin(async {
            let leader = self.leader().context("no master has sent the pillar yet")?;
            let pillar = match leader.last_good_pillar() {
                Some(pillar) => pillar,
                None => self.pillar(leader).await?,
            };
            Ok(vec![Runtime::options(self), pillar])
        })
    }

    fn load<'a>(&'a self, module: &'a str) -> BoxFuture<'a, Result<Option<Loaded>>> {
        Box::pin(async move {
            let shelf = self.leader().and_then(|leader| leader.shelf());
            let shelf = shelf.context("no master has sent modules yet")?;
            let Some((name, entry)) = shelf.get(module) else {
                return Ok(None);
            };
            Ok(Some(Loaded {
                module: self.platform.library.load(&shelf, name, entry).await?,
                granted: entry.granted.clone(),
                cap: self.platform.config.module_cap.clone(),
                limits: entry.limits,
            }))
        })
    }
}
