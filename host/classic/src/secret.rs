//! Salt's symmetric cipher: AES-192 in CBC mode, then HMAC-SHA256.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use brine_model::random_bytes;
use brine_value::{Value, to_msgpack};
use openssl::symm::{self, Cipher};
use ring::hmac;

const AES_KEY_BYTES: usize = 24;
const MAC_KEY_BYTES: usize = 32;
const IV_BYTES: usize = 16;
const MAC_BYTES: usize = 32;

/// Starts every plaintext. What follows is MessagePack, and no pickle.
const MARK: &[u8] = b"pickle::";

pub struct Secret([u8; AES_KEY_BYTES + MAC_KEY_BYTES]);

/// Differs between any two sealings, even of one message.
#[derive(PartialEq, Eq, Hash)]
pub struct SealId([u8; 8]);

impl Secret {
    pub fn generate() -> Self {
        Self(random_bytes())
    }

    /// The form in which it travels.
    pub fn text(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    /// A reply starts with its request's `nonce`; anything else has none.
    pub fn seal(&self, nonce: &str, value: &Value) -> Result<Vec<u8>> {
        let plain = [MARK, nonce.as_bytes(), &to_msgpack(value)?].concat();
        let iv: [u8; IV_BYTES] = random_bytes();
        let mut sealed = iv.to_vec();
        sealed.extend(symm::encrypt(Cipher::aes_192_cbc(), self.aes_key(), Some(&iv), &plain)?);
        sealed.extend(hmac::sign(&self.mac_key(), &sealed).as_ref());
        Ok(sealed)
    }

    pub fn open(&self, sealed: &[u8]) -> Result<(Vec<u8>, SealId)> {
        let (signed, mac) = sealed.split_last_chunk::<MAC_BYTES>().context("it is too short")?;
        hmac::verify(&self.mac_key(), signed, mac).ok().context("it has another key")?;
        let (iv, body) = signed.split_at_checked(IV_BYTES).context("it is too short")?;
        let plain = symm::decrypt(Cipher::aes_192_cbc(), self.aes_key(), Some(iv), body)?;
        let message = plain.strip_prefix(MARK).context("it lacks Salt's mark")?;
        Ok((message.to_vec(), SealId(std::array::from_fn(|index| mac[index]))))
    }

    fn aes_key(&self) -> &[u8] {
        &self.0[..AES_KEY_BYTES]
    }

    fn mac_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.0[AES_KEY_BYTES..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_message_opens_and_only_with_its_key() {
        let secret = Secret::generate();
        let sealed = secret.seal("", &true.into()).unwrap();
        assert_eq!(secret.open(&sealed).unwrap().0, [0xc3]);
        assert!(Secret::generate().open(&sealed).is_err());
        for at in 0..sealed.len() {
            let mut damaged = sealed.clone();
            damaged[at] ^= 1;
            assert!(secret.open(&damaged).is_err() && secret.open(&sealed[..at]).is_err());
        }
    }
}
