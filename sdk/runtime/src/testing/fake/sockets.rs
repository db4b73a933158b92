//! Peers that send what the test has scripted.

use std::cell::RefCell;
use std::collections::VecDeque;

use brine_manifest::Access;
use brine_manifest::rule::{Endpoint, Scheme};

pub use super::generated::sockets::sockets::Protocol;
use super::{Outcome, fail};
use crate::host::types::ErrorKind;
use crate::testing::State;

#[derive(Debug)]
pub struct Connection {
    protocol: Protocol,
    /// With its scheme.
    address: String,
    pieces: RefCell<VecDeque<Vec<u8>>>,
}

impl Connection {
    pub fn send(&self, bytes: &[u8]) -> Outcome<()> {
        let address = self.address.clone();
        State::with(|state| state.sent.entry(address).or_default().extend(bytes));
        Ok(())
    }

    pub fn receive(&self, limit: u32) -> Outcome<Vec<u8>> {
        let mut pieces = self.pieces.borrow_mut();
        let mut piece = match (pieces.pop_front(), self.protocol) {
            (None, Protocol::Udp) => return fail(ErrorKind::TimedOut, "no datagram came"),
            (piece, _) => piece.unwrap_or_default(),
        };
        let rest = piece.split_off(piece.len().min(limit as usize));
        if self.protocol == Protocol::Tcp && !rest.is_empty() {
            pieces.push_front(rest);
        }
        Ok(piece)
    }

    /// The script goes on in the clear.
    pub fn start_tls(&self, _trusted_certificates: Option<&str>) -> Outcome<()> {
        Ok(())
    }

    pub fn peer_address(&self) -> String {
        self.address.rsplit('/').next().unwrap_or_default().into()
    }
}

pub fn connect(protocol: Protocol, host: &str, port: u16, _timeout: u64) -> Outcome<Connection> {
    let scheme = match protocol {
        Protocol::Tcp => Scheme::Tcp,
        Protocol::Udp => Scheme::Udp,
    };
    let endpoint = Endpoint { scheme, host, port };
    State::guarded(Access::Net(endpoint), |state| {
        let address = endpoint.to_string();
        Ok(Connection { protocol, pieces: state.peers.answer(&address, "peer").into(), address })
    })
}
