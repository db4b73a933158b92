//! The two ports: from a stranger's first byte to a minion's session.

mod bulk;
mod clock;
mod orders;
mod publisher;
mod questions;
mod requests;
mod session;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use brine_model::{MinionId, Shared};
use brine_protocol::link::{Admission, Hello, Role};
use brine_protocol::operator::KeyState;
use brine_wire::zmtp::{self, SocketType, Stranger};
use brine_wire::{PublicKey, Topic};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::timeout;

pub use bulk::Turns;
pub use session::Session;

use crate::Master;

/// Connections on one port that have no accepted key behind them yet.
pub const MAX_STRANGERS: usize = 1024;

/// The minion's own, and those of `brine call`.
pub const MAX_SESSIONS_PER_ID: usize = 32;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const MAX_RELEASE_BYTES: usize = 64;

type Connection = zmtp::Connection<TcpStream>;
type Channel = brine_wire::Channel<Connection>;

/// Sessions that wait for their minion on the publish port. A topic is good for one subscriber.
pub type Subscriptions = Shared<HashMap<Topic, oneshot::Sender<Connection>>>;

/// A peer that has proved the accepted key of its id. Only [`admit`] makes one.
struct VerifiedMinion {
    hello: Hello,
    key: PublicKey,
}

impl VerifiedMinion {
    fn id(&self) -> &MinionId {
        &self.hello.id
    }
}

pub async fn serve_requests(master: Arc<Master>, listener: TcpListener) {
    zmtp::serve(listener, MAX_STRANGERS, |stream, stranger| {
        let master = master.clone();
        async move {
            let (channel, minion) = match Box::pin(admit(&master, stream, stranger)).await {
                Ok(admitted) => admitted,
                Err(error) => return tracing::debug!("A connection ended unadmitted: {error}"),
            };
            let id = minion.id().clone();
            let Err(reason) = session::run(master, channel, minion).await;
            tracing::info!("The session of {id} ended: {reason:#}");
        }
    })
    .await;
}

pub async fn serve_subscribers(master: Arc<Master>, listener: TcpListener) {
    zmtp::serve(listener, MAX_STRANGERS, |stream, stranger| {
        let master = master.clone();
        let subscribe = async move {
            let _stranger = stranger;
            let mut connection = Connection::accept(stream, SocketType::Pub).await?;
            let topic = connection.subscription().await?;
            let session = master.subscriptions.lock().remove(&*String::from_utf8_lossy(&topic));
            match session.map(|session| session.send(connection)) {
                Some(Ok(())) => Ok(()),
                _ => bail!("no session waits for that topic"),
            }
        };
        async {
            if let Ok(Err(error)) = timeout(HANDSHAKE_TIME, subscribe).await {
                tracing::debug!("A subscriber was turned away: {error}");
            }
        }
    })
    .await;
}

async fn admit(
    master: &Master,
    stream: TcpStream,
    _stranger: Stranger,
) -> Result<(Channel, VerifiedMinion)> {
    let address = stream.peer_addr()?;
    let handshake = async {
        let connection = Connection::accept(stream, SocketType::Router).await?;
        brine_wire::accept::<_, Hello>(connection, &master.identity).await
    };
    let (mut channel, key, hello) = timeout(HANDSHAKE_TIME, handshake).await??;
    anyhow::ensure!(hello.release.len() <= MAX_RELEASE_BYTES, "its release has no plausible name");
    let id = &hello.id;
    match (hello.role == Role::Syndic, master.config.syndics.is_syndic(id.as_str())) {
        (true, false) => {
            let fix = format!("`order_masters: True` and `syndics: {{{id}: [GLOB, ...]}}`");
            let why = format!("{id} is not enrolled as a syndic; the upper master needs {fix}");
            return Err(refuse(channel, id, &why).await);
        }
        (false, true) => {
            return Err(refuse(channel, id, "a syndic has this id; choose another").await);
        }
        _ => {}
    }

    let mut changes = master.keyring.changes();
    let is_news = master.keyring.state(id, key).is_none();
    let mut state = master.keyring.present(id, key).await?;
    master.announce_auth(id, key, state);
    match state {
        Some(KeyState::Unaccepted) if is_news => {
            tracing::info!("{id} at {address} waits for its key to be accepted")
        }
        Some(KeyState::Denied) if is_news => {
            tracing::warn!("{address} claims to be {id} with another key")
        }
        _ => {}
    }
    // It stays connected while it waits, and so learns of its acceptance at once.
    while state == Some(KeyState::Unaccepted) {
        let heartbeat = master.config.heartbeat_interval;
        channel.send(&Admission::Waiting { heartbeat })?;
        tokio::select! {
            _ = timeout(heartbeat, changes.changed()) => state = master.keyring.state(id, key),
            spoken = channel.receive::<()>() => bail!("it left or spoke while it waited: {:?}", spoken.err()),
        }
        if matches!(state, Some(KeyState::Accepted | KeyState::Rejected)) {
            master.announce_auth(id, key, state);
        }
    }
    let refusal = match state {
        Some(KeyState::Accepted) => {
            channel.transport().allow_frames_of(Channel::MAX_FRAME_BYTES);
            return Ok((channel, VerifiedMinion { hello, key }));
        }
        Some(KeyState::Rejected) => "the master has rejected this minion's key",
        Some(_) => {
            "the master has another key for this id; if that is stale, delete it with `brine key -d`"
        }
        None => "the master has deleted this key, or has too many unaccepted keys to take it",
    };
    Err(refuse(channel, id, refusal).await)
}

async fn refuse(mut channel: Channel, id: &MinionId, why: &str) -> anyhow::Error {
    if channel.send(&Admission::Refused(why.to_owned())).is_ok() {
        let _ = timeout(HANDSHAKE_TIME, channel.transport().flush()).await;
    }
    anyhow::anyhow!("{id}: {why}")
}
