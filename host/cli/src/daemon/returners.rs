//! `event_return`: the master keeps the queue, and this runs the returners that empty it.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use brine_config::Common;
use brine_engine::{Engine, Module, Settings};
use brine_master::{EventReturn, Server};
use brine_model::Shared;
use brine_protocol::Event;
use brine_returners::{Host, Loaded, Queue, Route, drain};
use brine_value::{Value, map};
use futures::future::BoxFuture;
use tokio::task::JoinSet;

const COMPILED_CACHE_BYTES: u64 = 256 << 20;

struct MasterHost {
    id: String,
    options: Arc<Value>,
    engine: Engine,
    master: EventReturn,
    loaded: Shared<HashMap<String, Module>>,
}

struct MasterQueue<'a> {
    master: &'a EventReturn,
    returner: &'a str,
}

/// Delivers until the tasks are dropped.
pub fn start(server: &Server, config: &Common) -> Result<JoinSet<()>> {
    let (master, mut tasks) = (server.event_return(), JoinSet::new());
    let returners = master.returners();
    if !returners.is_empty() {
        let host = Arc::new(MasterHost::new(master, config)?);
        for returner in returners {
            tasks.spawn(host.clone().feed(returner));
        }
    }
    Ok(tasks)
}

impl MasterHost {
    fn new(master: EventReturn, config: &Common) -> Result<Self> {
        let id = match config.options.get("id").filter(|id| !id.is_null()) {
            Some(id) => id.to_string(),
            None => format!("{}_master", nix::unistd::gethostname()?.to_string_lossy()),
        };
        let stated_cache =
            config.options.get("compiled_cache_dir").and_then(Value::as_str).map(Into::into);
        let engine = Engine::new(Settings {
            cache_dir: stated_cache.unwrap_or_else(|| config.folders.cache.join("compiled")),
            cache_limit_bytes: COMPILED_CACHE_BYTES,
            compiler: brine_minion::own_compiler(),
        })?;
        let options = Arc::new(config.options.clone().into());
        Ok(Self { id, options, engine, master, loaded: Shared::default() })
    }

    async fn feed(self: Arc<Self>, returner: String) {
        let route = Route { kwargs: map! { "master_id" => &self.id }, ..Route::to(&returner) };
        let queue = MasterQueue { master: &self.master, returner: &returner };
        let deliver = || async {
            loop {
                drain(&queue, &route, &*self).await;
                self.master.arrival(&returner).await;
            }
        };
        self.master.while_leading(deliver).await;
    }

    /// The catalog is asked each time, so a push, a grant or a revocation counts at once.
    async fn current(&self, name: &str) -> Result<Option<Loaded>> {
        let held = self.loaded.lock().get(name).cloned();
        let (module, entry) = match (held, self.master.entry(name)) {
            (Some(module), Some(entry)) if module.digest() == entry.digest => (module, entry),
            _ => match self.master.module(name).await? {
                Some((verified, entry)) => (self.engine.load(&verified).await?, entry),
                None => return Ok(None),
            },
        };
        self.loaded.lock().insert(name.to_owned(), module.clone());
        Ok(Some(Loaded { module, granted: entry.granted, cap: None, limits: entry.limits }))
    }
}

impl Host for MasterHost {
    fn id(&self) -> &str {
        &self.id
    }

    fn engine(&self) -> &Engine {
        &self.engine
    }

    fn options(&self) -> BoxFuture<'_, Result<Vec<Arc<Value>>>> {
        Box::pin(async { Ok(vec![self.options.clone()]) })
    }

    fn load<'a>(&'a self, module: &'a str) -> BoxFuture<'a, Result<Option<Loaded>>> {
        Box::pin(self.current(module))
    }
}

impl Queue for MasterQueue<'_> {
    async fn read(&self, after: u64, limit: usize) -> Result<Vec<(u64, Event)>> {
        let queued = self.master.read(self.returner, after, limit).await?;
        Ok(queued.into_iter().map(|queued| (queued.number, queued.event)).collect())
    }

    async fn remove(&self, numbers: Vec<u64>) -> Result<()> {
        self.master.remove(self.returner, numbers).await
    }

    fn report(&self, error: Option<String>) {
        self.master.report(self.returner, error);
    }
}
