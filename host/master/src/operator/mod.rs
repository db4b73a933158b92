//! The local socket. Who is calling comes from the kernel, never from a message.

mod events;
mod jobs;
mod peer;
mod requests;

use std::fs::{self, Permissions};
use std::marker::PhantomData;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use brine_config::{Acl, MasterConfig};
use brine_protocol::MAX_JOB_BYTES;
use brine_protocol::operator::{Operation, Peer, Refusal, RefusalKind, Reply};
use brine_value::{from_msgpack, to_msgpack};
use brine_wire::zmtp::{Connection, SocketType};
use brine_wire::{MAX_MESSAGE_BYTES, SocketPath, Transport};
use nix::unistd::{Uid, User, geteuid};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::metrics::Refused;
use crate::quota::{Quota, Share};
use crate::store::Audit;
use crate::{Master, unblock};

/// Connections at once from each user other than root and the master's own.
const MAX_GUEST_CONNECTIONS: usize = 256;

/// How long a client may take over its greeting, and a guest over each request.
const PATIENCE: Duration = Duration::from_secs(10);

const WRITE_BYTES: usize = 32 << 10;

pub struct Socket {
    listener: UnixListener,
    path: PathBuf,
}

/// Counts the connections of each guest.
struct Door(Quota<Uid>);

struct Visitor {
    uid: Uid,
    is_owner: bool,
    /// An owner needs none.
    _place: Option<Share<Uid>>,
}

struct VerifiedOperator {
    name: String,
    /// Root, or the user that the master runs as. Others have what `publisher_acl` gives them.
    is_owner: bool,
    /// The minion for which an owner's connection runs a runner.
    peer: Option<Peer>,
}

/// Sends the items that answer one operation.
struct Answer<'a, O> {
    connection: &'a mut Connection<UnixStream>,
    operation: PhantomData<O>,
}

impl Socket {
    /// The caller holds the master's lock, so a socket that is in the way is a dead one.
    pub fn bind(config: &MasterConfig) -> Result<Self> {
        let (folder, path) = (&config.common.folders.sockets, config.operator_socket());
        let bind = || {
            // The socket's own mode is what keeps others out.
            brine_model::private::create_visible_dir(folder)?;
            let _ = fs::remove_file(&path);
            let short = SocketPath::new(&path)?;
            let listener = UnixListener::bind(&short)?;
            admit_users(&path, &config.publisher_acl)?;
            std::io::Result::Ok(listener)
        };
        let listener = bind().with_context(|| format!("cannot listen on {}", path.display()))?;
        Ok(Self { listener, path })
    }

    pub async fn serve(&self, master: Arc<Master>) {
        let door = Door::new();
        let mut connections = JoinSet::new();
        loop {
            let accepted = self
                .listener
                .accept()
                .await
                .and_then(|(stream, _)| Ok((stream.peer_cred()?, stream)));
            let Ok((peer, stream)) =
                accepted.inspect_err(|error| tracing::error!("Cannot accept an operator: {error}"))
            else {
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let Some(visitor) = door.admit(Uid::from_raw(peer.uid())) else {
                continue;
            };
            while connections.try_join_next().is_some() {}
            let master = master.clone();
            connections.spawn(async move {
                if let Err(error) = converse(&master, stream, visitor).await {
                    tracing::trace!("An operator's connection ended: {error}");
                }
            });
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Other users can open the socket only if some of them may use it.
pub fn admit_users(socket: &Path, publisher_acl: &Acl) -> std::io::Result<()> {
    let mode = if publisher_acl.is_empty() { 0o600 } else { 0o666 };
    fs::set_permissions(socket, Permissions::from_mode(mode))
}

impl Door {
    fn new() -> Self {
        Self(Quota::new(MAX_GUEST_CONNECTIONS))
    }

    fn admit(&self, uid: Uid) -> Option<Visitor> {
        let is_owner = uid.is_root() || uid == geteuid();
        let place = if is_owner { None } else { Some(self.0.take(uid)?) };
        Some(Visitor { uid, is_owner, _place: place })
    }
}

async fn converse(master: &Arc<Master>, stream: UnixStream, visitor: Visitor) -> Result<()> {
    let Visitor { uid, is_owner, .. } = visitor;
    let mut connection =
        timeout(PATIENCE, Connection::accept(stream, SocketType::Router)).await??;
    connection.allow_frames_of(if is_owner { MAX_MESSAGE_BYTES } else { MAX_JOB_BYTES });
    let user = unblock(move || User::from_uid(uid).ok().flatten()).await?;
    let name = user.map_or_else(|| uid.to_string(), |user| user.name);
    let mut operator = VerifiedOperator { name, is_owner, peer: None };
    loop {
        let frame = timeout(if is_owner { Duration::MAX } else { PATIENCE }, connection.receive())
            .await??;
        let done = match from_msgpack(&frame) {
            Ok(request) => requests::handle(master, &mut operator, request, &mut connection).await,
            Err(_) => Err(anyhow::anyhow!(
                "the master cannot read this request; is it older than this command?"
            )),
        };
        drop(frame);
        let reply: Reply<()> = match done {
            Ok(()) => Reply::End,
            Err(error) => Reply::Refused(
                error.downcast().unwrap_or_else(|other| Refusal::other(format!("{other:#}"))),
            ),
        };
        connection.send(to_msgpack(&reply)?)?;
    }
}

impl VerifiedOperator {
    /// Records the refusal, and returns it.
    async fn refuse(&self, master: &Master, what: String) -> anyhow::Error {
        master.store.metrics().count_refusal(Refused::Permission);
        let hint = match self.peer {
            Some(_) => "no `peer_run` allows that",
            None => "see `publisher_acl` in the master's config",
        };
        let message = format!("{} may not {what}; {hint}", self.name);
        if let Err(error) = master.store.audit(Audit::refusal(&self.name, &what)).await {
            tracing::error!("A refusal was not recorded ({message}): {error}");
        }
        Refusal::new(RefusalKind::NotPermitted, message).into()
    }
}

impl<'a, O: Operation> Answer<'a, O> {
    fn to(_: &O, connection: &'a mut Connection<UnixStream>) -> Self {
        Self { connection, operation: PhantomData }
    }

    /// Items share a write, which comes when there are enough, or nothing else is left to do: in
    /// [`Self::abandoned`], or before the next request. A stalled client holds little memory.
    async fn send(&mut self, item: O::Item) -> Result<()> {
        self.connection.send(to_msgpack(&Reply::Item(item))?)?;
        if self.connection.unsent_bytes() > WRITE_BYTES {
            self.connection.flush().await?;
        }
        Ok(())
    }

    async fn send_all(mut self, items: Vec<O::Item>) -> Result<()> {
        for item in items {
            self.send(item).await?;
        }
        Ok(())
    }

    /// Resolves when the client has left.
    async fn abandoned(&mut self) -> anyhow::Error {
        self.connection
            .receive()
            .await
            .err()
            .map_or_else(|| anyhow::anyhow!("one request at a time"), Into::into)
    }
}

#[cfg(test)]
mod tests {
    use brine_wire::client::Dealer;

    use super::*;
    use crate::testing::master;

    #[tokio::test]
    async fn a_guest_has_only_so_many_connections_and_small_requests() {
        let (door, guest) = (Door::new(), Uid::from_raw(geteuid().as_raw() + 1));
        let crowd = |uid| Vec::from_iter((0..300).map_while(|_| door.admit(uid)));
        let mut guests = crowd(guest);
        assert_eq!((guests.len(), crowd(geteuid()).len()), (256, 300));

        let (root, master) = master("").await;
        let path = root.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        let send = async {
            let mut client = Dealer::connect_local(&path).await.unwrap();
            client.send(vec![0; (2 << 20) + 1]).unwrap();
            client.receive().await
        };
        let serve = async {
            // The first connection only finds out whether anybody listens.
            listener.accept().await.unwrap();
            converse(&master, listener.accept().await.unwrap().0, guests.remove(0)).await
        };
        let (answer, ended) = tokio::join!(send, serve);
        assert!(answer.is_err() && ended.unwrap_err().to_string().contains("limit of 2097152"));
    }
}
