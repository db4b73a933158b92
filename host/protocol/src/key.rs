//! The two kinds of key that a minion may have, and the step from one to the other.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_model::MinionId;
use brine_wire::{Fingerprint, PublicKey};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use rustls_pki_types::SubjectPublicKeyInfoDer;
use rustls_pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};

/// In DER, a key of a fitting size names its algorithm at this place, and then has its numbers.
const RSA_ALGORITHM: &[u8] = b"\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
const ALGORITHM_AT: usize = 4;
const NUMBERS_AT: usize = 24;

/// From 2048 to 4096 bits.
const DER_BYTES: std::ops::RangeInclusive<usize> = 292..=554;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MinionKey {
    Native(PublicKey),
    Classic(ClassicKey),
}

/// A public RSA key of Salt's, written in PEM.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ClassicKey(Arc<[u8]>);

/// What the holder of a classic key signs, to say which native key takes its place.
pub enum Handover<'a> {
    Master(PublicKey),
    Minion(&'a MinionId, PublicKey),
}

impl MinionKey {
    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Native(key) => key.fingerprint(),
            Self::Classic(key) => key.fingerprint(),
        }
    }

    pub fn is_classic(&self) -> bool {
        matches!(self, Self::Classic(_))
    }
}

impl ClassicKey {
    pub fn from_der(der: &[u8]) -> Result<Self, &'static str> {
        match DER_BYTES.contains(&der.len()) && der[ALGORITHM_AT..].starts_with(RSA_ALGORITHM) {
            true => Ok(Self(der.into())),
            false => Err("expected an RSA key of 2048 to 4096 bits"),
        }
    }

    pub fn der(&self) -> &[u8] {
        &self.0
    }

    /// As a Salt minion works it out.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(self.lines().as_bytes())
    }

    pub fn has_signed(&self, handover: &Handover, signature: &[u8]) -> bool {
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.0[NUMBERS_AT..]);
        key.verify(handover.text().as_bytes(), signature).is_ok()
    }

    fn lines(&self) -> String {
        self.0.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
    }
}

impl Handover<'_> {
    /// It is signed with PKCS #1 and SHA-256, which Salt uses for nothing.
    pub fn text(&self) -> String {
        match self {
            Self::Master(key) => format!("brine master {key}"),
            Self::Minion(id, key) => format!("brine minion {id} {key}"),
        }
    }
}

impl FromStr for ClassicKey {
    type Err = &'static str;

    fn from_str(pem: &str) -> Result<Self, Self::Err> {
        let der = SubjectPublicKeyInfoDer::from_pem_slice(pem.trim_matches('\u{feff}').as_bytes());
        Self::from_der(&der.map_err(|_| "expected a public key in PEM")?)
    }
}

impl TryFrom<String> for ClassicKey {
    type Error = &'static str;

    fn try_from(pem: String) -> Result<Self, Self::Error> {
        pem.parse()
    }
}

impl From<ClassicKey> for String {
    fn from(key: ClassicKey) -> Self {
        format!("-----BEGIN PUBLIC KEY-----\n{}-----END PUBLIC KEY-----\n", key.lines())
    }
}

impl Display for MinionKey {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Native(key) => key.fmt(f),
            Self::Classic(key) => f.write_str(&String::from(key.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_classic_key_has_from_2048_to_4096_bits() {
        for (bits, fits) in [(1024, false), (2048, true), (4096, true), (8192, false)] {
            // With the usual exponent, DER takes 38 bytes beside the modulus.
            let mut der = [&[0; ALGORITHM_AT], RSA_ALGORITHM].concat();
            der.resize(38 + bits / 8, 1);
            assert_eq!(ClassicKey::from_der(&der).is_ok(), fits, "{bits}");
        }
    }
}
