//! A master's or minion's long-term key.

use std::fmt::{self, Display, Formatter};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use brine_model::{private, random_bytes};
use hex::FromHex;
use ring::{digest, hmac};
use serde::{Deserialize, Serialize};
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};

const PUBLIC_PREFIX: &str = "x25519:";
const SECRET_PREFIX: &str = "brine-secret:";

/// One secret, from which the key for each purpose is derived.
pub struct Identity {
    seed: [u8; 32],
}

/// Written `x25519:` and 64 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PublicKey(#[serde(with = "hex")] pub [u8; 32]);

/// The SHA-256 of a public key, written as Salt writes fingerprints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Fingerprint([u8; 32]);

impl Identity {
    pub fn generate() -> Self {
        Self { seed: random_bytes() }
    }

    pub fn from_secret(seed: [u8; 32]) -> Self {
        Self { seed }
    }

    pub fn secret(&self) -> [u8; 32] {
        self.seed
    }

    /// Reads the key file, which is first made if there is none.
    pub fn load_or_create(path: &Path) -> io::Result<Self> {
        if !path.exists() {
            private::create_dir(path.parent().unwrap_or(path))?;
            match Self::generate().save(path) {
                // Another process was quicker, and its key counts.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                saved => saved?,
            }
        }
        let seed = read_key(path, SECRET_PREFIX)?;
        Ok(Self { seed })
    }

    /// Writes the secret to `path` and the public key beside it. Never replaces a secret.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let secret = format!("{SECRET_PREFIX}{}\n", hex::encode(self.seed));
        private::create(path, secret.as_bytes())?;
        self.public().save(&Self::public_path(path))
    }

    pub fn public_path(secret_path: &Path) -> PathBuf {
        secret_path.with_added_extension("pub")
    }

    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.seed), purpose.as_bytes());
        first_32(tag.as_ref())
    }

    pub(crate) fn session_secret(&self) -> [u8; 32] {
        self.derive("brine session")
    }

    pub fn public(&self) -> PublicKey {
        let curve = DefaultResolver.resolve_dh(&DHChoice::Curve25519);
        let mut curve = curve.expect("snow is built with this curve");
        curve.set(&self.session_secret());
        PublicKey(first_32(curve.pubkey()))
    }
}

impl PublicKey {
    pub fn load(path: &Path) -> io::Result<Self> {
        read_key(path, PUBLIC_PREFIX).map(Self)
    }

    pub fn save(self, path: &Path) -> io::Result<()> {
        private::write(path, format!("{self}\n").as_bytes())
    }

    pub fn fingerprint(self) -> Fingerprint {
        Fingerprint::of(&self.0)
    }
}

impl Fingerprint {
    pub fn of(key: &[u8]) -> Self {
        Self(first_32(digest::digest(&digest::SHA256, key).as_ref()))
    }
}

fn first_32(bytes: &[u8]) -> [u8; 32] {
    *bytes.first_chunk().expect("hashes and keys are 32 bytes long")
}

fn read_key(path: &Path, prefix: &str) -> io::Result<[u8; 32]> {
    let content = std::fs::read(path).map_err(private::naming(path))?;
    let text = String::from_utf8_lossy(&content);
    let digits = text.trim_start_matches('\u{feff}').trim().strip_prefix(prefix);
    digits.and_then(|digits| FromHex::from_hex(digits).ok()).ok_or_else(|| {
        let problem = format!("this is no Brine key: expected `{prefix}` and 64 hex digits");
        private::naming(path)(io::Error::new(ErrorKind::InvalidData, problem))
    })
}

impl Display for PublicKey {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", hex::encode(self.0))
    }
}

impl Display for Fingerprint {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}

impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        FromHex::from_hex(text.trim().replace(':', ""))
            .map(Self)
            .map_err(|_| "expected 32 pairs of hex digits, as `brine key -F` prints them")
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
