//! Connecting sockets. This is the only place that uses the `zeromq` crate.
//!
//! That crate retries a refused connection in silence, and shows a closed one only on its
//! monitor. Here both are errors, so that the owner decides when to build a new socket.

use std::net::SocketAddr;
use std::path::Path;

use bytes::Bytes;
use futures::StreamExt;
use futures::channel::mpsc;
use tokio::net::{TcpStream, UnixStream};
use tokio::task::JoinSet;
use zeromq::{
    DealerRecvHalf, DealerSocket, Socket, SocketEvent, SocketRecv, SocketSend, SubSocket,
};

use crate::{Error, SocketPath, Transport};

pub struct Dealer {
    incoming: Incoming<DealerRecvHalf>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    /// Ends the sending task on drop, which closes the connection.
    _sender: JoinSet<()>,
}

pub struct Subscriber(Incoming<SubSocket>);

struct Incoming<S> {
    socket: S,
    events: mpsc::Receiver<SocketEvent>,
}

impl Dealer {
    pub async fn connect(address: SocketAddr) -> Result<Self, Error> {
        // Finds out at once, and why, when nobody listens.
        TcpStream::connect(address).await?;
        Self::connect_to(&format!("tcp://{address}")).await
    }

    pub async fn connect_local(path: &Path) -> Result<Self, Error> {
        let path = SocketPath::new(path)?;
        UnixStream::connect(&path).await?;
        Self::connect_to(&format!("ipc://{}", path.as_ref().display())).await
    }

    async fn connect_to(endpoint: &str) -> Result<Self, Error> {
        let mut socket = DealerSocket::new();
        let events = socket.monitor();
        socket.connect(endpoint).await?;
        let (mut sending, socket) = socket.split();
        let (outgoing, mut frames) = mpsc::unbounded::<Vec<u8>>();
        let mut sender = JoinSet::new();
        sender.spawn(async move {
            while let Some(frame) = frames.next().await
                && sending.send(frame.into()).await.is_ok()
            {}
        });
        Ok(Self { incoming: Incoming { socket, events }, outgoing, _sender: sender })
    }
}

impl Transport for Dealer {
    fn send(&mut self, frame: Vec<u8>) -> Result<(), Error> {
        self.outgoing.unbounded_send(frame).map_err(|_| Error::Closed)
    }

    async fn receive(&mut self) -> Result<Bytes, Error> {
        self.incoming.next().await
    }
}

impl Subscriber {
    pub async fn connect(address: SocketAddr, topic: &str) -> Result<Self, Error> {
        let mut socket = SubSocket::new();
        let events = socket.monitor();
        socket.connect(&format!("tcp://{address}")).await?;
        socket.subscribe(topic).await?;
        Ok(Self(Incoming { socket, events }))
    }

    /// Safe to cancel.
    pub async fn receive(&mut self) -> Result<Bytes, Error> {
        self.0.next().await
    }
}

impl<S: SocketRecv> Incoming<S> {
    async fn next(&mut self) -> Result<Bytes, Error> {
        loop {
            tokio::select! {
                // What arrived before the close still counts.
                biased;
                message = self.socket.recv() => {
                    let [frame] = message?.into_vec().try_into()
                        .map_err(|_| Error::Protocol("a message has several parts"))?;
                    return Ok(frame);
                }
                event = self.events.next() => {
                    if matches!(event, None | Some(SocketEvent::Disconnected(_))) {
                        return Err(Error::Closed);
                    }
                }
            }
        }
    }
}
