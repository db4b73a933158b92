//! Noise XX: both sides prove their keys, and the connecting side says who it claims to be.

use brine_value::{from_msgpack, to_msgpack};
use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::{Builder, HandshakeState};

use crate::{Channel, Error, Identity, PublicKey, Transport};

/// The largest frame that a peer may send before it has proved a key.
pub const MAX_HANDSHAKE_BYTES: usize = 1024;

const PATTERN: &str = "Noise_XX_25519_ChaChaPoly_SHA256";

/// Opens the first frame, to tell it from other protocols on the port, and is Noise's prologue.
const MAGIC: &[u8] = b"BRINE\x01";

/// `vet` sees the listener's key before anything about this side has been revealed.
pub async fn connect<T: Transport, E: From<Error>>(
    transport: T,
    identity: &Identity,
    vet: impl FnOnce(PublicKey) -> Result<(), E>,
    hello: &impl Serialize,
) -> Result<Channel<T>, E> {
    let mut handshake = Handshake::start(transport, identity, |noise| noise.build_initiator())?;
    handshake.send(MAGIC, &[])?;
    handshake.receive(&[]).await?;
    vet(handshake.peer_key()?)?;
    handshake.send(&[], &to_msgpack(hello).map_err(Error::from)?)?;
    Ok(handshake.finish()?)
}

/// Returns the key that the peer has proved to hold, and its hello, which is only a claim.
pub async fn accept<T: Transport, H: DeserializeOwned>(
    transport: T,
    identity: &Identity,
) -> Result<(Channel<T>, PublicKey, H), Error> {
    let mut handshake = Handshake::start(transport, identity, |noise| noise.build_responder())?;
    handshake.receive(MAGIC).await?;
    handshake.send(&[], &[])?;
    let hello = from_msgpack(&handshake.receive(&[]).await?)?;
    let key = handshake.peer_key()?;
    Ok((handshake.finish()?, key, hello))
}

struct Handshake<T> {
    transport: T,
    /// Boxed, or every connection's task would keep room for it for life.
    noise: Box<HandshakeState>,
}

impl<T: Transport> Handshake<T> {
    fn start(
        transport: T,
        identity: &Identity,
        build: impl FnOnce(Builder) -> Result<HandshakeState, snow::Error>,
    ) -> Result<Self, Error> {
        let secret = identity.session_secret();
        let builder = Builder::new(PATTERN.parse()?).prologue(MAGIC)?;
        let noise = Box::new(build(builder.local_private_key(&secret)?)?);
        Ok(Self { transport, noise })
    }

    fn send(&mut self, prefix: &[u8], payload: &[u8]) -> Result<(), Error> {
        let mut message = [0; MAX_HANDSHAKE_BYTES];
        let length = self.noise.write_message(payload, &mut message)?;
        self.transport.send([prefix, &message[..length]].concat())
    }

    async fn receive(&mut self, prefix: &[u8]) -> Result<Vec<u8>, Error> {
        let frame = self.transport.receive().await?;
        let message = frame.strip_prefix(prefix).ok_or(Error::Protocol("this is not Brine"))?;
        let mut payload = vec![0; MAX_HANDSHAKE_BYTES];
        let length = self.noise.read_message(message, &mut payload)?;
        payload.truncate(length);
        Ok(payload)
    }

    fn peer_key(&self) -> Result<PublicKey, Error> {
        let key = self.noise.get_remote_static().and_then(|key| key.try_into().ok());
        key.map(PublicKey).ok_or(Error::Forged)
    }

    fn finish(self) -> Result<Channel<T>, Error> {
        Ok(Channel::new(self.transport, self.noise.into_transport_mode()?))
    }
}
