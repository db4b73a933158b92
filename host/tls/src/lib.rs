//! Whom a TLS client trusts.

mod certificates;
mod trust;

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;

pub use certificates::{certificates, tidy_pem, trusted_roots};
pub use trust::{Fingerprint, Trust};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the trusted certificates hold no certificate in PEM form")]
    NoCertificate,
    #[error("this system trusts no certificate authority: install ca-certificates")]
    NoAuthority,
    #[error(transparent)]
    Versions(#[from] rustls::Error),
}

/// Trusts the certificates in `pem`, or else the system's.
pub fn client(pem: Option<&str>) -> Result<Arc<ClientConfig>, Error> {
    let trust = match pem {
        Some(pem) => Trust::named(certificates(pem)?),
        None => Trust::system().ok_or(Error::NoAuthority)?,
    };
    Ok(Arc::new(trust.into_builder()?.with_no_client_auth()))
}

/// For a client that must have a configuration, and will not use it.
pub fn trusting_nobody() -> Result<Arc<ClientConfig>, Error> {
    Ok(Arc::new(Trust::nobody().into_builder()?.with_no_client_auth()))
}

pub fn provider() -> Arc<CryptoProvider> {
    // Its successor needs aws-lc, a second cryptography library in every minion.
    #[allow(deprecated)]
    Arc::new(rustls::crypto::ring::default_provider())
}
