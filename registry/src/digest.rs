//! SHA-256 digests, the names of content.

use std::fmt::{self, Debug, Display, Formatter};
use std::io::{self, Read};
use std::str::FromStr;

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(#[serde(with = "hex")] pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        let mut context = Context::new(&SHA256);
        context.update(bytes);
        Self::finish(context)
    }

    pub fn of_reader(mut reader: impl Read) -> io::Result<Self> {
        let mut context = Context::new(&SHA256);
        let mut buffer = [0; 32 << 10];
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(Self::finish(context)),
                count => context.update(&buffer[..count]),
            }
        }
    }

    fn finish(context: Context) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(context.finish().as_ref());
        Self(bytes)
    }

    /// Safe as a file name.
    pub fn to_hex(self) -> String {
        hex::encode(self.0)
    }

    /// Enough to tell releases apart in a listing.
    pub fn abbreviated(self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl Display for Digest {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "sha256:{}", self.to_hex())
    }
}

impl Debug for Digest {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        hex::FromHex::from_hex(text.strip_prefix("sha256:").unwrap_or(text))
            .map(Self)
            .map_err(|_| format!("{text:?} is no digest: expected sha256: and 64 hex digits"))
    }
}
