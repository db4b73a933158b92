//! Everything that the master remembers, in SQLite or PostgreSQL. No SQL leaves this module.
//!
//! Operations take effect in the order of the calls, whether or not they are awaited. One that is
//! awaited is on disk when it returns.

mod audit;
mod backup;
mod changes;
mod database;
mod deliveries;
mod gather;
mod jobs;
mod keys;
mod members;
mod migrate;
mod mine;
mod minions;
mod modules;
mod news;
mod own_jobs;
mod pruning;
mod returns;
mod sessions;
mod syndic;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

pub use audit::{Audit, AuditKind};
pub use backup::{read_catalog, snapshot};
pub use changes::{Change, Changes};
use database::{Blob, Row, Word, params};
pub use database::{Database, Server};
pub use deliveries::{Claim, Delivery, Ending, Route, Stage};
pub use jobs::{NewJob, SealedJob};
pub use keys::KeyUpdate;
pub use members::{Beat, Member, MemberId};
pub use migrate::migrate;
pub use mine::{MineEntry, MineRow};
pub use minions::Facts;
pub use modules::{usable, usable_components};
use news::News;
pub use returns::Queued;
pub use sessions::Holder;
use worker::{Kind, Work};

use crate::events::Bus;
use crate::metrics::Metrics;

#[derive(Clone)]
pub struct Store {
    queue: mpsc::Sender<Work>,
    bus: Arc<Bus>,
    metrics: Arc<Metrics>,
    gathered: Arc<deliveries::Gathered>,
    /// Other masters have it too, and are told of each change.
    is_shared: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the master's database failed: {0}")]
    Database(Arc<str>),
    #[error("the cluster's database is away, so nothing can be stored or looked up for now ({0})")]
    Away(Arc<str>),
    #[error("this may or may not have been stored, so look before you repeat it: {0}")]
    Unconfirmed(Arc<str>),
    #[error("another master has changed that just now; try again")]
    Conflict,
    #[error("the database has format {0}, which only a newer Brine can open")]
    Newer(u32),
    #[error("the master is stopping")]
    Stopped,
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the same may succeed a moment later.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Away(_) | Self::Unconfirmed(_) | Self::Conflict)
    }
}

/// A store operation that is already under way.
pub trait Pending<T>: Future<Output = Result<T>> + Send + 'static {}
impl<T, F: Future<Output = Result<T>> + Send + 'static> Pending<T> for F {}

impl Store {
    pub fn new(database: Database, bus: Arc<Bus>, is_shared: bool) -> Self {
        let (queue, work) = mpsc::channel();
        std::thread::spawn(move || worker::run(&database, &work));
        Self { queue, bus, metrics: Arc::default(), gathered: Arc::default(), is_shared }
    }

    pub fn bus(&self) -> Arc<Bus> {
        self.bus.clone()
    }

    /// They are kept here because outcomes count once they are committed.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Returns once all earlier operations are on disk.
    pub fn flush(&self) -> impl Pending<()> + use<> {
        self.ask(Kind::Write, |_| Ok(()))
    }

    fn run<T, F>(&self, operation: F) -> impl Pending<T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        self.ask(Kind::Write, |database| database.atomically(operation))
    }

    /// Other masters may commit between its statements.
    fn read<T, F>(&self, operation: F) -> impl Pending<T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        self.ask(Kind::Read, operation)
    }

    /// For what may be lost, whole or in part, without harm: it waits briefly to share the next commit.
    fn note<T: 'static>(&self, operation: impl FnOnce(&Database) -> Result<T> + Send + 'static) {
        let _ = self.queue.send(Work::new(Kind::Note, || (operation, report)));
    }

    fn ask<T, F>(&self, kind: Kind, operation: F) -> impl Pending<T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Database) -> Result<T> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        let _ =
            self.queue.send(Work::new(kind, || (operation, |result| drop(sender.send(result)))));
        answer(result)
    }
}

/// A stopped worker drops the sender.
async fn answer<T>(result: oneshot::Receiver<Result<T>>) -> Result<T> {
    result.await.unwrap_or(Err(Error::Stopped))
}

/// An outage is logged once, where it is noticed.
fn report<T>(result: Result<T>) {
    if let Some(error) = result.err().filter(|error| !matches!(error, Error::Away(_))) {
        tracing::error!("{error}");
    }
}
