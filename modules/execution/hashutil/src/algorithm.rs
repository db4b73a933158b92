//! Hash functions, by the names that Python gives them.

use std::io::Read;

use brine_sdk::{Result, bail};
use hmac::{Hmac, Mac};
use sha2::Digest;

const PIECE_BYTES: usize = 256 << 10;

/// Evaluates `$body` with `$hash` as the type that `$name` names.
macro_rules! with_hash {
    ($name:expr, $hash:ident => $body:expr) => {
        with_hash!($name, $hash, $body, [
            "md5" md5::Md5, "sha1" sha1::Sha1, "sha224" sha2::Sha224,
            "sha256" sha2::Sha256, "sha384" sha2::Sha384, "sha512" sha2::Sha512
        ])
    };
    ($name:expr, $hash:ident, $body:expr, [$($known:literal $type:ty),*]) => {
        match $name {
            $($known => {
                type $hash = $type;
                $body
            })*
            _ => bail!("the hash must be one of {}", [$($known),*].join(", ")),
        }
    };
}

pub fn digest(name: &str, input: &mut dyn Read) -> Result<Vec<u8>> {
    with_hash!(name, Hash => {
        let mut hash = Hash::new();
        feed(input, &mut |piece| hash.update(piece))?;
        Ok(hash.finalize().to_vec())
    })
}

pub fn hmac(name: &str, key: &str, message: &str) -> Result<Vec<u8>> {
    with_hash!(name, Hash => {
        let Ok(mac) = Hmac::<Hash>::new_from_slice(key.as_bytes()) else {
            bail!("the secret has an unusable length");
        };
        Ok(mac.chain_update(message).finalize().into_bytes().to_vec())
    })
}

fn feed(input: &mut dyn Read, update: &mut dyn FnMut(&[u8])) -> Result<()> {
    let mut piece = vec![0; PIECE_BYTES];
    loop {
        match input.read(&mut piece)? {
            0 => return Ok(()),
            length => update(&piece[..length]),
        }
    }
}
