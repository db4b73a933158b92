//! Sealing what goes out on the publish port for one session, and what rests in a database.

use brine_model::random_bytes;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::packing::{pack, unpack};

/// What a minion subscribes to: random, and good for one session.
pub type Topic = String;

/// A session's topic and key, which travel inside its Noise channel.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub topic: Topic,
    #[serde(with = "serde_bytes")]
    key: [u8; 32],
}

/// One end of a session's publications. Both ends count them, so none can be dropped, repeated
/// or reordered unnoticed.
pub struct Sealer {
    topic: Topic,
    key: LessSafeKey,
    count: u64,
}

/// Seals values under a long-term key.
pub struct Vault(LessSafeKey);

impl Ticket {
    pub fn issue() -> Self {
        Self { topic: hex::encode(random_bytes::<8>()), key: random_bytes() }
    }
}

impl Sealer {
    pub fn new(ticket: &Ticket) -> Self {
        Self { topic: ticket.topic.clone(), key: cipher(&ticket.key), count: 0 }
    }

    /// The frame starts with the topic, as ZeroMQ's subscribers expect.
    pub fn seal(&mut self, message: &impl Serialize) -> Result<Vec<u8>, Error> {
        let nonce = self.next_nonce();
        Ok([self.topic.as_bytes(), &seal(&self.key, nonce, message)?].concat())
    }

    pub fn open<M: DeserializeOwned>(&mut self, frame: &[u8]) -> Result<M, Error> {
        let nonce = self.next_nonce();
        open(&self.key, nonce, frame.strip_prefix(self.topic.as_bytes()).ok_or(Error::Forged)?)
    }

    fn next_nonce(&mut self) -> [u8; NONCE_LEN] {
        self.count += 1;
        let mut nonce = [0; NONCE_LEN];
        nonce[..8].copy_from_slice(&self.count.to_le_bytes());
        nonce
    }
}

impl Vault {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(cipher(key))
    }

    pub fn seal(&self, value: &impl Serialize) -> Result<Vec<u8>, Error> {
        let nonce = random_bytes();
        Ok([&nonce[..], &seal(&self.0, nonce, value)?].concat())
    }

    pub fn open<M: DeserializeOwned>(&self, sealed: &[u8]) -> Result<M, Error> {
        let (nonce, body) = sealed.split_first_chunk().ok_or(Error::Forged)?;
        open(&self.0, *nonce, body)
    }
}

fn cipher(key: &[u8; 32]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, key).expect("the key has this length"))
}

fn seal(
    key: &LessSafeKey,
    nonce: [u8; NONCE_LEN],
    message: &impl Serialize,
) -> Result<Vec<u8>, Error> {
    let mut body = pack(message)?;
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut body)
        .map_err(|_| Error::Forged)?;
    Ok(body)
}

fn open<M: DeserializeOwned>(
    key: &LessSafeKey,
    nonce: [u8; NONCE_LEN],
    sealed: &[u8],
) -> Result<M, Error> {
    let mut body = sealed.to_vec();
    let packed = key.open_in_place(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut body);
    unpack(packed.map_err(|_| Error::Forged)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_publication_opens_once_and_for_its_own_session_only() {
        let ticket = Ticket::issue();
        let frame = Sealer::new(&ticket).seal(&"job").unwrap();

        let same_topic = Ticket { topic: ticket.topic.clone(), ..Ticket::issue() };
        assert!(matches!(Sealer::new(&same_topic).open::<String>(&frame), Err(Error::Forged)));

        let mut minion = Sealer::new(&ticket);
        assert_eq!(minion.open::<String>(&frame).unwrap(), "job");
        assert!(matches!(minion.open::<String>(&frame), Err(Error::Forged)));
    }
}
