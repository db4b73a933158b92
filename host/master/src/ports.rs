//! The TCP ports that a master holds, and the descriptors that their connections take.

use std::io::ErrorKind;
use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use brine_config::MasterConfig;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{setsockopt, sockopt};
use tokio::net::{TcpListener, TcpSocket};

use crate::link::MAX_STRANGERS;

const BACKLOG: u32 = 4096;
const KEEPALIVE_SECONDS: u32 = 300;

pub struct Ports {
    pub(crate) requests: TcpListener,
    pub(crate) publications: TcpListener,
    pub(crate) metrics: Option<TcpListener>,
}

impl Ports {
    pub fn listen(config: &MasterConfig) -> Result<Self> {
        let for_minions =
            |port, option| listen((config.interface, port).into(), "interface", option);
        let for_metrics = |address| listen(address, "metrics_interface", "metrics_port");
        Ok(Self {
            requests: for_minions(config.ret_port, "ret_port")?,
            publications: for_minions(config.publish_port, "publish_port")?,
            metrics: config.metrics.map(for_metrics).transpose()?,
        })
    }
}

/// `interface` and `port` are the options that state the address.
fn listen(address: SocketAddr, interface: &str, port: &str) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    // Classic minions send no heartbeats. Accepted connections inherit these.
    socket.set_keepalive(true)?;
    setsockopt(&socket, sockopt::TcpKeepIdle, &KEEPALIVE_SECONDS)?;
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is in use by another program; stop that, or set `{port}`")
        }
        _ => anyhow!("cannot listen on {address} (`{interface}` and `{port}`): {error}"),
    })
}

pub fn descriptors_needed(minions: usize) -> u64 {
    2 * (minions + MAX_STRANGERS) as u64
}

pub fn raise_descriptor_limit(minions: usize) {
    let Ok((_, limit)) = getrlimit(Resource::RLIMIT_NOFILE) else {
        return;
    };
    let needed = descriptors_needed(minions);
    if setrlimit(Resource::RLIMIT_NOFILE, limit, limit).is_err() || limit < needed {
        tracing::warn!("Only {limit} files may be open; raise the limit to {needed} or more");
    }
}
