//! TLS to a device whose certificate is vouched for, or pinned.

use std::path::Path;
use std::sync::Arc;

use brine_engine::HostError;
use brine_tls::Fingerprint;
use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::dial::Stream;
use crate::settings::{Address, Tls, Trust};
use crate::{Result, failed, invalid};

pub fn connector(tls: &Tls) -> Result<TlsConnector> {
    let config = trust(&tls.trust)?.into_builder().map_err(failed)?;
    let mut config = match &tls.client {
        None => config.with_no_client_auth(),
        Some((certificate, key)) => {
            let unusable = || invalid(format!("{} holds no key for `cert_file`", key.display()));
            let pem = brine_tls::tidy_pem(&read(key)?);
            let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| unusable())?;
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

fn trust(setting: &Trust) -> Result<brine_tls::Trust> {
    use brine_tls::Trust as Trusted;
    Ok(match setting {
        Trust::Fingerprint(pinned) => Trusted::pinned(*pinned).rewording(not_pinned),
        Trust::Authorities(file) => Trusted::named(certificates(file)?).rewording(not_trusted),
        // Even with no authority, the handshake is worth it: it tells the fingerprint to pin.
        Trust::System => {
            Trusted::shared_system().unwrap_or_else(Trusted::nobody).rewording(not_trusted)
        }
    })
}

fn not_pinned(_: rustls::Error, shown: Fingerprint) -> rustls::Error {
    let shown = hex::encode(shown);
    rustls::Error::General(format!("is not the pinned one: its fingerprint is {shown}"))
}

fn not_trusted(refusal: rustls::Error, shown: Fingerprint) -> rustls::Error {
    rustls::Error::General(format!(
        "is not trusted ({refusal}). In the `proxy` pillar, name its authority in `ca_file`, \
         or check its fingerprint and set `tls_fingerprint: {}`",
        hex::encode(shown)
    ))
}

fn explain(error: &std::io::Error, address: &Address) -> HostError {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::General(fault)) => {
            failed(format!("the certificate of {address} {fault}"))
        }
        _ => failed(format!("the TLS handshake with {address} failed: {error}")),
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found = brine_tls::certificates(&read(file)?);
    found.map_err(|_| invalid(format!("{} holds no certificate in PEM form", file.display())))
}

fn read(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file);
    let bytes = bytes.map_err(|e| invalid(format!("cannot read {}: {e}", file.display())))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
