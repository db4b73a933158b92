//! An SSH connection to a device, directly or through a jump host.

mod channel;
mod known_hosts;
mod login;

use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use brine_engine::HostError;
use russh::client::{self, GexParams, Msg};
use russh::keys::PublicKeyOrCertificate;
use russh::{ChannelStream, Disconnect, Preferred, kex, mac};

pub use channel::{Channel, Purpose};
use known_hosts::KnownHost;

use crate::credentials::Credentials;
use crate::dial::{self, within};
use crate::settings::{Address, Ssh};
use crate::{Result, Settings, failed, unblock};

pub const PORT: u16 = 22;
pub const NETCONF_PORT: u16 = 830;

/// With three unanswered ones, this is how a dead link shows during a long command.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30);
const FAREWELL: Duration = Duration::from_millis(200);
/// Packets that wait for the driver to read them, before the device has to wait.
const MAX_UNREAD_PACKETS: usize = 64;
/// The smallest, preferred and largest group, in bits.
const DIFFIE_HELLMAN_GROUPS: (usize, usize, usize) = (2048, 3072, 8192);
/// For devices that have nothing better, so they come last.
const OLDER_KEY_EXCHANGES: [kex::Name; 5] = [
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_GEX_SHA1,
    kex::DH_G14_SHA1,
];

type Handle = client::Handle<Verifier>;

pub struct Connection {
    pub address: Address,
    /// Which of the passwords opened it.
    pub password: Option<usize>,
    handle: Handle,
    _socket: Option<HangUpOnDrop>,
}

/// A server to log in to: the device, or its jump host.
pub struct Hop<'a> {
    pub address: &'a Address,
    pub credentials: &'a Credentials,
    pub ssh: &'a Ssh,
    /// For their timeouts.
    pub settings: &'a Settings,
    /// The file of the host keys that were accepted as new.
    pub learned: &'a Path,
}

/// russh's task owns the socket, and would keep it while a device hangs.
struct HangUpOnDrop(TcpStream);

struct Verifier(Option<KnownHost>);

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    HostKey(#[from] HostError),
    #[error(transparent)]
    Protocol(#[from] russh::Error),
}

impl Connection {
    pub async fn open(hop: Hop<'_>, jump_host: Option<&Self>) -> Result<Self> {
        let (address, limit) = (hop.address.clone(), hop.settings.connect_timeout);
        let (mut handle, socket) = match jump_host {
            Some(jump_host) => (hop.greet(jump_host.tunnel(&address, limit).await?).await?, None),
            None => {
                let stream = dial::tcp(&address, limit).await?;
                let copy = stream.as_fd().try_clone_to_owned();
                let copy = copy.map_err(|e| failed(format!("cannot connect to {address}: {e}")))?;
                let socket = HangUpOnDrop(copy.into());
                (hop.greet(stream).await?, Some(socket))
            }
        };
        let login = login::log_in(&mut handle, &hop);
        let password = within(hop.settings.timeout, &address, "complete the login", login).await?;
        Ok(Self { address, password, handle, _socket: socket })
    }

    pub fn is_closed(&self) -> bool {
        self.handle.is_closed()
    }

    pub async fn channel(&self, purpose: Purpose<'_>, limit: Duration) -> Result<Channel> {
        let opening = async {
            let opened = self.handle.channel_open_session().await;
            let opened = opened.map_err(|error| lost(&self.address, error))?;
            Channel::start(opened, purpose, self.address.clone()).await
        };
        within(limit, &self.address, "open a channel", opening).await
    }

    pub async fn tunnel(&self, to: &Address, limit: Duration) -> Result<ChannelStream<Msg>> {
        let opening = async {
            let opened = self.handle.channel_open_direct_tcpip(&to.host, to.port.into(), "::1", 0);
            let unreachable =
                |e| failed(format!("jump host {} cannot reach {to}: {e}", self.address));
            opened.await.map_err(unreachable)
        };
        Ok(within(limit, &self.address, &format!("reach {to}"), opening).await?.into_stream())
    }

    /// Spares the device's log a complaint about a broken connection.
    pub async fn close(mut self) {
        if self.handle.disconnect(Disconnect::ByApplication, "", "").await.is_ok() {
            let _ = tokio::time::timeout(FAREWELL, &mut self.handle).await;
        }
    }
}

impl Hop<'_> {
    /// Ends with the host key checked, and nothing of ours revealed.
    async fn greet(&self, stream: impl dial::Stream) -> Result<Handle> {
        let (address, ssh) = (self.address.clone(), self.ssh.clone());
        let learned = self.learned.to_owned();
        let known = unblock(move || KnownHost::look_up(address, &ssh, &learned)).await?;
        let greeting = async {
            let config = Arc::new(config(&known)?);
            let connected = client::connect_stream(config, stream, Verifier(Some(known))).await;
            connected.map_err(|refusal| refusal.explain(self.address))
        };
        within(self.settings.connect_timeout, self.address, "answer over SSH", greeting).await
    }
}

fn config(known: &KnownHost) -> Result<client::Config> {
    let mut preferred = Preferred::DEFAULT;
    preferred.kex.to_mut().extend(OLDER_KEY_EXCHANGES);
    preferred.mac.to_mut().extend([mac::HMAC_SHA1_ETM, mac::HMAC_SHA1]);
    preferred.key.to_mut().sort_by_key(|algorithm| !known.has_key_for(algorithm));
    let (smallest, best, largest) = DIFFIE_HELLMAN_GROUPS;
    Ok(client::Config {
        preferred,
        gex: GexParams::new(smallest, best, largest).map_err(failed)?,
        keepalive_interval: Some(KEEPALIVE_INTERVAL),
        channel_buffer_size: MAX_UNREAD_PACKETS,
        ..Default::default()
    })
}

fn lost(address: &Address, cause: russh::Error) -> HostError {
    match cause {
        russh::Error::ChannelOpenFailure(reason) => {
            failed(format!("{address} refused a channel ({reason:?})"))
        }
        _ => failed(format!("the connection to {address} was lost")),
    }
}

impl Refusal {
    fn explain(self, address: &Address) -> HostError {
        match self {
            Self::HostKey(error) => error,
            Self::Protocol(russh::Error::NoCommonAlgo { kind, theirs, .. }) => failed(format!(
                "{address} offers no SSH algorithm ({kind:?}) that Brine has, only {:.500?}",
                theirs.join(", ")
            )),
            Self::Protocol(error) => {
                failed(format!("the SSH handshake with {address} failed: {error}"))
            }
        }
    }
}

impl client::Handler for Verifier {
    type Error = Refusal;

    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> Result<bool, Refusal> {
        let Some(known) = self.0.take() else {
            return Ok(false);
        };
        let key = key.public_key();
        unblock(move || known.check(&key)).await?;
        Ok(true)
    }
}

impl Drop for HangUpOnDrop {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
