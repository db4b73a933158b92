//! Ed25519 signatures over a component's digest, and the keys that make them.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use hex::FromHex;
use ring::rand::SystemRandom;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

use crate::Digest;

/// The only envelope so far. A verifier passes over signatures of a version that it lacks.
const ENVELOPE_VERSION: u32 = 1;
const PUBLIC_PREFIX: &str = "ed25519:";
const SECRET_PREFIX: &str = "ed25519-secret:";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    version: u32,
    pub key: PublisherKey,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

/// The signatures that travel beside `NAME.wasm`, as JSON in `NAME.wasm.sig`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SignatureFile {
    pub signatures: Vec<Signature>,
}

/// Written `ed25519:` and 64 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublisherKey([u8; 32]);

pub struct SigningKey {
    seed: [u8; 32],
    pair: Ed25519KeyPair,
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("expected a publisher's key: `{PUBLIC_PREFIX}` and 64 hex digits")]
    NoPublicKey,
    #[error("expected a secret key as `brine module keygen` writes it")]
    NoSecretKey,
    #[error("the system gave no random numbers")]
    NoRandomness,
}

impl Signature {
    pub fn is_valid_for(&self, digest: Digest) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, &self.key.0);
        self.version == ENVELOPE_VERSION && key.verify(&statement(digest), &self.signature).is_ok()
    }
}

impl SignatureFile {
    pub fn path_beside(component: &Path) -> PathBuf {
        component.with_added_extension("sig")
    }
}

/// The prefix keeps a module's signature from meaning anything elsewhere.
fn statement(digest: Digest) -> Vec<u8> {
    [b"brine module v1\0".as_slice(), &digest.0].concat()
}

impl SigningKey {
    pub fn generate() -> Result<Self, KeyError> {
        let seed = ring::rand::generate(&SystemRandom::new());
        Self::from_seed(seed.map_err(|_| KeyError::NoRandomness)?.expose())
    }

    pub fn from_seed(seed: [u8; 32]) -> Result<Self, KeyError> {
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(|_| KeyError::NoSecretKey)?;
        Ok(Self { seed, pair })
    }

    pub fn public(&self) -> PublisherKey {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(self.pair.public_key().as_ref());
        PublisherKey(bytes)
    }

    pub fn sign(&self, digest: Digest) -> Signature {
        Signature {
            version: ENVELOPE_VERSION,
            key: self.public(),
            signature: self.pair.sign(&statement(digest)).as_ref().to_vec(),
        }
    }

    /// The content of a key file, which `parse` reads back.
    pub fn to_secret_text(&self) -> String {
        format!("{SECRET_PREFIX}{}\n", hex::encode(self.seed))
    }
}

fn key_bytes(text: &str, prefix: &str) -> Option<[u8; 32]> {
    let digits = text.trim_start_matches('\u{feff}').trim().strip_prefix(prefix)?;
    FromHex::from_hex(digits).ok()
}

impl FromStr for SigningKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        Self::from_seed(key_bytes(text, SECRET_PREFIX).ok_or(KeyError::NoSecretKey)?)
    }
}

impl FromStr for PublisherKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        key_bytes(text, PUBLIC_PREFIX).map(Self).ok_or(KeyError::NoPublicKey)
    }
}

impl TryFrom<String> for PublisherKey {
    type Error = KeyError;

    fn try_from(text: String) -> Result<Self, KeyError> {
        text.parse()
    }
}

impl From<PublisherKey> for String {
    fn from(key: PublisherKey) -> Self {
        key.to_string()
    }
}

impl Display for PublisherKey {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", hex::encode(self.0))
    }
}
