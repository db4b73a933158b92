//! Outgoing TCP and UDP, under `net:` rules. The host resolves the name and checks the address.

use std::io;
use std::time::Duration;

use crate::host::sockets::{self, Protocol};
use crate::{Error, Result, host, time};

/// The timeout holds for connecting, and for each later operation.
pub fn tcp(host: &str, port: u16, timeout: Duration) -> Result<Connection> {
    connect(Protocol::Tcp, host, port, timeout)
}

/// Each write is one datagram, and so is each read.
pub fn udp(host: &str, port: u16, timeout: Duration) -> Result<Connection> {
    connect(Protocol::Udp, host, port, timeout)
}

fn connect(protocol: Protocol, host: &str, port: u16, timeout: Duration) -> Result<Connection> {
    let timeout = time::milliseconds(timeout);
    Ok(Connection(sockets::connect(protocol, host, port, timeout)?))
}

#[derive(Debug)]
pub struct Connection(sockets::Connection);

impl Connection {
    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.send(bytes)?)
    }

    /// At most `limit` bytes. Over TCP, none at all means that the peer has closed.
    pub fn receive(&mut self, limit: u32) -> Result<Vec<u8>> {
        Ok(self.0.receive(limit)?)
    }

    /// Goes on over TLS, with the peer verified as the host that was dialled. Certificates (PEM)
    /// are trusted in place of the system's.
    pub fn start_tls(&mut self, trusted_certificates: Option<&str>) -> Result<()> {
        Ok(self.0.start_tls(trusted_certificates)?)
    }

    pub fn peer_address(&self) -> String {
        self.0.peer_address()
    }
}

impl io::Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        host::read_into(buffer, |limit| self.0.receive(limit))
    }
}

impl io::Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes).map_err(Error::from)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
