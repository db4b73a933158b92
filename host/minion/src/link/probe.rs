//! How far a minion gets with a master, step by step, without changing what it trusts.

use std::net::SocketAddr;

use anyhow::{Error, anyhow};
use brine_model::MinionId;
use brine_protocol::link::{Hello, Role};
use brine_wire::{Identity, PublicKey};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::route::Acquaintance;
use super::salt_keys::SaltKeys;
use super::{CONNECT_TIME, Route, Session};

/// The first thing that is in the way, if any.
pub enum Reach {
    Unreachable(Error),
    NoBrineMaster,
    WrongKey(Error),
    /// The master is there, and the minion has never been to it.
    NotMet(PublicKey),
    Pending,
    Refused(Error),
    NoPublishPort(SocketAddr),
    Welcome,
}

impl Route {
    /// `identity` is `None` if the minion has no key yet.
    pub async fn probe(&self, id: &MinionId, identity: Option<&Identity>) -> Reach {
        let key = match self.shown_key(id).await {
            Ok(key) => key,
            Err(obstacle) => return obstacle,
        };
        let salt = self.salt_pki.as_deref().and_then(|pki| SaltKeys::load(pki).ok()?);
        let identity = match (self.recognise(key, salt.as_ref()), identity) {
            (Err(error), _) => return Reach::WrongKey(error),
            (Ok(Acquaintance::Pinned), Some(identity)) => identity,
            (Ok(_), _) => return Reach::NotMet(key),
        };
        let mut is_pending = false;
        let leave = || {
            is_pending = true;
            false
        };
        match Session::open_or_leave(id, self, identity, Role::Caller, leave).await {
            Err(_) if is_pending => Reach::Pending,
            Err(error) => Reach::Refused(error),
            Ok(session) => {
                let address = session.publish_address(self);
                match session.reaches_publish_port(self).await {
                    true => Reach::Welcome,
                    false => Reach::NoPublishPort(address),
                }
            }
        }
    }

    async fn is_open(&self) -> bool {
        let connecting = TcpStream::connect((&*self.address.host, self.address.port));
        matches!(timeout(CONNECT_TIME, connecting).await, Ok(Ok(_)))
    }

    /// Breaks the handshake off before the master learns who is asking.
    async fn shown_key(&self, id: &MinionId) -> Result<PublicKey, Reach> {
        let (dealer, _) = match self.dial().await {
            Ok(dialled) => dialled,
            Err(_) if self.is_open().await => return Err(Reach::NoBrineMaster),
            Err(error) => return Err(Reach::Unreachable(error)),
        };
        let (nobody, mut shown) = (Identity::generate(), None);
        let look = |key| {
            shown = Some(key);
            Err(anyhow!("seen enough"))
        };
        let hello = Hello {
            version: brine_protocol::VERSION,
            id: id.clone(),
            role: Role::Caller,
            release: brine_protocol::RELEASE.to_owned(),
            handover: None,
        };
        let _ = timeout(CONNECT_TIME, brine_wire::connect(dealer, &nobody, look, &hello)).await;
        shown.ok_or(Reach::NoBrineMaster)
    }
}
