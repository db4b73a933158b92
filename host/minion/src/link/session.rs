//! One session on the request port: the handshake, admission, heartbeats and requests.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use brine_config::MinionConfig;
use brine_model::{BootTime, JobId, MinionId};
use brine_protocol::Packed;
use brine_protocol::link::{
    Admission, FromMinion, Hello, MAX_OPEN_REQUESTS, MISSED_HEARTBEATS, Ready, Role, ToMinion,
    Welcome,
};
use brine_registry::{Interfaces, SetLabel};
use brine_wire::client::Dealer;
use brine_wire::{Channel, Identity, PublicKey};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until, timeout};

use super::Outbox;
use crate::runtime::Runtime;

pub const CONNECT_TIME: Duration = Duration::from_secs(10);

pub struct Session {
    channel: Channel<Dealer>,
    address: SocketAddr,
    pub master_key: PublicKey,
    pub welcome: Welcome,
}

/// The master's heartbeat interval, within what a timer can take.
pub fn interval(stated: Duration) -> Duration {
    stated.clamp(Duration::from_millis(10), Duration::from_hours(24))
}

impl Session {
    /// A minion waits here for as long as its key is unaccepted; a caller does not.
    pub async fn open(
        id: &MinionId,
        config: &MinionConfig,
        identity: &Identity,
        role: Role,
    ) -> Result<Self> {
        let (dealer, address) = dial(config).await?;
        let hello = Hello {
            version: brine_protocol::VERSION,
            id: id.clone(),
            role,
            release: brine_protocol::RELEASE.to_owned(),
        };
        let mut master_key = None;
        let vet = |key| vet_master(config, *master_key.insert(key));
        let handshake = timeout(CONNECT_TIME, brine_wire::connect(dealer, identity, vet, &hello));
        let mut channel = handshake.await.context("it does not answer as a Brine master")??;
        let master_key = master_key.context("it showed no key")?;

        let mut patience = None;
        loop {
            let admission = timeout(patience.unwrap_or(CONNECT_TIME), channel.receive());
            match admission.await.context("it went silent")?? {
                Some(Admission::Welcome(welcome)) => {
                    return Ok(Self { channel, address, master_key, welcome });
                }
                Some(Admission::Refused(reason)) => {
                    bail!("{}", reason.escape_debug().to_string().replace("\\'", "'"))
                }
                Some(Admission::Waiting { heartbeat }) => {
                    let waiting = format!(
                        "the key of {id} ({}) is not accepted yet; on the master, run `brine key -a {id}`",
                        identity.public().fingerprint()
                    );
                    ensure!(role == Role::Minion, waiting);
                    if patience.replace(interval(heartbeat) * MISSED_HEARTBEATS).is_none() {
                        tracing::warn!("Waiting: {waiting}");
                    }
                }
                None => {}
            }
        }
    }

    pub fn publish_address(&self, config: &MinionConfig) -> SocketAddr {
        SocketAddr::new(self.address.ip(), config.publish_port.unwrap_or(self.welcome.publish_port))
    }

    pub fn introduce(
        &mut self,
        runtime: &Runtime,
        held_set: Option<SetLabel>,
        jobs: Vec<JobId>,
    ) -> Result<()> {
        Ok(self.channel.send(&FromMinion::Ready(Box::new(Ready {
            clock: BootTime::now(),
            grains: Packed::new(&runtime.facts.grains()),
            pillarenv: runtime.config.common.sources.pillarenv.clone(),
            interfaces: Interfaces::of_this_host(),
            held_set,
            jobs,
            resumed: false,
        })))?)
    }

    /// Carries the outbox's requests until the session ends.
    pub async fn converse(&mut self, outbox: &mut Outbox) -> Result<Infallible> {
        let _connected = Connected::new(&outbox.connected);
        let period = interval(self.welcome.heartbeat);
        let mut heartbeats = interval_at(Instant::now() + period, period);
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut heard, mut open, mut number) = (Instant::now(), HashMap::new(), 0);
        // A large introduction could be overtaken, so nothing is sent until it has been read.
        let mut introduced = false;
        loop {
            tokio::select! {
                biased;
                _ = heartbeats.tick() => self.channel.send(&FromMinion::Heartbeat(BootTime::now()))?,
                Some(notice) = outbox.notices.recv(), if introduced => self.channel.send(&notice)?,
                Some((request, asker)) = outbox.requests.recv(), if introduced && open.len() < MAX_OPEN_REQUESTS => {
                    number += 1;
                    open.insert(number, asker);
                    self.channel.send(&FromMinion::Request(number, request))?;
                }
                message = self.channel.receive() => {
                    heard = Instant::now();
                    match message? {
                        Some(ToMinion::Introduced) => introduced = true,
                        Some(ToMinion::Response(number, answer)) => drop(open.remove(&number).map(|asker| asker.send(answer))),
                        Some(ToMinion::Heartbeat) | None => {}
                    }
                }
                () = sleep_until(heard + period * MISSED_HEARTBEATS) => bail!("it missed {MISSED_HEARTBEATS} heartbeats"),
            }
        }
    }
}

/// Says that there is a session, for as long as this lives.
struct Connected<'a>(&'a watch::Sender<bool>);

impl<'a> Connected<'a> {
    fn new(flag: &'a watch::Sender<bool>) -> Self {
        flag.send_replace(true);
        Self(flag)
    }
}

impl Drop for Connected<'_> {
    fn drop(&mut self) {
        self.0.send_replace(false);
    }
}

/// Resolves the name each time, and tries each of its addresses.
async fn dial(config: &MinionConfig) -> Result<(Dealer, SocketAddr)> {
    let addresses =
        tokio::net::lookup_host((config.master.host.as_str(), config.master.port)).await;
    let mut failure = anyhow!("its name has no address");
    for address in
        addresses.context("its name does not resolve (see `master` in the minion's config)")?
    {
        match timeout(CONNECT_TIME, Dealer::connect(address)).await {
            Ok(Ok(dealer)) => return Ok((dealer, address)),
            Ok(Err(error)) => failure = error.into(),
            Err(_) => failure = anyhow!("{address} does not answer"),
        }
    }
    Err(failure)
}

/// `master_finger` decides; without it, the key of the first master that this minion met.
fn vet_master(config: &MinionConfig, key: PublicKey) -> Result<()> {
    let shown = key.fingerprint();
    if let Some(expected) = config.master_finger {
        ensure!(
            shown == expected,
            "its key has the fingerprint {shown}, which is not `master_finger`"
        );
    }
    let file = config.pinned_master_file();
    match PublicKey::load(&file) {
        Ok(pinned) if pinned == key => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(key.save(&file)?),
        _ if config.master_finger.is_some() => Ok(key.save(&file)?),
        Ok(_) => {
            bail!("its key has changed to {shown}; if that is expected, delete {}", file.display())
        }
        Err(error) => Err(error.into()),
    }
}
