//! Where one master is, and how it is recognised.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use brine_config::{MasterAddress, MasterEntry, MinionConfig};
use brine_model::private;
use brine_protocol::Handover;
use brine_wire::client::Dealer;
use brine_wire::{Fingerprint, PublicKey};
use tokio::time::timeout;

use super::CONNECT_TIME;
use super::salt_keys::SaltKeys;

#[derive(Clone)]
pub struct Route {
    pub address: MasterAddress,
    /// `None` takes the port that the master announces.
    pub publish_port: Option<u16>,
    pub finger: Option<Fingerprint>,
    /// Keeps the key of the master that was met there first.
    pub pin_file: PathBuf,
    pub salt_pki: Option<PathBuf>,
}

/// Why a master's key may be trusted.
#[derive(PartialEq)]
pub(super) enum Acquaintance {
    Pinned,
    New,
    /// If the Salt master that this machine knew vouches for it.
    Heir,
}

impl Route {
    pub fn all_of(config: &MinionConfig) -> Vec<Self> {
        let route = |MasterEntry { address, finger }: &MasterEntry| Self {
            address: address.clone(),
            publish_port: config.publish_port,
            finger: *finger,
            pin_file: config.pinned_master_file(address),
            salt_pki: config.salt_pki.clone(),
        };
        config.masters.entries().iter().map(route).collect()
    }

    /// Resolves the name each time, and tries each of its addresses.
    pub(super) async fn dial(&self) -> Result<(Dealer, SocketAddr)> {
        let addresses = tokio::net::lookup_host((&*self.address.host, self.address.port)).await;
        let addresses =
            addresses.context("its name does not resolve (see `master` in the minion's config)")?;
        let (mut addresses, mut failure) =
            (Vec::from_iter(addresses), anyhow!("its name has no address"));
        // The resolver knows which kind of address works here. Among those, a fleet spreads out.
        addresses
            .chunk_by_mut(|one, next| one.is_ipv4() == next.is_ipv4())
            .for_each(fastrand::shuffle);
        for address in addresses {
            match timeout(CONNECT_TIME, Dealer::connect(address)).await {
                Ok(Ok(dealer)) => return Ok((dealer, address)),
                Ok(Err(error)) => failure = error.into(),
                Err(_) => failure = anyhow!("{address} does not answer"),
            }
        }
        Err(failure)
    }

    /// `master_finger` decides; without it, the key that was met first. Changes nothing.
    pub(super) fn recognise(
        &self,
        key: PublicKey,
        salt: Option<&SaltKeys>,
    ) -> Result<Acquaintance> {
        let (shown, file) = (key.fingerprint(), &self.pin_file);
        let is_salts = |finger: &_| salt.is_some_and(|salt| salt.master.fingerprint() == *finger);
        let finger = self.finger.filter(|finger| !is_salts(finger));
        ensure!(
            finger.is_none_or(|expected| shown == expected),
            "its key has the fingerprint {shown}, which is not `master_finger`"
        );
        Ok(match PublicKey::load(file) {
            Ok(pinned) if pinned == key => Acquaintance::Pinned,
            _ if finger.is_some() => Acquaintance::New,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            Err(_) if salt.is_some() => Acquaintance::Heir,
            Err(_) => Acquaintance::New,
            Ok(_) => bail!(
                "its key has changed to {shown}; if that is expected, delete {}",
                file.display()
            ),
        })
    }

    /// Keeps to this key from now on. False if a Salt master has yet to vouch for it.
    pub(super) fn vet(&self, key: PublicKey, salt: Option<&SaltKeys>) -> Result<bool> {
        match self.recognise(key, salt)? {
            Acquaintance::Pinned => Ok(true),
            Acquaintance::New => self.pin(key).map(|()| true),
            Acquaintance::Heir => Ok(false),
        }
    }

    pub(super) fn vet_heir(&self, key: PublicKey, salt: &SaltKeys, signature: &[u8]) -> Result<()> {
        ensure!(
            salt.master.has_signed(&Handover::Master(key), signature),
            "it does not have the Salt master's key, {}; it needs `brine key import` and \
             `classic_minions: True`, or else name its own key here as `master_finger`",
            salt.master_file.display()
        );
        self.pin(key)
    }

    fn pin(&self, key: PublicKey) -> Result<()> {
        self.pin_file.parent().map(private::create_dir).transpose()?;
        Ok(key.save(&self.pin_file)?)
    }
}
