//! RSA, in the paddings that Salt uses.

use std::path::Path;

use anyhow::{Context, Result};
use brine_model::private;
use brine_protocol::{ClassicKey, Handover};
use brine_value::Value;
use openssl::encrypt::{Decrypter, Encrypter};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::{Padding, Rsa};
use openssl::sign::Signer;
use serde::Deserialize;

const NEW_KEY_BITS: u32 = 2048;
const X931_PADDING: i32 = 5;

pub struct MasterKey {
    private: PKey<Private>,
    pub public: ClassicKey,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum Encryption {
    #[default]
    #[serde(rename = "OAEP-SHA1")]
    Sha1,
    #[serde(rename = "OAEP-SHA224")]
    Sha224,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum Signing {
    #[default]
    #[serde(rename = "PKCS1v15-SHA1")]
    Sha1,
    #[serde(rename = "PKCS1v15-SHA224")]
    Sha224,
}

impl MasterKey {
    pub fn load_or_create(path: &Path) -> Result<Self> {
        if !path.exists() {
            private::create(path, &Rsa::generate(NEW_KEY_BITS)?.private_key_to_pem()?)?;
        }
        Self::load(path)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            // Without a passphrase to try, OpenSSL would ask the terminal for one.
            let private = PKey::private_key_from_pem_passphrase(&std::fs::read(path)?, b"").ok();
            let private = private.context("expected a private key in PEM, without a passphrase")?;
            let public = ClassicKey::from_der(&private.public_key_to_der()?);
            anyhow::Ok(Self { public: public.map_err(anyhow::Error::msg)?, private })
        };
        read().with_context(|| path.display().to_string())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(private::write(path, &self.private.rsa()?.private_key_to_pem()?)?)
    }

    pub fn sign(&self, signing: Signing, message: &[u8]) -> Result<Value> {
        let digest = match signing {
            Signing::Sha1 => MessageDigest::sha1(),
            Signing::Sha224 => MessageDigest::sha224(),
        };
        Ok(Value::Bytes(Signer::new(digest, &self.private)?.sign_oneshot_to_vec(message)?))
    }

    pub fn sign_handover(&self, handover: &Handover) -> Result<Vec<u8>> {
        let mut signer = Signer::new(MessageDigest::sha256(), &self.private)?;
        Ok(signer.sign_oneshot_to_vec(handover.text().as_bytes())?)
    }

    /// The message is not hashed, and can be read back from the signature.
    pub fn sign_x931(&self, message: &[u8]) -> Result<Value> {
        let mut signature = vec![0; self.private.size()];
        let padding = Padding::from_raw(X931_PADDING);
        self.private.rsa()?.private_encrypt(message, &mut signature, padding)?;
        Ok(Value::Bytes(signature))
    }

    pub fn decrypt(&self, encryption: Encryption, encrypted: &[u8]) -> Result<Vec<u8>> {
        let mut decrypter = Decrypter::new(&self.private)?;
        decrypter.set_rsa_padding(Padding::PKCS1_OAEP)?;
        decrypter.set_rsa_oaep_md(encryption.digest())?;
        let mut plain = vec![0; self.private.size()];
        let length = decrypter.decrypt(encrypted, &mut plain)?;
        plain.truncate(length);
        Ok(plain)
    }
}

impl Encryption {
    pub fn encrypt(self, key: &ClassicKey, plain: &[u8]) -> Result<Value> {
        let key = PKey::from_rsa(Rsa::public_key_from_der(key.der())?)?;
        let mut encrypter = Encrypter::new(&key)?;
        encrypter.set_rsa_padding(Padding::PKCS1_OAEP)?;
        encrypter.set_rsa_oaep_md(self.digest())?;
        let mut encrypted = vec![0; key.size()];
        encrypter.encrypt(plain, &mut encrypted)?;
        Ok(Value::Bytes(encrypted))
    }

    fn digest(self) -> MessageDigest {
        match self {
            Self::Sha1 => MessageDigest::sha1(),
            Self::Sha224 => MessageDigest::sha224(),
        }
    }
}

#[cfg(test)]
mod tests {
    use openssl::bn::BigNum;
    use openssl::symm::Cipher;

    use super::*;

    #[test]
    fn an_rsa_key_of_another_size_or_with_a_passphrase_is_refused() {
        let is_taken = |bits: usize| {
            let modulus = BigNum::from_slice(&vec![0xff; bits / 8]).unwrap();
            let key = Rsa::from_public_components(modulus, BigNum::from_u32(65_537).unwrap());
            ClassicKey::from_der(&key.unwrap().public_key_to_der().unwrap()).is_ok()
        };
        assert_eq!([2000, 2048, 4096, 4160].map(is_taken), [false, true, true, false]);

        let (key, file) = (Rsa::generate(2048).unwrap(), tempfile::NamedTempFile::new().unwrap());
        let locked = key.private_key_to_pem_passphrase(Cipher::aes_128_cbc(), b"word").unwrap();
        std::fs::write(&file, locked).unwrap();
        let refusal = MasterKey::load(file.path()).err().unwrap();
        assert!(format!("{refusal:#}").contains("without a passphrase"), "{refusal:#}");
    }
}
