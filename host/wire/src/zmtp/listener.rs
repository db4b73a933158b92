//! Accepting TCP connections, so that strangers cannot crowd out those who hold a key.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use brine_model::Shared;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};

/// How long a stranger is safe from eviction, so that a rush of honest minions only queues.
const GRACE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(20);

type Strangers = Shared<BTreeMap<u64, (Instant, AbortHandle)>>;

/// While this lives, its connection may be closed to make room for a newer one.
pub struct Stranger {
    number: u64,
    strangers: Arc<Strangers>,
}

/// Runs `handle` in a task for each connection. Dropping the future closes them all.
pub async fn serve<F>(
    listener: TcpListener,
    max_strangers: usize,
    handle: impl Fn(TcpStream, Stranger) -> F,
) where
    F: Future<Output = ()> + Send + 'static,
{
    let strangers = Arc::new(Strangers::default());
    let mut connections = JoinSet::new();
    for number in 0.. {
        while !make_room(&strangers, max_strangers) {
            sleep(PAUSE).await;
        }
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::error!("Cannot accept a connection: {error}");
                sleep(GRACE).await;
                continue;
            }
        };
        // Fails only for a connection that is already gone, which its task will find out.
        let _ = stream.set_nodelay(true);
        while connections.try_join_next().is_some() {}
        let task = handle(stream, Stranger { number, strangers: strangers.clone() });
        // Held across the spawn, or the task could leave the list before it is on it.
        let mut listed = strangers.lock();
        listed.insert(number, (Instant::now(), connections.spawn(task)));
    }
}

fn make_room(strangers: &Strangers, max_strangers: usize) -> bool {
    let mut listed = strangers.lock();
    if listed.len() < max_strangers {
        return true;
    }
    let oldest = listed.first_entry().filter(|oldest| oldest.get().0.elapsed() >= GRACE);
    let evicted = oldest.map(|oldest| oldest.remove().1);
    drop(listed);
    evicted.inspect(AbortHandle::abort).is_some()
}

impl Drop for Stranger {
    fn drop(&mut self) {
        self.strangers.lock().remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn the_oldest_stranger_makes_room_and_a_known_peer_stays() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        // Echoes, and knows a peer once it has said 1.
        tokio::spawn(serve(listener, 2, |mut stream, stranger| async move {
            let mut stranger = Some(stranger);
            while let Ok(byte) = stream.read_u8().await {
                stranger.take_if(|_| byte == 1);
                stream.write_u8(byte).await.unwrap();
            }
        }));
        let echoes = async |peer: &mut TcpStream, byte| {
            peer.write_u8(byte).await.is_ok() && peer.read_u8().await.is_ok()
        };
        let mut peers = Vec::new();
        for byte in [1, 0, 0, 0] {
            let mut peer = TcpStream::connect(address).await.unwrap();
            assert!(echoes(&mut peer, byte).await);
            peers.push(peer);
        }
        assert!(echoes(&mut peers[0], 0).await);
        assert!(!echoes(&mut peers[1], 0).await);
    }
}
