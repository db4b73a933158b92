//! The master: it keeps keys, publishes jobs, and serves pillar, files and modules.
//!
//! It never runs a module.

mod backup;
mod classic;
mod compact;
mod events;
mod fleet;
mod jobs;
mod keyring;
mod link;
mod lock;
mod mine;
mod offline;
mod operator;
mod peers;
mod quota;
mod rate;
mod registry;
mod retention;
mod store;
mod syndic;
mod targeting;

use std::fs::File;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use brine_config::MasterConfig;
use brine_model::{MinionId, private};
use brine_protocol::operator::{Key, KeyAction};
use brine_roots::Roots;
use brine_wire::Identity;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{setsockopt, sockopt};
use tokio::net::{TcpListener, TcpSocket};

pub use backup::restore;
pub use classic::{ClassicDesk, ClassicMinion, ClassicPorts, Dispatch};
pub use events::EventReturn;
pub use link::Connection;
pub use lock::{AlreadyRunning, StateLock};
pub use offline::OfflineRegistry;
pub use peers::Runners;
pub use store::Queued;
pub use syndic::{Uplink, Upper};

use events::{Bus, Senders};
use fleet::Fleet;
use jobs::Jobs;
use keyring::Keyring;
use quota::Quota;
use registry::Registry;
use store::Store;

/// In `state_dir`.
const DATABASE: &str = "master.db";
const MODULES: &str = "modules";

/// A master that holds its ports and its database, and is ready to serve.
pub struct Server {
    master: Arc<Master>,
    requests: TcpListener,
    publications: TcpListener,
    operators: operator::Socket,
    _lock: StateLock,
}

/// The keys of a master that is not running, which cannot start while this lives.
pub struct OfflineKeys {
    keyring: Keyring,
    store: Store,
    _lock: StateLock,
}

struct Master {
    config: MasterConfig,
    identity: Identity,
    store: Store,
    keyring: Keyring,
    fleet: Fleet,
    jobs: Jobs,
    registry: Registry,
    files: Roots,
    subscriptions: link::Subscriptions,
    sessions_per_id: Quota<MinionId>,
    chunk_turns: link::Turns,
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
        let store = open_store(&config, &lock)?;
        let identity = Identity::load_or_create(&config.key_file())?;
        let requests = listen(&config, config.ret_port, "ret_port")?;
        let publications = listen(&config, config.publish_port, "publish_port")?;
        let operators = operator::Socket::bind(&config)?;
        let master = Master {
            keyring: Keyring::load(store.clone(), &config).await?,
            fleet: Fleet::load(store.clone(), &config).await?,
            jobs: Jobs::load(store.clone(), &identity).await?,
            registry: Registry::load(store.clone(), &config, &identity, bundled).await?,
            files: config.common.files(),
            subscriptions: link::Subscriptions::default(),
            sessions_per_id: Quota::new(link::MAX_SESSIONS_PER_ID),
            chunk_turns: link::Turns::new(),
            events: store.bus(),
            senders: Senders::default(),
            peer_calls: Quota::new(peers::MAX_OPEN_CALLS),
            runners: OnceLock::new(),
            classic: OnceLock::new(),
            config,
            identity,
            store,
        };
        raise_descriptor_limit(master.keyring.accepted().len());
        Ok(Self { master: Arc::new(master), requests, publications, operators, _lock: lock })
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
            () = link::serve_requests(master.clone(), self.requests) => {}
            () = link::serve_subscribers(master.clone(), self.publications) => {}
            () = self.operators.serve(master.clone()) => {}
            () = master.jobs.expire() => {}
            () = master.enforce_retention() => {}
            () = master.announce_presence() => {}
            () = master.announce_silence() => {}
            () = stop => {}
        }
        Ok(master.store.flush().await?)
    }
}

impl Master {
    async fn change_keys(&self, action: KeyAction, keys: Vec<Key>, user: &str) -> Result<Vec<Key>> {
        let changed = self.keyring.change(action, keys, user).await?;
        for id in &changed.disowned {
            self.fleet.forget(id);
            self.jobs.disown(id);
            self.senders.forget(id);
        }
        Ok(changed.keys)
    }
}

impl OfflineKeys {
    /// `None` while a master, or another command, has the database.
    pub async fn open(config: &MasterConfig) -> Result<Option<Self>> {
        let Some(lock) = StateLock::try_take(config)? else {
            return Ok(None);
        };
        let store = open_store(config, &lock)?;
        Identity::load_or_create(&config.key_file())?;
        Ok(Some(Self { keyring: Keyring::load(store.clone(), config).await?, store, _lock: lock }))
    }

    pub async fn list(&self) -> Result<Vec<Key>> {
        Ok(self.keyring.list().await?)
    }

    /// Returns the keys that were passed over, since an operator has decided otherwise here.
    pub async fn import(&self, keys: Vec<Key>, user: &str) -> Result<Vec<Key>> {
        Ok(self.keyring.import(keys, user).await?)
    }

    pub async fn change(&self, action: KeyAction, keys: Vec<Key>, user: &str) -> Result<Vec<Key>> {
        let changed = self.keyring.change(action, keys, user).await?;
        // For its events, since the command is about to end.
        self.store.flush().await?;
        Ok(changed.keys)
    }
}

fn open_store(config: &MasterConfig, _lock: &StateLock) -> Result<Store> {
    let path = config.common.folders.state.join(DATABASE);
    // SQLite gives its log the mode of the database.
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&path)
        .map_err(private::naming(&path))?;
    let bus = Arc::new(Bus::new(config.events.clone()));
    Store::open(&path, bus).with_context(|| path.display().to_string())
}

fn listen(config: &MasterConfig, port: u16, option: &str) -> Result<TcpListener> {
    const BACKLOG: u32 = 4096;
    const KEEPALIVE_SECONDS: u32 = 300;
    let address = SocketAddr::new(config.interface, port);
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    // Classic minions send no heartbeats. Accepted connections inherit these.
    socket.set_keepalive(true)?;
    setsockopt(&socket, sockopt::TcpKeepIdle, &KEEPALIVE_SECONDS)?;
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is in use by another program; stop that, or set `{option}`")
        }
        _ => anyhow!("cannot listen on {address} (`interface` and `{option}`): {error}"),
    })
}

fn raise_descriptor_limit(minions: usize) {
    let Ok((_, limit)) = getrlimit(Resource::RLIMIT_NOFILE) else {
        return;
    };
    let needed = 2 * (minions + link::MAX_STRANGERS) as u64;
    if setrlimit(Resource::RLIMIT_NOFILE, limit, limit).is_err() || limit < needed {
        tracing::warn!("Only {limit} files may be open; raise the limit to {needed} or more");
    }
}

/// Runs what may block off the threads that carry sessions.
async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}
