//! Reading certificates, from PEM text or from the system.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::Error;

/// Those in `pem`, or else the system's: for a client that takes a list in place of a [`Trust`].
///
/// [`Trust`]: crate::Trust
pub fn trusted_roots(pem: Option<&str>) -> Result<Vec<CertificateDer<'static>>, Error> {
    match pem {
        Some(pem) => certificates(pem),
        None => Some(of_system()).filter(|roots| !roots.is_empty()).ok_or(Error::NoAuthority),
    }
}

/// At least one.
pub fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let pem = tidy_pem(pem);
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
    Some(found).filter(|found| !found.is_empty()).ok_or(Error::NoCertificate)
}

/// Without what editors and YAML add: a byte order mark, carriage returns, indentation.
pub fn tidy_pem(pem: &str) -> String {
    let lines: Vec<_> = pem.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
    lines.join("\n")
}

/// Read each time, so they take no memory in between, and a newly installed one counts.
pub(crate) fn of_system() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}
