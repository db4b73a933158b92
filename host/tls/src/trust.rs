//! Checking a server's certificate: it is a pinned one, or else an authority vouches for it.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WantsClientCert, WebPkiServerVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};

use crate::{Error, certificates, provider};

/// The SHA-256 of a certificate.
pub type Fingerprint = [u8; 32];

type Rewording = fn(rustls::Error, Fingerprint) -> rustls::Error;

#[derive(Debug)]
pub struct Trust {
    /// These pass whatever their names and dates.
    pinned: Vec<Fingerprint>,
    authorities: Option<Arc<WebPkiServerVerifier>>,
    algorithms: WebPkiSupportedAlgorithms,
    reword: Rewording,
}

impl Trust {
    pub fn nobody() -> Self {
        Self {
            pinned: Vec::new(),
            authorities: None,
            algorithms: provider().signature_verification_algorithms,
            reword: |refusal, _| refusal,
        }
    }

    /// The system's authorities as they are now; `None` if it has none.
    pub fn system() -> Option<Self> {
        authorities(certificates::of_system()).map(Self::vouched_by)
    }

    /// As [`Self::system`], for thousands of clients: those that exist at once have one copy.
    pub fn shared_system() -> Option<Self> {
        static IN_USE: Mutex<Weak<WebPkiServerVerifier>> = Mutex::new(Weak::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = in_use.upgrade().or_else(|| authorities(certificates::of_system()))?;
        *in_use = Arc::downgrade(&shared);
        Some(Self::vouched_by(shared))
    }

    /// Each is an authority, and may also be the server's own certificate: the usual
    /// `openssl req -x509` marks that as an authority's, which no chain may end in.
    pub fn named(certificates: Vec<CertificateDer<'static>>) -> Self {
        let pinned = certificates.iter().map(fingerprint).collect();
        Self { pinned, authorities: authorities(certificates), ..Self::nobody() }
    }

    pub fn pinned(fingerprint: Fingerprint) -> Self {
        Self { pinned: vec![fingerprint], ..Self::nobody() }
    }

    /// `reword` gets each refusal, with the fingerprint of the certificate that the server showed.
    pub fn rewording(self, reword: Rewording) -> Self {
        Self { reword, ..self }
    }

    pub fn into_builder(self) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, Error> {
        let builder = ClientConfig::builder_with_provider(provider());
        let builder = builder.with_safe_default_protocol_versions()?.dangerous();
        Ok(builder.with_custom_certificate_verifier(Arc::new(self)))
    }

    fn vouched_by(authorities: Arc<WebPkiServerVerifier>) -> Self {
        Self { authorities: Some(authorities), ..Self::nobody() }
    }
}

/// `None` if no certificate can serve as one.
fn authorities(certificates: Vec<CertificateDer<'static>>) -> Option<Arc<WebPkiServerVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().ok()
}

fn fingerprint(certificate: &CertificateDer) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    fingerprint.copy_from_slice(digest(&SHA256, certificate).as_ref());
    fingerprint
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let shown = fingerprint(certificate);
        let verdict = match &self.authorities {
            _ if self.pinned.contains(&shown) => Ok(ServerCertVerified::assertion()),
            Some(trusted) => trusted.verify_server_cert(certificate, chain, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        };
        verdict.map_err(|refusal| (self.reword)(refusal, shown))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
