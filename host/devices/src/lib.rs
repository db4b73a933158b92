//! Sessions with devices: their settings, SSH and TLS.
//!
//! A driver speaks the device's language. This crate dials, logs in and keeps the credentials, and
//! it decides when a driver's instance starts and ends.

mod backoff;
mod credentials;
mod dial;
mod http;
mod link;
mod mask;
mod places;
mod session;
mod settings;
mod ssh;

pub use session::{Device, Error, Held};
pub use settings::{InvalidSettings, Settings};

use brine_engine::{ErrorKind, HostError};

/// What a driver is told. The message is a whole sentence, fit for the operator.
type Result<T, E = HostError> = std::result::Result<T, E>;

fn failed(message: impl std::fmt::Display) -> HostError {
    HostError::new(ErrorKind::Other, message)
}

fn invalid(message: impl std::fmt::Display) -> HostError {
    HostError::new(ErrorKind::Invalid, message)
}

/// For files and key derivation, which must not hold up the thread that other devices share.
async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}
