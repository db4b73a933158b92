//! Whom a TLS client trusts.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the trusted certificates hold no certificate in PEM form")]
    NoCertificate,
    #[error("this system trusts no certificate authority: install ca-certificates")]
    NoAuthority,
    #[error(transparent)]
    Roots(#[from] rustls::client::VerifierBuilderError),
    #[error(transparent)]
    Versions(#[from] rustls::Error),
}

/// The certificates in `pem`, or else the system's. Those are read each time, so they take no
/// memory in between, and a newly installed one counts at once.
pub fn trusted_roots(pem: Option<&str>) -> Result<Vec<CertificateDer<'static>>, Error> {
    let roots: Vec<_> = match pem.map(|pem| pem.trim_start_matches('\u{feff}')) {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    };
    match pem {
        _ if !roots.is_empty() => Ok(roots),
        Some(_) => Err(Error::NoCertificate),
        None => Err(Error::NoAuthority),
    }
}

pub fn provider() -> Arc<CryptoProvider> {
    // Its successor needs aws-lc, a second cryptography library in every minion.
    #[allow(deprecated)]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn client(pem: Option<&str>) -> Result<Arc<ClientConfig>, Error> {
    let (trusted, mut roots) = (trusted_roots(pem)?, RootCertStore::empty());
    roots.add_parsable_certificates(trusted.iter().cloned());
    let authorities = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    let verifier = Verifier {
        named: if pem.is_some() { trusted } else { Vec::new() },
        authorities: authorities?,
    };
    let versions =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = versions?.dangerous();
    Ok(Arc::new(builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()))
}

/// For a client that must have a configuration, and will not use it.
pub fn trusting_nobody() -> Result<Arc<ClientConfig>, Error> {
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth()))
}

/// Also takes a server that holds the very certificate that the user has named. The usual
/// `openssl req -x509` marks one as an authority's, which no chain may end in.
#[derive(Debug)]
struct Verifier {
    named: Vec<CertificateDer<'static>>,
    authorities: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.named.iter().any(|named| named == certificate) {
            true => Ok(ServerCertVerified::assertion()),
            false => self.authorities.verify_server_cert(certificate, chain, name, ocsp, now),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.authorities.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.authorities.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.authorities.supported_verify_schemes()
    }
}
