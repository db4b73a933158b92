//! Pushing modules to an OCI registry, and pulling them from one.
//!
//! The distribution API is spoken over `ureq`, which Brine has anyway. `oci-client` would bring a
//! second HTTP stack (reqwest and hyper) into the build and the binary, for five kinds of request.

mod artifact;
mod client;
mod error;
mod login;
mod reference;
#[cfg(test)]
mod tests;
mod transport;

use brine_registry::{Component, Signature};

use artifact::Artifact;
use client::Client;
pub use error::Error;
use login::Purpose;
use reference::Reference;
use transport::Transport;

/// Not `Debug`, since it holds a password.
#[derive(Clone, Default)]
pub struct Options {
    /// Speak HTTP without TLS, which shows the password to the network.
    pub plain_http: bool,
    /// A user name and a password, sent only when the registry asks for a login.
    pub credentials: Option<(String, String)>,
}

/// Stores the module and its signatures, and returns the reference with its digest pinned.
///
/// A missing tag is the module's version. The tag moves last, so an interrupted push leaves it as it was.
pub fn push(
    reference: &str,
    component: &Component,
    signatures: &[Signature],
    options: &Options,
) -> Result<String, Error> {
    let reference = Reference::parse(reference)?;
    let reference = reference.to_push(component.manifest().version.as_str())?;
    let transport = Transport::new(&reference, options)?;
    let client = Client::new(transport, &reference, options, Purpose::Push)?;
    let digest = upload(client, component, signatures)?;
    Ok(format!("{reference}@{digest}"))
}

/// Fetches a module and its signatures. Whether to trust them is the caller's question.
///
/// A missing tag is `latest`.
pub fn pull(reference: &str, options: &Options) -> Result<(Component, Vec<Signature>), Error> {
    let reference = Reference::parse(reference)?;
    let transport = Transport::new(&reference, options)?;
    download(Client::new(transport, &reference, options, Purpose::Pull)?)
}

fn upload(
    mut client: Client,
    component: &Component,
    signatures: &[Signature],
) -> Result<brine_registry::Digest, Error> {
    let Artifact { config, manifest } = Artifact::of(component, signatures);
    client.put_blob(component.bytes())?;
    client.put_blob(config.as_bytes())?;
    client.put_manifest(manifest.as_bytes())
}

fn download(mut client: Client) -> Result<(Component, Vec<Signature>), Error> {
    let (layer, signatures) = artifact::read(&client.manifest()?)?;
    let bytes = client.blob(layer.digest, layer.size)?;
    Ok((Component::inspect(bytes)?, signatures))
}
