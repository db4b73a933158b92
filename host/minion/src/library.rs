//! From a name in a module set to code that can run: fetch, verify, compile, keep.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_config::MinionConfig;
use brine_engine::{Engine, Module, Urgency};
use brine_manifest::{Manifest, ModuleName};
use brine_model::Shared;
use brine_protocol::link::{Readiness, Request};
use brine_registry::{
    Blobs, Digest, Entry, InvalidComponent, MAX_MODULE_BYTES, Modules, PublisherKey, Trust,
    Untrusted, VerifiedModule,
};
use futures::TryStreamExt;
use tokio::sync::{Mutex, OnceCell, watch};

use crate::source::Source;
use crate::unblock;

const MAX_REASON_CHARS: usize = 250;

pub struct Library {
    pub engine: Engine,
    blobs: Blobs,
    blob_limit_bytes: u64,
    source: Arc<dyn Source>,
    slots: Shared<HashMap<Digest, Arc<Slot>>>,
    unready: watch::Sender<BTreeMap<ModuleName, Readiness>>,
}

/// A module set, and whose signatures count in it.
#[derive(Clone)]
pub struct Shelf {
    pub modules: Arc<Modules>,
    pub trust: Arc<Trust>,
}

#[derive(Default)]
struct Slot {
    fetching: Mutex<()>,
    loaded: OnceCell<Module>,
}

impl Shelf {
    /// Publishers in the minion's own config take the place of the master's key.
    pub fn new(modules: Arc<Modules>, config: &MinionConfig, master_key: PublisherKey) -> Self {
        let trust = config.module_publishers.clone().unwrap_or_else(|| Trust::only(master_key));
        Self { modules, trust: Arc::new(trust) }
    }

    pub fn check(&self, name: &ModuleName, entry: &Entry) -> Result<(), Untrusted> {
        self.trust.check_signatures(name, entry.digest, &entry.signatures, &self.modules.revoked)
    }
}

impl Library {
    pub fn new(engine: Engine, config: &MinionConfig, source: Arc<dyn Source>) -> Result<Self> {
        Ok(Self {
            engine,
            blobs: Blobs::open(config.common.folders.cache.join("modules"))?,
            blob_limit_bytes: config.module_cache_bytes,
            source,
            slots: Shared::default(),
            unready: watch::Sender::default(),
        })
    }

    pub async fn load(&self, shelf: &Shelf, name: &ModuleName, entry: &Entry) -> Result<Module> {
        let load = async {
            // Also for code that is loaded already: it was trusted under another set.
            shelf.check(name, entry)?;
            let slot = self.slot(entry.digest);
            let compile = || async {
                anyhow::Ok(self.engine.load(&self.verified(shelf, name, entry).await?).await?)
            };
            let module = slot.loaded.get_or_try_init(compile).await?;
            ensure!(
                module.manifest().name == *name,
                Untrusted::Misnamed(module.manifest().name.clone())
            );
            Ok(module.clone())
        };
        self.reporting(name, entry, load).await
    }

    /// Needs no compiling.
    pub async fn manifest(
        &self,
        shelf: &Shelf,
        name: &ModuleName,
        entry: &Entry,
    ) -> Result<Manifest> {
        let before = self.unready.borrow().get(name).cloned();
        let verified = self.verified(shelf, name, entry).await;
        self.report(name, before);
        Ok(verified.with_context(|| refused(name, entry))?.manifest().clone())
    }

    /// Lets go of what the set no longer names, and notes what it lacks.
    pub fn adopt(&self, shelf: &Shelf) {
        let named: HashSet<_> = shelf.modules.entries.values().map(|entry| entry.digest).collect();
        self.slots.lock().retain(|digest, _| named.contains(digest));
        let state = |(name, entry): (&ModuleName, &Entry)| match shelf.check(name, entry) {
            Err(reason) => Some((name.clone(), Readiness::Refused(reason.to_string()))),
            Ok(()) => (!self.engine.is_compiled(entry.digest))
                .then(|| (name.clone(), Readiness::NotFetched)),
        };
        self.unready.send_replace(shelf.modules.entries.iter().filter_map(state).collect());
        if let Err(error) = self.blobs.trim(self.blob_limit_bytes, |digest| named.contains(&digest))
        {
            tracing::warn!("Cannot trim the module cache: {error}");
        }
    }

    /// Fetches and compiles every module, smallest first. Returns the first failure.
    pub async fn prepare_all(&self, shelf: &Shelf, urgency: Urgency) -> Result<()> {
        let mut entries: Vec<_> = shelf.modules.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.size);
        let mut outcome = Ok(());
        for (name, entry) in entries {
            if !self.engine.is_compiled(entry.digest) {
                let prepare = async {
                    Ok(self
                        .engine
                        .compile(&self.verified(shelf, name, entry).await?, urgency)
                        .await?)
                };
                outcome = outcome.and(self.reporting(name, entry, prepare).await);
            } else if shelf.check(name, entry).is_ok() {
                self.report(name, None);
            }
        }
        outcome
    }

    /// The modules that are not ready, and why.
    pub fn unready(&self) -> watch::Receiver<BTreeMap<ModuleName, Readiness>> {
        self.unready.subscribe()
    }

    async fn verified(
        &self,
        shelf: &Shelf,
        name: &ModuleName,
        entry: &Entry,
    ) -> Result<VerifiedModule> {
        shelf.check(name, entry)?;
        let slot = self.slot(entry.digest);
        let _fetching = slot.fetching.lock().await;
        let (blobs, digest) = (self.blobs.clone(), entry.digest);
        let cached = unblock(move || anyhow::Ok(blobs.get(digest))).await?;
        let is_new = cached.is_none();
        let bytes = match cached {
            Some(bytes) => bytes,
            None => self.fetch(name, entry).await?,
        };
        self.report(name, Some(Readiness::Compiling));
        let (blobs, shelf, name, signatures) =
            (self.blobs.clone(), shelf.clone(), name.clone(), entry.signatures.clone());
        unblock(move || {
            let module =
                shelf.trust.verify(&name, digest, &signatures, &shelf.modules.revoked, bytes)?;
            if is_new {
                blobs.put(module.bytes())?;
            }
            anyhow::Ok(module)
        })
        .await
    }

    async fn fetch(&self, name: &ModuleName, entry: &Entry) -> Result<Vec<u8>> {
        ensure!(entry.size <= MAX_MODULE_BYTES as u64, InvalidComponent::TooLarge);
        let digest = entry.digest;
        let mut chunks = pin!(
            self.source.chunks(entry.size, move |offset| Request::ModuleChunk { digest, offset })
        );
        let mut bytes = Vec::with_capacity(entry.size as usize);
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend(chunk);
            let percent = (bytes.len() as u64 * 100 / entry.size).min(100) as u8;
            self.report(name, Some(Readiness::Fetching { percent }));
        }
        Ok(bytes)
    }

    async fn reporting<T>(
        &self,
        name: &ModuleName,
        entry: &Entry,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = work.await;
        let reason = result
            .as_ref()
            .err()
            .map(|error| format!("{error:#}").chars().take(MAX_REASON_CHARS).collect());
        self.report(name, reason.map(Readiness::Refused));
        result.with_context(|| refused(name, entry))
    }

    fn report(&self, name: &ModuleName, state: Option<Readiness>) {
        self.unready.send_if_modified(|unready| match state {
            Some(state) => unready.insert(name.clone(), state.clone()) != Some(state),
            None => unready.remove(name).is_some(),
        });
    }

    fn slot(&self, digest: Digest) -> Arc<Slot> {
        self.slots.lock().entry(digest).or_default().clone()
    }
}

fn refused(name: &ModuleName, entry: &Entry) -> String {
    format!("the module {name}@{} was refused", entry.version)
}
