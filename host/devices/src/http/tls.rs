//! TLS to a device whose certificate is vouched for, or pinned.

use std::path::Path;
use std::sync::{Arc, LazyLock, Weak};

use brine_engine::HostError;
use brine_model::Shared;
use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::dial::Stream;
use crate::settings::{Address, Tls, Trust};
use crate::{Result, failed, invalid};

// Its successor needs aws-lc, a second cryptography library.
#[allow(deprecated)]
static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(crypto::ring::default_provider()));

/// One copy for all open sessions, and none while there are none.
static SYSTEM_ROOTS: LazyLock<Shared<Weak<RootCertStore>>> = LazyLock::new(Shared::default);

#[derive(Debug)]
struct Verifier {
    /// Fingerprints that need no authority.
    pinned: Vec<Vec<u8>>,
    authorities: Option<Arc<WebPkiServerVerifier>>,
}

pub fn connector(tls: &Tls) -> Result<TlsConnector> {
    let config = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier::new(&tls.trust)?));
    let mut config = match &tls.client {
        None => config.with_no_client_auth(),
        Some((certificate, key)) => {
            let unusable = || invalid(format!("{} holds no key for `cert_file`", key.display()));
            let key = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| unusable())?;
            config.with_client_auth_cert(certificates(certificate)?, key).map_err(|_| unusable())?
        }
    };
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config).into())
}

pub async fn connect<S: Stream>(
    connector: &TlsConnector,
    address: &Address,
    stream: S,
) -> Result<TlsStream<S>> {
    let name = ServerName::try_from(address.host.clone());
    let name = name.map_err(|_| invalid(format!("'{}' is no name for TLS", address.host)))?;
    connector.connect(name, stream).await.map_err(|error| explain(&error, address))
}

fn explain(error: &std::io::Error, address: &Address) -> HostError {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::General(fault)) => {
            failed(format!("the certificate of {address} {fault}"))
        }
        _ => failed(format!("the TLS handshake with {address} failed: {error}")),
    }
}

impl Verifier {
    fn new(trust: &Trust) -> Result<Self> {
        let (pinned, roots) = match trust {
            Trust::Fingerprint(pinned) => (vec![pinned.to_vec()], Arc::new(RootCertStore::empty())),
            Trust::System => (Vec::new(), system_roots()),
            // The file may hold the device's own, self-signed certificate.
            Trust::Authorities(file) => {
                let trusted = certificates(file)?;
                (trusted.iter().map(fingerprint).collect(), store(trusted))
            }
        };
        let authorities = WebPkiServerVerifier::builder_with_provider(roots, PROVIDER.clone());
        Ok(Self { pinned, authorities: authorities.build().ok() })
    }
}

fn system_roots() -> Arc<RootCertStore> {
    let mut shared = SYSTEM_ROOTS.lock();
    let roots = shared.upgrade();
    let roots = roots.unwrap_or_else(|| store(rustls_native_certs::load_native_certs().certs));
    *shared = Arc::downgrade(&roots);
    roots
}

fn store(certificates: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Arc::new(roots)
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(file)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| invalid(format!("{} holds no certificate in PEM form", file.display())))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file);
    let bytes = bytes.map_err(|e| invalid(format!("cannot read {}: {e}", file.display())))?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
    Ok(lines.join("\n").into_bytes())
}

fn fingerprint(certificate: &CertificateDer) -> Vec<u8> {
    digest(&SHA256, certificate).as_ref().to_vec()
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
        let shown = fingerprint(certificate);
        if self.pinned.contains(&shown) {
            return Ok(ServerCertVerified::assertion());
        }
        let shown = hex::encode(shown);
        let verdict = match &self.authorities {
            Some(trusted) => trusted.verify_server_cert(certificate, chain, name, ocsp, now),
            None if self.pinned.is_empty() => Err(CertificateError::UnknownIssuer.into()),
            None => {
                let fault = format!("is not the pinned one: its fingerprint is {shown}");
                return Err(rustls::Error::General(fault));
            }
        };
        verdict.map_err(|error| {
            rustls::Error::General(format!(
                "is not trusted ({error}). In the `proxy` pillar, name its authority in `ca_file`, \
                 or check its fingerprint and set `tls_fingerprint: {shown}`"
            ))
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
