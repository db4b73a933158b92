//! The keys that a Salt minion has left. They vouch for this minion and for its master, once each.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use brine_protocol::{ClassicKey, Handover};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;

pub struct SaltKeys {
    own: RsaKeyPair,
    pub master: ClassicKey,
    pub master_file: PathBuf,
}

impl SaltKeys {
    /// `None` if that minion never met a master.
    pub fn load(pki: &Path) -> Result<Option<Self>> {
        let (own_file, master_file) = (pki.join("minion.pem"), pki.join("minion_master.pub"));
        if !master_file.exists() {
            return Ok(None);
        }
        let read_master = || fs::read_to_string(&master_file)?.parse().map_err(anyhow::Error::msg);
        let master = read_master().with_context(|| master_file.display().to_string())?;
        let own = read_own(&own_file).with_context(|| own_file.display().to_string())?;
        Ok(Some(Self { own, master, master_file }))
    }

    pub fn sign(&self, handover: &Handover) -> Result<Vec<u8>> {
        let (text, mut signature) = (handover.text(), vec![0; self.own.public().modulus_len()]);
        let signed =
            self.own.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text.as_bytes(), &mut signature);
        signed.ok().context("Salt's key cannot sign")?;
        Ok(signature)
    }
}

fn read_own(file: &Path) -> Result<RsaKeyPair> {
    let key = match PrivateKeyDer::from_pem_slice(&fs::read(file)?) {
        Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
        Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()),
        _ => bail!("expected a private RSA key in PEM"),
    };
    key.map_err(|why| anyhow!("expected an RSA key of 2048 to 4096 bits ({why})"))
}
