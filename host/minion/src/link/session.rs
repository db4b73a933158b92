//! One session on the request port: the handshake, admission, heartbeats and requests.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brine_model::{BootTime, MinionId};
use brine_protocol::Handover;
use brine_protocol::link::{
    Admission, FromMinion, Hello, MAX_OPEN_REQUESTS, MISSED_HEARTBEATS, Ready, Role, ToMinion,
    Welcome,
};
use brine_wire::client::Dealer;
use brine_wire::{Channel, Identity, PublicKey};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until, timeout};

use super::salt_keys::SaltKeys;
use super::{Outbox, Publications, Route};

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
        route: &Route,
        identity: &Identity,
        role: Role,
    ) -> Result<Self> {
        Self::open_or_leave(id, route, identity, role, || role != Role::Caller).await
    }

    /// `may_wait` is asked if the key turns out to be unaccepted.
    pub async fn open_or_leave(
        id: &MinionId,
        route: &Route,
        identity: &Identity,
        role: Role,
        mut may_wait: impl FnMut() -> bool,
    ) -> Result<Self> {
        let salt =
            route.salt_pki.as_deref().map(SaltKeys::load).transpose()?.flatten().map(Box::new);
        let handover =
            salt.as_ref().map(|salt| salt.sign(&Handover::Minion(id, identity.public())));
        let (dealer, address) = route.dial().await?;
        let hello = Hello {
            version: brine_protocol::VERSION,
            id: id.clone(),
            role,
            release: brine_protocol::RELEASE.to_owned(),
            handover: handover.transpose()?.map(Into::into),
        };
        let mut vetted = None;
        let vet =
            |key| route.vet(key, salt.as_deref()).map(|is_known| vetted = Some((key, is_known)));
        let handshake = timeout(CONNECT_TIME, brine_wire::connect(dealer, identity, vet, &hello));
        let mut channel = handshake.await.context("it does not answer as a Brine master")??;
        let (master_key, is_known) = vetted.context("it showed no key")?;
        if let Some(salt) = salt.filter(|_| !is_known) {
            let signature =
                match timeout(CONNECT_TIME, channel.receive()).await.context("it went silent")?? {
                    Some(Admission::Handover(signature)) => signature.into_vec(),
                    _ => Vec::new(),
                };
            route.vet_heir(master_key, &salt, &signature)?;
        }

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
                    ensure!(may_wait(), waiting);
                    if patience.replace(interval(heartbeat) * MISSED_HEARTBEATS).is_none() {
                        tracing::warn!("Waiting: {waiting}");
                    }
                }
                Some(Admission::Handover(_)) | None => {}
            }
        }
    }

    pub async fn subscribe(&mut self, route: &Route) -> Result<Publications> {
        Publications::subscribe(self.publish_address(route), &self.welcome).await
    }

    /// For a caller, which cannot subscribe.
    pub async fn reaches_publish_port(self, route: &Route) -> bool {
        let address = self.publish_address(route);
        matches!(timeout(CONNECT_TIME, TcpStream::connect(address)).await, Ok(Ok(_)))
    }

    pub(super) fn publish_address(&self, route: &Route) -> SocketAddr {
        SocketAddr::new(self.address.ip(), route.publish_port.unwrap_or(self.welcome.publish_port))
    }

    pub fn introduce(&mut self, ready: Ready) -> Result<()> {
        Ok(self.channel.send(&FromMinion::Ready(Box::new(ready)))?)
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
                    // Whoever has been told that it failed must not see it happen later.
                    if asker.is_closed() {
                        continue;
                    }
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
