//! Whom a TLS client trusts.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::HostError;

/// The certificates in `pem`, or else the system's. Those are read each time, so they take no
/// memory in between, and a newly installed one counts at once.
pub fn trusted_roots(pem: Option<&str>) -> Result<Vec<CertificateDer<'static>>, HostError> {
    let roots: Vec<_> = match pem.map(|pem| pem.trim_start_matches('\u{feff}')) {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    };
    match pem {
        _ if !roots.is_empty() => Ok(roots),
        Some(_) => {
            Err(HostError::invalid("the trusted certificates hold no certificate in PEM form"))
        }
        None => Err(HostError::invalid(
            "this system trusts no certificate authority: install ca-certificates",
        )),
    }
}

pub fn provider() -> Arc<CryptoProvider> {
    // Its successor needs aws-lc, a second cryptography library in every minion.
    #[allow(deprecated)]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn client(pem: Option<&str>) -> Result<Arc<ClientConfig>, HostError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted_roots(pem)?);
    let versions =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let verifying = versions.map_err(HostError::invalid)?.with_root_certificates(roots);
    Ok(Arc::new(verifying.with_no_client_auth()))
}
