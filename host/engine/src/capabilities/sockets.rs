//! Outgoing TCP and UDP.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use brine_manifest::rule::{Endpoint, Scheme};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use wasmtime::component::Resource;

use super::{Result, Sandbox, chunk_buffer, net};
use crate::HostError;
use crate::bindings::brine::sockets::sockets::{Host, HostConnection, Protocol};

pub struct Connection {
    socket: Socket,
    /// As the module named it.
    host: String,
    peer: SocketAddr,
    timeout: Duration,
}

enum Socket {
    Tcp(TcpStream),
    /// Connected, so that it hears from no other peer.
    Udp(UdpSocket),
    Tls(Box<TlsStream<TcpStream>>),
    /// After a failed start of TLS.
    Closed,
}

impl Host for Sandbox {
    async fn connect(
        &mut self,
        protocol: Protocol,
        host: String,
        port: u16,
        timeout_milliseconds: u64,
    ) -> Result<Resource<Connection>> {
        let scheme = match protocol {
            Protocol::Tcp => Scheme::Tcp,
            Protocol::Udp => Scheme::Udp,
        };
        let host = &host;
        let endpoint = Endpoint { scheme, host, port };
        let timeout = Duration::from_millis(timeout_milliseconds);
        let policy = &self.policy;
        let connecting = async {
            let addresses = net::permitted_addresses(policy, endpoint).await?;
            let connected = connect_to_any(protocol, host, &addresses, timeout).await;
            connected.map_err(|error| HostError::io(endpoint, error))
        };
        let connection = within(timeout, connecting).await;
        let connection = connection.map_err(|error| HostError::io(endpoint, error))??;
        Ok(self.resources.push(connection)?)
    }
}

impl HostConnection for Sandbox {
    async fn send(&mut self, connection: Resource<Connection>, bytes: Vec<u8>) -> Result<()> {
        let connection = self.resources.get_mut(&connection)?;
        let sending = async {
            match &mut connection.socket {
                Socket::Tcp(stream) => stream.write_all(&bytes).await,
                Socket::Udp(socket) => socket.send(&bytes).await.map(drop),
                Socket::Tls(stream) => stream.write_all(&bytes).await.and(stream.flush().await),
                Socket::Closed => Err(io::ErrorKind::NotConnected.into()),
            }
        };
        let sent = within(connection.timeout, sending).await.flatten();
        sent.map_err(|error| HostError::io(connection.peer, error))
    }

    async fn receive(&mut self, connection: Resource<Connection>, limit: u32) -> Result<Vec<u8>> {
        let connection = self.resources.get_mut(&connection)?;
        let mut chunk = chunk_buffer(limit);
        let receiving = async {
            match &mut connection.socket {
                Socket::Tcp(stream) => stream.read(&mut chunk).await,
                Socket::Udp(socket) => socket.recv(&mut chunk).await,
                Socket::Tls(stream) => stream.read(&mut chunk).await,
                Socket::Closed => Err(io::ErrorKind::NotConnected.into()),
            }
        };
        let count = within(connection.timeout, receiving).await.flatten();
        chunk.truncate(count.map_err(|error| HostError::io(connection.peer, error))?);
        Ok(chunk)
    }

    async fn start_tls(
        &mut self,
        connection: Resource<Connection>,
        trusted_pem: Option<String>,
    ) -> Result<()> {
        let Connection { socket, host, timeout, .. } = self.resources.get_mut(&connection)?;
        let Socket::Tcp(stream) = std::mem::replace(socket, Socket::Closed) else {
            return Err(HostError::invalid("TLS starts once, on an open TCP connection"));
        };
        let name = host.clone().try_into().map_err(HostError::invalid)?;
        let connector = TlsConnector::from(
            brine_tls::client(trusted_pem.as_deref()).map_err(HostError::invalid)?,
        );
        let secured = within(*timeout, connector.connect(name, stream)).await.flatten();
        *socket = Socket::Tls(Box::new(secured.map_err(|error| HostError::io(host, error))?));
        Ok(())
    }

    async fn peer_address(&mut self, connection: Resource<Connection>) -> wasmtime::Result<String> {
        Ok(self.resources.get(&connection)?.peer.ip().to_string())
    }

    async fn drop(&mut self, connection: Resource<Connection>) -> wasmtime::Result<()> {
        self.resources.delete(connection)?;
        Ok(())
    }
}

async fn connect_to_any(
    protocol: Protocol,
    host: &str,
    addresses: &[SocketAddr],
    timeout: Duration,
) -> io::Result<Connection> {
    let mut last_error = io::ErrorKind::AddrNotAvailable.into();
    for (tried, &peer) in addresses.iter().enumerate() {
        // An address that never answers must leave time for the others.
        let share = timeout / (addresses.len() - tried).min(2) as u32;
        match within(share, open(protocol, peer)).await.flatten() {
            Ok(socket) => {
                return Ok(Connection { socket, host: host.to_owned(), peer, timeout });
            }
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

async fn open(protocol: Protocol, peer: SocketAddr) -> io::Result<Socket> {
    match protocol {
        Protocol::Tcp => {
            let stream = TcpStream::connect(peer).await?;
            stream.set_nodelay(true)?;
            Ok(Socket::Tcp(stream))
        }
        Protocol::Udp => {
            let any: IpAddr = match peer {
                SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
                SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
            };
            let socket = UdpSocket::bind((any, 0)).await?;
            socket.connect(peer).await?;
            Ok(Socket::Udp(socket))
        }
    }
}

async fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> io::Result<T> {
    let outcome = tokio::time::timeout(timeout, work).await;
    outcome.map_err(|_| io::ErrorKind::TimedOut.into())
}
