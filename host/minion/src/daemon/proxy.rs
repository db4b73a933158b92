//! The proxy: an identity for each device that it was given, or that a given one's pillar lists.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use brine_config::{MAX_DEVICES, MinionConfig, device_ids};
use brine_model::MinionId;
use futures::StreamExt;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{self, JoinSet};
use tokio::time::sleep;

use super::agent::{Agent, Station};
use crate::device::Attachment;
use crate::grains::Grains;
use crate::platform::Platform;
use crate::runtime::{Runtime, Subject};

/// For a listed device that could not start, such as one that another proxy still holds.
const START_AGAIN_AFTER: Duration = Duration::from_secs(10);

/// For jobs, their devices and the caches.
const SPARE_DESCRIPTORS: u64 = 256;

type Ids = BTreeSet<MinionId>;

pub struct Proxy {
    station: Arc<Station>,
    descriptors: u64,
    /// By the command line or the config.
    given: watch::Receiver<Ids>,
    /// By the pillar of the given ones.
    listed: BTreeMap<MinionId, Ids>,
    /// `None` while it stops.
    serving: HashMap<MinionId, Option<oneshot::Sender<()>>>,
    tasks: JoinSet<()>,
    names: HashMap<task::Id, MinionId>,
    lists: (mpsc::Sender<Listing>, mpsc::Receiver<Listing>),
}

/// A device, and those that its pillar lists.
type Listing = (MinionId, Ids);

impl Proxy {
    /// Fails unless every device has started. It follows later changes to `given`.
    pub async fn start(config: MinionConfig, given: watch::Receiver<Ids>) -> Result<Self> {
        let (_, descriptors) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, descriptors, descriptors)?;
        let mut proxy = Self {
            station: Arc::new(Station::new(Platform::new(config)?)),
            descriptors,
            given,
            listed: BTreeMap::new(),
            serving: HashMap::new(),
            tasks: JoinSet::new(),
            names: HashMap::new(),
            lists: mpsc::channel(1),
        };
        proxy.check_room(proxy.given.borrow().len())?;
        proxy.reconcile().await?;
        Ok(proxy)
    }

    pub async fn serve_until(mut self, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop);
        let mut complaint = None;
        loop {
            tokio::select! {
                () = &mut stop => break,
                Ok(()) = self.given.changed() => {}
                Some((id, ids)) = self.lists.1.recv() => drop(self.listed.insert(id, ids)),
                Some(ended) = self.tasks.join_next_with_id() => {
                    self.note_end(ended);
                    while let Some(ended) = self.tasks.try_join_next_with_id() {
                        self.note_end(ended);
                    }
                }
                () = sleep(START_AGAIN_AFTER), if complaint.is_some() => {}
            }
            let failure = tokio::select! {
                () = &mut stop => break,
                reconciled = self.reconcile() => reconciled.err().map(|error| format!("{error:#}")),
            };
            if let Some(news) = failure.as_ref().filter(|_| failure != complaint) {
                tracing::error!("{news}");
            }
            complaint = failure;
        }
        self.serving.clear();
        while self.tasks.join_next().await.is_some() {}
    }

    /// Stops the devices that are no longer wanted, and starts the new ones. Returns a failure.
    async fn reconcile(&mut self) -> Result<()> {
        let mut wanted = self.given.borrow_and_update().clone();
        self.listed.retain(|id, _| wanted.contains(id));
        wanted.extend(self.listed.values().flatten().cloned());
        for (id, stop) in &mut self.serving {
            if !wanted.contains(id) && stop.take().is_some() {
                tracing::info!("No longer serving {id}");
            }
        }
        let mut outcome = self.check_room(wanted.len());
        let new = wanted.into_iter().filter(|id| !self.serving.contains_key(id));
        let new: Vec<_> = new.take(self.room().saturating_sub(self.serving.len())).collect();
        let mut started = self.station.clone().start_all(new, start_device);
        while let Some(agent) = started.next().await {
            outcome = outcome.and(agent.map(|agent| self.serve(agent)));
        }
        outcome
    }

    fn serve(&mut self, agent: Agent) {
        let (runtime, lists) = (agent.runtime().clone(), self.lists.0.clone());
        let (id, (stop, stopped)) = (runtime.id.clone(), oneshot::channel());
        let task = self.tasks.spawn(async move {
            tokio::select! {
                () = Box::pin(agent.serve_until(async { _ = stopped.await })) => {}
                never = follow_list(&runtime, lists) => match never {},
            }
        });
        self.names.insert(task.id(), id.clone());
        self.serving.insert(id, Some(stop));
    }

    fn note_end(&mut self, ended: Result<(task::Id, ()), task::JoinError>) {
        let task = ended.map_or_else(|error| error.id(), |(task, ())| task);
        self.names.remove(&task).map(|id| self.serving.remove(&id));
    }

    fn room(&self) -> usize {
        let room = self.descriptors.saturating_sub(SPARE_DESCRIPTORS)
            / descriptors_per_device(&self.station.platform.config);
        room.min(MAX_DEVICES as u64) as usize
    }

    fn check_room(&self, devices: usize) -> Result<()> {
        ensure!(devices <= MAX_DEVICES, "one proxy serves {MAX_DEVICES} devices at most");
        ensure!(
            devices <= self.room(),
            "only {} files may be open, which is enough for {} of the {devices} devices; raise the \
             limit (`ulimit -n`, or `LimitNOFILE`) to {}",
            self.descriptors,
            self.room(),
            descriptors_needed(&self.station.platform.config, devices)
        );
        Ok(())
    }
}

/// By a proxy with so many devices.
pub fn descriptors_needed(config: &MinionConfig, devices: usize) -> u64 {
    devices as u64 * descriptors_per_device(config) + SPARE_DESCRIPTORS
}

/// Its lock, two for an SSH session with the device, and two connections to each master.
fn descriptors_per_device(config: &MinionConfig) -> u64 {
    3 + 2 * config.masters.entries().len() as u64
}

fn start_device(station: &Station, id: &MinionId) -> Result<Agent> {
    let config = &station.platform.config;
    let state = config.device_state(id);
    let subject = Subject {
        id: id.clone(),
        grains: Grains::of_proxied_device(id, config, &state)?,
        device: Some(Attachment::new(true)),
        state: Some(state.clone()),
    };
    Agent::start(station, subject, &config.device_key_file(id), &state)
}

/// Tells of each change to `proxy:ids` in the pillar. A pillar that fails changes nothing.
async fn follow_list(runtime: &Runtime, lists: mpsc::Sender<Listing>) -> Infallible {
    let (mut news, mut told) = (runtime.news.subscribe(), Ids::new());
    loop {
        let pillar = runtime.leader().and_then(|leader| leader.held_pillar());
        match pillar.map(|pillar| pillar.get("proxy").map_or(Ok(Ids::new()), device_ids)) {
            Some(Ok(ids)) if ids != told => {
                told.clone_from(&ids);
                let _ = lists.send((runtime.id.clone(), ids)).await;
            }
            Some(Err(problem)) => {
                tracing::error!("In the pillar of {}, proxy: {problem}", runtime.id)
            }
            _ => {}
        }
        let _ = news.changed().await;
    }
}
