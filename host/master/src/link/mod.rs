//! The two ports: from a stranger's first byte to a minion's session.

mod clock;
mod conversation;
mod introduction;
mod orders;
mod publisher;
mod questions;
mod requests;
mod room;
mod session;
mod turns;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use brine_model::{MinionId, Shared};
use brine_protocol::MinionKey;
use brine_protocol::link::{Admission, Hello, Role};
use brine_protocol::operator::KeyState;
use brine_wire::Topic;
use brine_wire::zmtp::{self, SocketType, Stranger};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};

pub use room::Room;
pub use session::Session;
pub use turns::Turns;

use crate::Master;

/// Connections on one port that have no accepted key behind them yet.
pub const MAX_STRANGERS: usize = 1024;

/// The minion's own, and those of `brine call`.
pub const MAX_SESSIONS_PER_ID: usize = 32;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const MAX_RELEASE_BYTES: usize = 64;

/// In a report on a module set, or in a result.
const MAX_MODULES: usize = 1024;

pub type Connection = zmtp::Connection<TcpStream>;
type Channel = brine_wire::Channel<Connection>;

/// Sessions that wait for their minion on the publish port. A topic is good for one subscriber.
pub type Subscriptions = Shared<HashMap<Topic, oneshot::Sender<Connection>>>;

/// A peer that has proved the accepted key of its id. Only [`admit`] makes one.
struct VerifiedMinion {
    hello: Hello,
    key: MinionKey,
}

/// A connection on the request port is of one kind for life.
#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
enum Caller {
    Native(Channel, VerifiedMinion),
    Classic(Connection, SocketAddr),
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
                Ok(Caller::Native(channel, minion)) => (channel, minion),
                Ok(Caller::Classic(connection, address)) => {
                    return master.serve_classic_requests(connection, address).await;
                }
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
        async move {
            if let Err(error) = subscribe(&master, stream, stranger).await {
                tracing::debug!("A subscriber was turned away: {error}");
            }
        }
    })
    .await;
}

async fn subscribe(master: &Master, stream: TcpStream, stranger: Stranger) -> Result<()> {
    let address = stream.peer_addr()?;
    let greet = async {
        let mut connection = Connection::accept(stream, SocketType::Pub).await?;
        anyhow::Ok((connection.subscription().await?, connection))
    };
    let (topic, connection) = timeout(HANDSHAKE_TIME, greet).await??;
    drop(stranger);
    let session = master.subscriptions.lock().remove(&*String::from_utf8_lossy(&topic));
    match (session, master.classic.get()) {
        (Some(session), _) => session.send(connection).ok().context("its session has ended"),
        (None, Some(classic)) => {
            classic.clone().serve_subscriber(connection, address, &topic).await
        }
        (None, None) => bail!("no session waits for that topic"),
    }
}

async fn admit(master: &Master, stream: TcpStream, _stranger: Stranger) -> Result<Caller> {
    let (address, deadline) = (stream.peer_addr()?, Instant::now() + HANDSHAKE_TIME);
    let connection = timeout_at(deadline, Connection::accept(stream, SocketType::Router)).await??;
    if connection.is_req() {
        return Ok(Caller::Classic(connection, address));
    }
    let handshake = brine_wire::accept::<_, Hello>(connection, &master.identity);
    let (mut channel, key, mut hello) = timeout_at(deadline, handshake).await??;
    let handover = hello.handover.take();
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

    if let Some((classic, signature)) = master.classic.get().zip(handover) {
        channel.send(&Admission::Handover(classic.handover().into()))?;
        if let Err(why) = master.convert(&hello, key, &signature).await {
            return Err(refuse(channel, id, &why.to_string()).await);
        }
    }

    let (mut changes, key) = (master.keyring.changes(), MinionKey::Native(key));
    let mut state = master.present_key(id, &key, address).await?;
    // It stays connected while it waits, and so learns of its acceptance at once.
    while state == Some(KeyState::Unaccepted) {
        let heartbeat = master.config.heartbeat_interval;
        channel.send(&Admission::Waiting { heartbeat })?;
        tokio::select! {
            _ = timeout(heartbeat, changes.changed()) => state = master.keyring.state(id, &key),
            spoken = channel.receive::<()>() => bail!("it left or spoke while it waited: {:?}", spoken.err()),
        }
        if matches!(state, Some(KeyState::Accepted | KeyState::Rejected)) {
            master.announce_auth(id, &key, state);
        }
    }
    let refusal = match state {
        Some(KeyState::Accepted) => {
            channel.transport().allow_frames_of(Channel::MAX_FRAME_BYTES);
            return Ok(Caller::Native(channel, VerifiedMinion { hello, key }));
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
