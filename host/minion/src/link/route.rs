//! Where one master is, and how it is recognised.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use brine_config::{MasterAddress, MasterEntry, MinionConfig};
use brine_model::private;
use brine_wire::client::Dealer;
use brine_wire::{Fingerprint, PublicKey};
use tokio::time::timeout;

use super::CONNECT_TIME;

#[derive(Clone)]
pub struct Route {
    pub address: MasterAddress,
    /// `None` takes the port that the master announces.
    pub publish_port: Option<u16>,
    pub finger: Option<Fingerprint>,
    /// Keeps the key of the master that was met there first.
    pub pin_file: PathBuf,
}

impl Route {
    pub fn all_of(config: &MinionConfig) -> Vec<Self> {
        let route = |MasterEntry { address, finger }: &MasterEntry| Self {
            address: address.clone(),
            publish_port: config.publish_port,
            finger: *finger,
            pin_file: config.pinned_master_file(address),
        };
        config.masters.entries().iter().map(route).collect()
    }

    /// Resolves the name each time, and tries each of its addresses.
    pub(super) async fn dial(&self) -> Result<(Dealer, SocketAddr)> {
        let addresses = tokio::net::lookup_host((&*self.address.host, self.address.port)).await;
        let mut failure = anyhow!("its name has no address");
        for address in
            addresses.context("its name does not resolve (see `master` in the minion's config)")?
        {
            match timeout(CONNECT_TIME, Dealer::connect(address)).await {
                Ok(Ok(dealer)) => return Ok((dealer, address)),
                Ok(Err(error)) => failure = error.into(),
                Err(_) => failure = anyhow!("{address} does not answer"),
            }
        }
        Err(failure)
    }

    /// `master_finger` decides; without it, the key that was met first.
    pub(super) fn vet(&self, key: PublicKey) -> Result<()> {
        let (shown, file) = (key.fingerprint(), &self.pin_file);
        ensure!(
            self.finger.is_none_or(|expected| shown == expected),
            "its key has the fingerprint {shown}, which is not `master_finger`"
        );
        let pin = || {
            file.parent().map(private::create_dir).transpose()?;
            Ok(key.save(file)?)
        };
        match PublicKey::load(file) {
            Ok(pinned) if pinned == key => Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => pin(),
            _ if self.finger.is_some() => pin(),
            Ok(_) => bail!(
                "its key has changed to {shown}; if that is expected, delete {}",
                file.display()
            ),
            Err(error) => Err(error.into()),
        }
    }
}
