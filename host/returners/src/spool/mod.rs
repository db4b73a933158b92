//! A minion's queue of records for returners: bounded, on disk, and sealed with its own key.

mod folder;
mod index;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use brine_model::private;
use brine_protocol::{Event, Returners};
use brine_value::Map;
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use crate::{Host, Queue, Route, drain};
use folder::Folder;
use index::{Lane, Slot};

/// How often the daemon looks for records that `brine call` has left.
const SCAN_INTERVAL: Duration = Duration::from_mins(1);
const FLUSH_TIME: Duration = Duration::from_secs(5);

pub struct Spool {
    folder: Arc<Folder>,
    pushed: Notify,
}

struct LaneQueue<'a> {
    spool: &'a Spool,
    lane: Lane,
    /// Told of each failure.
    failed: &'a Notify,
}

impl Spool {
    pub fn new(folder: PathBuf, key: [u8; 32], limit_bytes: u64) -> Arc<Self> {
        let folder = Arc::new(Folder::new(folder, key, limit_bytes));
        Arc::new(Self { folder, pushed: Notify::new() })
    }

    /// Returns once the record is on disk for each returner, or the log says that it was dropped.
    pub async fn push(&self, Returners { names, config, kwargs }: &Returners, event: &Event) {
        for name in BTreeSet::from_iter(names) {
            let route = Route { config: config.clone(), kwargs: kwargs.clone(), ..Route::to(name) };
            let event = event.clone();
            let add = self.on_disk(move |folder| {
                folder.add(&route, &event);
                Ok(())
            });
            add.await.unwrap_or_else(|error| tracing::error!("Cannot queue a record: {error}"));
            self.pushed.notify_one();
        }
    }

    /// Delivers records as they come, for ever.
    pub async fn deliver(&self, host: &dyn Host) {
        let unheeded = Notify::new();
        let (mut busy, mut drains) = (BTreeSet::new(), FuturesUnordered::new());
        let (mut scans, mut claim) = (interval(SCAN_INTERVAL), None);
        scans.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                // What is left from before goes first.
                biased;
                _ = scans.tick() => self.scan().await,
                Some(lane) = drains.next() => drop(busy.remove(&lane)),
                () = self.pushed.notified() => {}
            }
            let lanes = self.folder.index.lock().lanes();
            for lane in lanes.into_iter().filter(|lane| busy.insert(lane.clone())) {
                claim = claim.or_else(|| self.claim());
                drains.push(LaneQueue { spool: self, lane, failed: &unheeded }.drain(host));
            }
        }
    }

    /// For a command that is about to end: one attempt at delivery. What fails stays on disk.
    pub async fn flush(&self, host: &dyn Host) {
        // While a daemon delivers the older records, they are left to it.
        let claim = self.claim();
        if claim.is_some() {
            self.scan().await;
        }
        let lanes = self.folder.index.lock().lanes();
        let attempts = lanes.into_iter().map(|lane| async move {
            // Fetching and compiling the returner is no fault of the sink's.
            let _ = Route::to(&lane.returner).find(host).await;
            let failed = Notify::new();
            let queue = LaneQueue { spool: self, lane, failed: &failed };
            tokio::select! {
                _ = timeout(FLUSH_TIME, queue.drain(host)) => {}
                () = failed.notified() => {}
            }
        });
        join_all(attempts).await;
        if !self.folder.index.lock().lanes().is_empty() {
            let folder = self.folder.path.display();
            tracing::warn!("Records wait in {folder}, for the minion or the next call to deliver");
        }
    }

    /// For each returner: how much waits, since when, why, and how much was dropped.
    pub fn backlog(&self) -> Map {
        self.folder.index.lock().backlog()
    }

    /// While it is held, no other process takes up what lies in the folder.
    fn claim(&self) -> Option<File> {
        private::try_lock(&self.folder.path.join("lock")).ok().flatten()
    }

    async fn scan(&self) {
        if let Err(error) = self.on_disk(Folder::scan).await {
            tracing::error!("Cannot read the returners' queue: {error:#}");
        }
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Folder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        tokio::task::spawn_blocking(move || work(&folder)).await?
    }
}

impl LaneQueue<'_> {
    async fn drain(self, host: &dyn Host) -> Lane {
        let lane = self.lane.clone();
        // All the records of a lane have one route.
        let read = move |folder: &Folder| Ok(folder.read(&lane, 0, 1)?.pop().map(|it| it.route));
        match self.spool.on_disk(read).await {
            Ok(Some(route)) => drain(&self, &route, host).await,
            Ok(None) => {}
            Err(error) => {
                tracing::error!("Cannot read the returners' queue: {error:#}");
                self.report(Some(format!("{error:#}")));
                sleep(SCAN_INTERVAL).await;
            }
        }
        self.lane
    }
}

impl Queue for LaneQueue<'_> {
    async fn read(&self, after: u64, limit: usize) -> Result<Vec<(u64, Event)>> {
        let lane = self.lane.clone();
        let batch = self.spool.on_disk(move |folder| folder.read(&lane, after, limit)).await?;
        Ok(batch.into_iter().map(|stored| (stored.number, stored.event)).collect())
    }

    async fn remove(&self, numbers: Vec<u64>) -> Result<()> {
        let lane = self.lane.clone();
        let mut slots = numbers.into_iter().map(move |number| Slot { number, lane: lane.clone() });
        self.spool.on_disk(move |folder| slots.try_for_each(|slot| folder.remove(&slot))).await
    }

    fn report(&self, error: Option<String>) {
        if error.is_some() {
            self.failed.notify_one();
        }
        self.spool.folder.index.lock().report(&self.lane, error);
    }
}
