//! From a name in a module set to code that can run: fetch, verify, compile, keep.

mod shelf;

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_config::MinionConfig;
use brine_engine::{Engine, Module, Urgency};
use brine_manifest::{Manifest, ModuleName};
use brine_protocol::link::{Readiness, Request};
use brine_registry::{
    Blobs, Entry, InvalidComponent, MAX_MODULE_BYTES, Modules, Trust, Untrusted, VerifiedModule,
};
use futures::TryStreamExt;

use shelf::Sets;
pub use shelf::Shelf;

use crate::source::Source;
use crate::unblock;

const MAX_REASON_CHARS: usize = 250;

pub struct Library {
    pub engine: Engine,
    blobs: Blobs,
    blob_limit_bytes: u64,
    sets: Sets,
}

impl Library {
    pub fn new(engine: Engine, config: &MinionConfig) -> Result<Self> {
        Ok(Self {
            engine,
            blobs: Blobs::open(config.common.folders.cache.join("modules"))?,
            blob_limit_bytes: config.module_cache_bytes,
            sets: Sets::default(),
        })
    }

    pub fn shelve(&self, modules: Arc<Modules>, trust: Trust, source: Arc<dyn Source>) -> Shelf {
        Shelf { set: self.sets.share(modules, trust), source }
    }

    /// The set that the shelf's source would give out now.
    pub async fn renew(&self, shelf: &Shelf) -> Result<Shelf> {
        let modules = shelf.source.modules().await?;
        Ok(self.shelve(modules, shelf.set.trust.clone(), shelf.source.clone()))
    }

    pub async fn load(&self, shelf: &Shelf, name: &ModuleName, entry: &Entry) -> Result<Module> {
        let load = async {
            // Also for code that is loaded already: it was trusted under another set.
            shelf.check(name, entry)?;
            let slot = shelf.slot(entry);
            let compile = || {
                Box::pin(async {
                    anyhow::Ok(self.engine.load(&self.verified(shelf, name, entry).await?).await?)
                })
            };
            let module = slot.loaded.get_or_try_init(compile).await?;
            ensure!(
                module.manifest().name == *name,
                Untrusted::Misnamed(module.manifest().name.clone())
            );
            Ok(module.clone())
        };
        reporting(shelf, name, entry, load).await
    }

    /// Needs no compiling.
    pub async fn manifest(
        &self,
        shelf: &Shelf,
        name: &ModuleName,
        entry: &Entry,
    ) -> Result<Manifest> {
        if shelf.slot(entry).loaded.initialized() {
            return Ok(self.load(shelf, name, entry).await?.manifest().clone());
        }
        let before = shelf.set.unready.borrow().get(name).cloned();
        let verified = self.verified(shelf, name, entry).await;
        shelf.report(name, before);
        Ok(verified.with_context(|| refused(name, entry))?.manifest().clone())
    }

    /// Notes what the set lacks, and lets go of components that no set names.
    pub fn adopt(&self, shelf: &Shelf) {
        let state = |(name, entry): (&ModuleName, &Entry)| match shelf.check(name, entry) {
            Err(reason) => Some((name.clone(), Readiness::Refused(reason.to_string()))),
            Ok(()) => (!self.engine.is_compiled(entry.digest))
                .then(|| (name.clone(), Readiness::NotFetched)),
        };
        shelf.set.adopted.call_once(|| {
            let unready = shelf.modules().entries.iter().filter_map(state).collect();
            shelf.set.unready.send_replace(unready);
            self.trim();
        });
    }

    fn trim(&self) {
        if let Err(error) = self.blobs.trim(self.blob_limit_bytes, |blob| self.sets.include(blob)) {
            tracing::warn!("Cannot trim the module cache: {error}");
        }
    }

    /// Fetches and compiles every module, smallest first. Returns the first failure.
    pub async fn prepare_all(&self, shelf: &Shelf, urgency: Urgency) -> Result<()> {
        let mut entries: Vec<_> = shelf.modules().entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.size);
        let mut outcome = Ok(());
        for (name, entry) in entries {
            if !self.engine.is_compiled(entry.digest) {
                let prepare = Box::pin(async {
                    let module = self.verified(shelf, name, entry).await?;
                    Ok(self.engine.compile(&module, urgency).await?)
                });
                outcome = outcome.and(reporting(shelf, name, entry, prepare).await);
            } else if shelf.check(name, entry).is_ok() {
                shelf.report(name, None);
            }
        }
        outcome
    }

    /// As [`Self::prepare_all`], ahead of need. Identities that share the set take turns.
    pub async fn prefetch(&self, shelf: &Shelf) -> Result<()> {
        let _turn = shelf.set.prefetching.lock().await;
        if shelf.set.unready.borrow().is_empty() {
            return Ok(());
        }
        Box::pin(self.prepare_all(shelf, Urgency::Background)).await
    }

    async fn verified(
        &self,
        shelf: &Shelf,
        name: &ModuleName,
        entry: &Entry,
    ) -> Result<VerifiedModule> {
        shelf.check(name, entry)?;
        let slot = shelf.slot(entry);
        let _fetching = slot.fetching.lock().await;
        let (blobs, digest) = (self.blobs.clone(), entry.digest);
        let cached = unblock(move || anyhow::Ok(blobs.get(digest))).await?;
        let is_new = cached.is_none();
        let bytes = match cached {
            Some(bytes) => bytes,
            None => {
                // The set before this one may have been in use when this one came.
                self.trim();
                fetch(shelf, name, entry).await?
            }
        };
        shelf.report(name, Some(Readiness::Compiling));
        let (blobs, shelf, name, signatures) =
            (self.blobs.clone(), shelf.clone(), name.clone(), entry.signatures.clone());
        unblock(move || {
            let revoked = &shelf.modules().revoked;
            let module = shelf.set.trust.verify(&name, digest, &signatures, revoked, bytes)?;
            if is_new {
                blobs.put(module.bytes())?;
            }
            anyhow::Ok(module)
        })
        .await
    }
}

async fn fetch(shelf: &Shelf, name: &ModuleName, entry: &Entry) -> Result<Vec<u8>> {
    ensure!(entry.size <= MAX_MODULE_BYTES as u64, InvalidComponent::TooLarge);
    let digest = entry.digest;
    let mut chunks = pin!(
        shelf.source.chunks(entry.size, move |offset| Request::ModuleChunk { digest, offset })
    );
    let mut bytes = Vec::with_capacity(entry.size as usize);
    while let Some(chunk) = chunks.try_next().await? {
        bytes.extend(chunk);
        let percent = (bytes.len() as u64 * 100 / entry.size).min(100) as u8;
        shelf.report(name, Some(Readiness::Fetching { percent }));
    }
    Ok(bytes)
}

async fn reporting<T>(
    shelf: &Shelf,
    name: &ModuleName,
    entry: &Entry,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let result = work.await;
    let reason = result
        .as_ref()
        .err()
        .map(|error| format!("{error:#}").chars().take(MAX_REASON_CHARS).collect());
    shelf.report(name, reason.map(Readiness::Refused));
    result.with_context(|| refused(name, entry))
}

fn refused(name: &ModuleName, entry: &Entry) -> String {
    format!("the module {name}@{} was refused", entry.version)
}
