//! Classic connections on the two ports, and the bounds on what they can make the master hold.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brine_master::{ClassicPorts, Connection};
use brine_protocol::MAX_RESULT_BYTES;
use brine_value::to_msgpack;
use brine_wire::{Error, Transport};
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::Gateway;
use crate::crowd::{Crowd, Place};

/// A larger request waits for room, since nobody knows who sends it until all of it is read.
const SMALL_REQUEST_BYTES: usize = 32 << 10;
const MAX_REQUEST_BYTES: usize = MAX_RESULT_BYTES;
const TRANSFER_TIME: Duration = Duration::from_secs(120);

/// With `zmq_filtering`, a minion subscribes to this and to the SHA-1 of its id.
const BROADCAST: &[u8] = b"broadcast";
const HASHED_ID_BYTES: usize = 40;

pub struct Ports {
    requesters: Crowd,
    pub subscribers: Crowd,
    /// Bytes of large requests: from the addresses of minions, and from all others.
    room_for_minions: Semaphore,
    room_for_strangers: Semaphore,
}

impl Ports {
    pub fn new() -> Self {
        Self {
            requesters: Crowd::new(4),
            subscribers: Crowd::new(2),
            room_for_minions: Semaphore::new(4 * MAX_REQUEST_BYTES),
            room_for_strangers: Semaphore::new(MAX_REQUEST_BYTES),
        }
    }

    async fn room(&self, bytes: u64, is_minions: bool) -> Result<SemaphorePermit<'_>> {
        let room = if is_minions { &self.room_for_minions } else { &self.room_for_strangers };
        Ok(room.acquire_many(bytes.try_into()?).await?)
    }
}

impl ClassicPorts for Gateway {
    fn serve_requests(
        self: Arc<Self>,
        mut connection: Connection,
        peer: SocketAddr,
    ) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move {
            let mut place = self.join(&self.ports.requesters, peer.ip());
            loop {
                let (request, _room) = tokio::select! {
                    request = self.next_request(&mut connection, peer.ip()) => request?,
                    _ = &mut place.lost => bail!("the port is full"),
                };
                connection.send(to_msgpack(&self.answer(request, peer).await)?)?;
                flush(&mut connection).await?;
            }
        })
    }

    fn serve_subscriber(
        self: Arc<Self>,
        connection: Connection,
        peer: SocketAddr,
        topic: &[u8],
    ) -> BoxFuture<'static, Result<()>> {
        let is_filtered = topic == BROADCAST || topic.len() == HASHED_ID_BYTES;
        let is_salts = is_filtered || topic.is_empty();
        Box::pin(async move {
            ensure!(is_salts, "no session waits for that topic");
            let mut place = self.join(&self.ports.subscribers, peer.ip());
            let ended = tokio::select! {
                ended = self.relay_stream(connection, is_filtered) => ended,
                _ = &mut place.lost => Ok(()),
            };
            drop(place);
            self.roll_call.subscriber_left(peer.ip());
            ended
        })
    }

    fn handover(&self) -> Vec<u8> {
        self.handover.clone()
    }
}

impl Gateway {
    fn join(&self, crowd: &Crowd, address: IpAddr) -> Place {
        crowd.join(address, || self.desk.minions().len(), || self.sessions.homes())
    }

    async fn next_request(
        &self,
        connection: &mut Connection,
        from: IpAddr,
    ) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>)> {
        connection.allow_frames_of(SMALL_REQUEST_BYTES);
        let size = match connection.receive().await {
            Err(Error::TooLarge { size, .. }) => size,
            small => return Ok((small?.into(), None)),
        };
        if size > MAX_REQUEST_BYTES as u64 {
            let warning = format!(
                "A classic request from {from} is over the limit of {MAX_REQUEST_BYTES} bytes"
            );
            self.warnings.tell(warning.clone());
            bail!(warning);
        }
        let room = self.ports.room(size, self.sessions.homes().contains(&from)).await?;
        connection.allow_frames_of(size.try_into()?);
        let request =
            timeout(TRANSFER_TIME, connection.receive()).await.context("it is too slow")??;
        Ok((request.into(), Some(room)))
    }

    async fn relay_stream(&self, mut connection: Connection, is_filtered: bool) -> Result<()> {
        let mut messages = self.stream.subscribe();
        self.roll_call.subscriber_came();
        loop {
            let message = tokio::select! {
                message = messages.recv() => message.context("it is not reading its jobs")?.to_vec(),
                subscription = connection.receive() => {
                    subscription?;
                    continue;
                }
            };
            match is_filtered {
                true => connection.send_under(BROADCAST, message)?,
                false => connection.send(message)?,
            }
            flush(&mut connection).await?;
        }
    }
}

async fn flush(connection: &mut Connection) -> Result<()> {
    Ok(timeout(TRANSFER_TIME, connection.flush()).await.context("it is not reading")??)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn large_classic_requests_wait_for_room_and_strangers_take_none_of_the_minions() {
        let ports = Ports::new();
        let take = |bytes, is_minions| ports.room(bytes, is_minions).now_or_never();
        let mut held = Vec::new();
        for (bytes, is_minions) in [(64 << 20, false), (256 << 20, true)] {
            held.push(take(bytes, is_minions).unwrap());
            assert!(take(1, is_minions).is_none());
        }
        drop(held);
        assert!(take(1, false).is_some());
    }
}
