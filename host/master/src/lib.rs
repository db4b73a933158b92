//! The master: it keeps keys, publishes jobs, and serves pillar, files and modules.
//!
//! It never runs a module.

mod backup;
mod classic;
mod cluster;
mod compact;
mod events;
mod fleet;
mod jobs;
mod keyring;
mod link;
mod lock;
mod metrics;
mod mine;
mod offline;
mod operator;
mod peers;
mod ports;
mod quota;
mod rate;
mod registry;
mod reload;
mod retention;
mod storage;
mod store;
mod syndic;
mod targeting;
#[cfg(test)]
mod testing;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use brine_config::MasterConfig;
use brine_model::{MinionId, Shared};
use brine_protocol::operator::{Key, KeyAction};
use brine_wire::Identity;

pub use backup::restore;
pub use classic::{ClassicDesk, ClassicMinion, ClassicPorts, Dispatch};
pub use events::EventReturn;
pub use link::Connection;
pub use lock::{AlreadyRunning, StateLock};
pub use offline::{OfflineKeys, OfflineRegistry};
pub use peers::Runners;
pub use ports::{Ports, descriptors_needed};
pub use reload::Reloader;
pub use storage::{migrate, reach_database};
pub use store::Queued;
pub use syndic::{Uplink, Upper};

use cluster::Cluster;
use events::{Bus, Senders};
use fleet::Fleet;
use jobs::Jobs;
use keyring::Keyring;
use quota::Quota;
use registry::Registry;
use reload::Rules;
use storage::Storage;
use store::Store;

/// In `state_dir`.
const DATABASE: &str = "master.db";
const MODULES: &str = "modules";

/// How long a master that starts waits for its cluster's database.
const START_PATIENCE: Duration = Duration::from_secs(60);

/// A master that holds its ports and its database, and is ready to serve.
pub struct Server {
    master: Arc<Master>,
    ports: Ports,
    operators: operator::Socket,
    _lock: StateLock,
}

struct Master {
    /// As it was at the start.
    config: Arc<MasterConfig>,
    rules: Shared<Arc<Rules>>,
    cluster: Option<Cluster>,
    identity: Identity,
    store: Store,
    keyring: Keyring,
    fleet: Fleet,
    jobs: Jobs,
    registry: Registry,
    subscriptions: link::Subscriptions,
    sessions_per_id: Quota<MinionId>,
    turns: link::Turns,
    result_room: link::Room,
    events: Arc<Bus>,
    senders: Senders,
    peer_calls: Quota<MinionId>,
    runners: OnceLock<Runners>,
    classic: OnceLock<Arc<dyn ClassicPorts>>,
}

impl Server {
    /// `bundled` are the components that ship with this build.
    pub async fn start(config: MasterConfig, lock: StateLock, bundled: &[&[u8]]) -> Result<Self> {
        config.common.check_supported()?;
        config.common.warn_of_unknown_options();
        let (config, began) = (Arc::new(config), Instant::now());
        let master = loop {
            let error = match Master::load(config.clone(), &lock, bundled).await {
                Ok(master) => break master,
                Err(error) => error,
            };
            let may_pass = error.downcast_ref().is_some_and(store::Error::may_pass);
            anyhow::ensure!(may_pass && began.elapsed() < START_PATIENCE, error);
            tokio::time::sleep(Duration::from_millis(500)).await;
        };
        let ports = Ports::listen(&config)?;
        let operators = operator::Socket::bind(&config)?;
        ports::raise_descriptor_limit(master.keyring.accepted().len());
        Ok(Self { master: Arc::new(master), ports, operators, _lock: lock })
    }

    pub fn reloader(&self) -> Reloader {
        Reloader { master: self.master.clone(), latest: self.master.config.clone() }
    }

    /// Lets minions call runners, as far as `peer_run` allows.
    #[must_use]
    pub fn with_runners(self, runners: Runners) -> Self {
        self.master.runners.get_or_init(|| runners);
        self
    }

    pub fn classic_desk(&self) -> ClassicDesk {
        ClassicDesk(self.master.clone())
    }

    pub fn event_return(&self) -> EventReturn {
        EventReturn(self.master.clone())
    }

    pub fn uplink(&self, upper: Arc<dyn Upper>) -> Uplink {
        Uplink { master: self.master.clone(), upper }
    }

    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        let master = &self.master;
        let config = &master.config;
        tracing::info!(
            "Listening on {}, ports {} and {}",
            config.interface,
            config.publish_port,
            config.ret_port
        );
        tokio::select! {
            () = link::serve_requests(master.clone(), self.ports.requests) => {}
            () = link::serve_subscribers(master.clone(), self.ports.publications) => {}
            () = metrics::serve(master.clone(), self.ports.metrics) => {}
            () = self.operators.serve(master.clone()) => {}
            () = master.jobs.expire() => {}
            () = master.take_part_in_cluster() => {}
            () = master.while_leading(|| master.enforce_retention()) => {}
            () = master.while_leading(|| master.announce_presence()) => {}
            () = master.while_leading(|| master.announce_silence()) => {}
            () = stop => {}
        }
        match &master.cluster {
            // If its database is away, the others find out by themselves.
            Some(cluster) => drop(master.store.resign(cluster.me.id).await),
            None => master.store.flush().await?,
        }
        Ok(())
    }
}

impl Master {
    async fn load(config: Arc<MasterConfig>, lock: &StateLock, bundled: &[&[u8]]) -> Result<Self> {
        let Storage { store, identity, server } = Storage::open(&config, lock).await?;
        let cluster = match server {
            Some(server) => Some(Cluster::join(server, &store, &config).await?),
            None => None,
        };
        let master = Self {
            keyring: Keyring::load(store.clone(), &config).await?,
            fleet: Fleet::load(store.clone(), &config).await?,
            jobs: Jobs::load(store.clone(), &identity).await?,
            registry: Registry::load(store.clone(), &config, &identity, bundled).await?,
            rules: Shared::new(Rules::of(&config)),
            subscriptions: link::Subscriptions::default(),
            sessions_per_id: Quota::new(link::MAX_SESSIONS_PER_ID),
            turns: link::Turns::new(),
            result_room: link::Room::new(),
            events: store.bus(),
            senders: Senders::default(),
            peer_calls: Quota::new(peers::MAX_OPEN_CALLS),
            runners: OnceLock::new(),
            classic: OnceLock::new(),
            config,
            cluster,
            identity,
            store,
        };
        if let Some(cluster) = &master.cluster {
            cluster.read_sessions(&master).await?;
            cluster.beat(&master).await?;
        }
        Ok(master)
    }

    fn disown(&self, id: &MinionId) {
        self.fleet.forget(id);
        self.jobs.disown(id);
        self.senders.forget(id);
    }

    async fn change_keys(&self, action: KeyAction, keys: Vec<Key>, user: &str) -> Result<Vec<Key>> {
        let changed = self.keyring.change(action, keys, user).await?;
        match &self.cluster {
            Some(_) => drop(self.catch_up().await),
            None => changed.disowned.iter().for_each(|id| self.disown(id)),
        }
        Ok(changed.keys)
    }
}

/// Runs what may block off the threads that carry sessions.
async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}
