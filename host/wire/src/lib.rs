//! How bytes travel: ZeroMQ sockets, and the encrypted session over them.
//!
//! The wire carries any serde type, and knows nothing of jobs or WebAssembly.

mod channel;
pub mod classic;
pub mod client;
mod handshake;
mod identity;
mod ipc;
pub mod packing;
mod sealed;
pub mod zmtp;

use bytes::Bytes;

pub use channel::Channel;
pub use handshake::{MAX_HANDSHAKE_BYTES, accept, connect};
pub use identity::{Fingerprint, Identity, PublicKey};
pub use ipc::SocketPath;
pub use packing::MAX_MESSAGE_BYTES;
pub use sealed::{Sealer, Ticket, Topic, Vault};

/// Whole frames to and from one peer.
pub trait Transport: Send {
    /// Queues the frame; it leaves while [`Self::receive`] is waited on, at the latest.
    fn send(&mut self, frame: Vec<u8>) -> Result<(), Error>;

    /// Safe to cancel: no frame is lost.
    fn receive(&mut self) -> impl Future<Output = Result<Bytes, Error>> + Send;
}

/// Any of these ends the connection that it happened on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection was closed")]
    Closed,
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Socket(#[from] zeromq::ZmqError),
    #[error("the peer broke the protocol: {0}")]
    Protocol(&'static str),
    #[error("a message of {size} bytes is over the limit of {limit}")]
    TooLarge { size: u64, limit: usize },
    #[error("the peer is not reading")]
    Stalled,
    #[error("a message failed authentication")]
    Forged,
    #[error("a message could not be read: {0}")]
    Unreadable(brine_value::Error),
}

impl From<brine_value::Error> for Error {
    fn from(cause: brine_value::Error) -> Self {
        Self::Unreadable(cause)
    }
}

impl From<snow::Error> for Error {
    fn from(_: snow::Error) -> Self {
        Self::Forged
    }
}

fn check_size(size: u64, limit: usize) -> Result<usize, Error> {
    let allowed = usize::try_from(size).ok().filter(|size| *size <= limit);
    allowed.ok_or(Error::TooLarge { size, limit })
}
