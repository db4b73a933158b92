//! The master's end of `event_return`. Whoever holds it runs the returners, since the master cannot.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use brine_protocol::operator::Backlog;
use brine_registry::catalog::Subject;
use brine_registry::{Entry, Interfaces, Modules, Trust, VerifiedModule};

use crate::store::Queued;
use crate::{Master, unblock};

#[derive(Clone)]
pub struct EventReturn(pub(crate) Arc<Master>);

impl EventReturn {
    pub fn returners(&self) -> Vec<String> {
        self.0.config.events.returners.clone()
    }

    /// Runs `work` whenever this master is the one of its cluster to do such things.
    pub async fn while_leading<F: Future<Output = ()>>(&self, work: impl Fn() -> F) {
        self.0.while_leading(work).await;
    }

    /// Resolves once a batch has been queued since the last call.
    pub async fn arrival(&self, returner: &str) {
        let Some(returner) = self.0.events.returners.get(returner) else {
            return std::future::pending().await;
        };
        let (config, mut fresh) = (&self.0.config.events, returner.fresh.subscribe());
        let _ = fresh.wait_for(|count| *count > 0).await;
        let full = async { fresh.wait_for(|count| *count >= config.batch).await.is_ok() };
        let _ = tokio::time::timeout(config.batch_wait.unwrap_or(Duration::MAX), full).await;
        returner.fresh.send_replace(0);
    }

    /// The oldest records with a number above `after`: up to `limit`, and a few megabytes.
    pub async fn read(&self, returner: &str, after: u64, limit: usize) -> Result<Vec<Queued>> {
        Ok(self.0.store.queued(returner.to_owned(), after, limit).await?)
    }

    pub async fn remove(&self, returner: &str, numbers: Vec<u64>) -> Result<()> {
        Ok(self.0.store.dequeue(returner.to_owned(), numbers).await?)
    }

    /// How the latest attempt went, for the backlog.
    pub fn report(&self, returner: &str, error: Option<String>) {
        if let Some(returner) = self.0.events.returners.get(returner) {
            *returner.error.lock() = error;
        }
    }

    /// The release in force, with its grants.
    pub fn entry(&self, name: &str) -> Option<Entry> {
        self.modules().entries.remove(name)
    }

    pub async fn module(&self, name: &str) -> Result<Option<(VerifiedModule, Entry)>> {
        let Modules { mut entries, revoked } = self.modules();
        let Some((name, entry)) = entries.remove_entry(name) else {
            return Ok(None);
        };
        let registry = &self.0.registry;
        let (blobs, trust) = (registry.blobs.clone(), Trust::only(registry.signing_key()));
        unblock(move || {
            let bytes = blobs.get(entry.digest).context("its component is missing or damaged")?;
            let module = trust.verify(&name, entry.digest, &entry.signatures, &revoked, bytes)?;
            Ok(Some((module, entry)))
        })
        .await?
    }

    fn modules(&self) -> Modules {
        let interfaces = Interfaces::of_this_host();
        self.0.registry.edition().catalog.modules_for(&Subject::untargeted("master", &interfaces))
    }
}

impl Master {
    /// Also of a returner that has left `event_return` while records waited for it.
    pub async fn backlogs(&self) -> Result<Vec<Backlog>> {
        let (mut backlogs, returners) = (self.store.backlogs().await?, &self.events.returners);
        backlogs.retain(|backlog| backlog.records > 0 || returners.contains_key(&backlog.returner));
        for name in returners.keys() {
            if !backlogs.iter().any(|backlog| backlog.returner == *name) {
                backlogs.push(Backlog { returner: name.clone(), ..Backlog::default() });
            }
        }
        for backlog in &mut backlogs {
            backlog.error = match returners.get(&backlog.returner) {
                Some(returner) => returner.error.lock().clone(),
                None => Some("it is no longer in `event_return`".to_owned()),
            };
        }
        Ok(backlogs)
    }
}
