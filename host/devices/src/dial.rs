//! Reaching a device, and saying why that failed.

use std::io;
use std::time::Duration;

use brine_engine::{ErrorKind, HostError};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::settings::Address;
use crate::{Result, failed};

/// A socket, a tunnel through a jump host, or TLS over either.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

pub async fn tcp(address: &Address, limit: Duration) -> Result<TcpStream> {
    let connecting = async {
        let found = tokio::net::lookup_host((address.host.as_str(), address.port)).await;
        let unknown = |_| failed(format!("the name '{}' cannot be resolved", address.host));
        let found: Vec<_> = found.map_err(unknown)?.collect();
        let refusal = |error: io::Error| match error.kind() {
            io::ErrorKind::ConnectionRefused => failed(format!("{address} refused the connection")),
            _ => failed(format!("cannot connect to {address}: {error}")),
        };
        let stream = TcpStream::connect(&*found).await.map_err(refusal)?;
        stream.set_nodelay(true).map_err(refusal)?;
        Ok(stream)
    };
    within(limit, address, "accept a connection", connecting).await
}

/// `step` completes "it did not ...".
pub async fn within<T>(
    limit: Duration,
    address: &Address,
    step: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
        let message = format!("timed out: {address} did not {step} within {}", seconds(limit));
        Err(HostError::new(ErrorKind::TimedOut, message))
    })
}

fn seconds(duration: Duration) -> String {
    format!("{} s", (duration.as_secs_f64() * 10.0).round() / 10.0)
}

pub fn too_large(address: &Address, limit: usize) -> HostError {
    let megabytes = limit >> 20;
    let message = format!("{address} sent more than {megabytes} MB (limit `output_mb`)");
    HostError::new(ErrorKind::TooLarge, message)
}
