//! What one identity holds from one master, or from this machine in a master's place.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow};
use brine_model::Shared;
use brine_protocol::link::{Request, Response};
use brine_value::Value;
use tokio::sync::{Mutex, Notify, watch};

use crate::library::Shelf;
use crate::mine::Backlog;
use crate::source::{Source, SourceError};

pub struct Upstream {
    pub source: Arc<dyn Source>,
    /// The latest module set.
    pub shelves: watch::Sender<Option<Shelf>>,
    pub mine: Backlog,
    /// The master's copy of the grains, or this copy of the pillar, is out of date.
    pub outdated: Notify,
    pub reporting: Mutex<()>,
    /// In memory only. `None` until it is needed, and after it has failed to compile.
    pillar: Shared<Option<Arc<Value>>>,
    last_good_pillar: Shared<Option<Arc<Value>>>,
    fetching_pillar: Mutex<()>,
    attached: AtomicBool,
}

/// Says that there is a session which takes jobs, for as long as this lives.
pub struct Attached<'a>(&'a Upstream);

impl Upstream {
    pub fn new(source: Arc<dyn Source>) -> Arc<Self> {
        Arc::new(Self {
            source,
            shelves: watch::Sender::default(),
            mine: Backlog::default(),
            outdated: Notify::new(),
            reporting: Mutex::default(),
            pillar: Shared::default(),
            last_good_pillar: Shared::default(),
            fetching_pillar: Mutex::default(),
            attached: AtomicBool::default(),
        })
    }

    pub fn shelf(&self) -> Option<Shelf> {
        self.shelves.borrow().clone()
    }

    pub fn attach(&self) -> Attached<'_> {
        self.attached.store(true, Ordering::Relaxed);
        Attached(self)
    }

    pub fn is_attached(&self) -> bool {
        self.attached.load(Ordering::Relaxed)
    }

    pub fn held_pillar(&self) -> Option<Arc<Value>> {
        self.pillar.lock().clone()
    }

    /// For work that should go on while the pillar does not compile.
    pub fn last_good_pillar(&self) -> Option<Arc<Value>> {
        self.last_good_pillar.lock().clone()
    }

    /// The next reader fetches it.
    pub fn forget_pillar(&self) {
        *self.pillar.lock() = None;
    }

    /// Waits for one that is on its way. Also says whether it was fetched for this call.
    pub async fn pillar(&self, afresh: bool) -> Result<(Arc<Value>, bool)> {
        let _fetching = self.fetching_pillar.lock().await;
        if let Some(held) = self.held_pillar().filter(|_| !afresh) {
            return Ok((held, false));
        }
        match self.source.ask(Request::Pillar).await {
            Ok(Response::Pillar(pillar)) => {
                let pillar = Arc::new(pillar.unpack()?);
                *self.pillar.lock() = Some(pillar.clone());
                *self.last_good_pillar.lock() = Some(pillar.clone());
                Ok((pillar, true))
            }
            Ok(_) => Err(SourceError::Unexpected.into()),
            Err(SourceError::Refused(reason)) => {
                self.forget_pillar();
                Err(anyhow!("the pillar failed: {reason}"))
            }
            Err(other) => Err(other.into()),
        }
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        self.0.attached.store(false, Ordering::Relaxed);
    }
}
