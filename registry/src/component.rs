//! Reading a component's manifest and imports, without running or compiling it.

use std::borrow::Cow;

use brine_manifest::{InvalidManifest, Kind, Manifest, SECTION};
use wasmparser::{BinaryReader, BinaryReaderError, Chunk, Parser, Payload, Validator};

use crate::{Digest, Interface, Interfaces};

pub const MAX_MODULE_BYTES: usize = 64 << 20;

const DEVICE: &str = "brine:device/device";

/// A component with exactly one manifest, which imports nothing beyond what that requests.
/// Nobody has vouched for it yet: see [`crate::VerifiedModule`].
pub struct Component {
    bytes: Cow<'static, [u8]>,
    digest: Digest,
    manifest: Manifest,
    interfaces: Vec<Interface>,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidComponent {
    #[error("the module is larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20)]
    TooLarge,
    #[error("this is no WebAssembly component; `brine module build` makes one")]
    NoComponent,
    #[error("the component is damaged: {0}")]
    Damaged(BinaryReaderError),
    #[error("the component has no manifest (a `{SECTION}` section); build it with Brine's SDK")]
    NoManifest,
    #[error(transparent)]
    Manifest(#[from] InvalidManifest),
    #[error("the component does not export {0}; build it with Brine's SDK")]
    NoEntryPoint(&'static str),
    #[error("the component imports {DEVICE}, which is for drivers")]
    NoDriver,
    #[error("the component imports {0:?}, which Brine does not provide")]
    UnknownImport(String),
    #[error("the component needs {needed}, but this host has {provided}; upgrade the host first")]
    NewerThanHost { needed: Interface, provided: Interface },
    #[error("the component imports {import}, but its manifest requests no {capabilities} rule")]
    BeyondManifest { import: Interface, capabilities: String },
}

impl From<BinaryReaderError> for InvalidComponent {
    fn from(cause: BinaryReaderError) -> Self {
        Self::Damaged(cause)
    }
}

impl Component {
    /// Reads the outline only; [`Self::validate`] checks the code.
    pub fn inspect(bytes: Vec<u8>) -> Result<Self, InvalidComponent> {
        Self::read(bytes.into(), Digest::of)
    }

    /// For one inside this program, whose digest the build has worked out. Whatever runs it
    /// checks that digest, as for any module.
    pub fn embedded(bytes: &'static [u8], digest: Digest) -> Result<Self, InvalidComponent> {
        Self::read(bytes.into(), |_| digest)
    }

    fn read(
        bytes: Cow<'static, [u8]>,
        digest: impl FnOnce(&[u8]) -> Digest,
    ) -> Result<Self, InvalidComponent> {
        if bytes.len() > MAX_MODULE_BYTES {
            return Err(InvalidComponent::TooLarge);
        }
        if !Parser::is_component(&bytes) {
            return Err(InvalidComponent::NoComponent);
        }
        let outline = Outline::read(&bytes)?;
        let manifest = match outline.manifests[..] {
            [] => return Err(InvalidComponent::NoManifest),
            [json] => Manifest::from_json(json)?,
            _ => return Err(InvalidManifest::Doubled.into()),
        };
        let exported = |name: &&'static str| {
            let mut exports = outline.exports.iter().copied().filter_map(Interface::parse);
            exports.find(|export| export.name == *name).ok_or(InvalidComponent::NoEntryPoint(name))
        };
        let interfaces = entry_points(manifest.kind).iter().map(exported);
        let mut interfaces = interfaces.collect::<Result<Vec<_>, _>>()?;
        for import in outline.imports {
            let unknown = || InvalidComponent::UnknownImport(import.to_owned());
            interfaces.push(Interface::parse(import).ok_or_else(unknown)?);
        }
        let host = Interfaces::of_this_host();
        for interface in &interfaces {
            check(interface, &manifest, &host)?;
        }
        let digest = digest(&bytes);
        Ok(Self { bytes, digest, manifest, interfaces })
    }

    pub fn validate(&self) -> Result<(), InvalidComponent> {
        Validator::new().validate_all(&self.bytes)?;
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What a host must provide to run it: its entry points, then its imports.
    pub fn interfaces(&self) -> &[Interface] {
        &self.interfaces
    }
}

fn entry_points(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Execution => &["brine:execution/functions"],
        Kind::Driver => &["brine:driver/session", "brine:driver/functions"],
        Kind::Returner => &["brine:returner/sink"],
    }
}

fn check(
    interface: &Interface,
    manifest: &Manifest,
    host: &Interfaces,
) -> Result<(), InvalidComponent> {
    if !host.provides(interface) {
        let needed = interface.clone();
        return Err(match host.counterpart(interface) {
            Some(provided) => InvalidComponent::NewerThanHost { needed, provided },
            None => InvalidComponent::UnknownImport(needed.to_string()),
        });
    }
    if interface.name == DEVICE && manifest.kind != Kind::Driver {
        return Err(InvalidComponent::NoDriver);
    }
    let needed = interface.capabilities();
    if needed.is_empty() || needed.iter().any(|capability| manifest.requests(*capability)) {
        return Ok(());
    }
    let names: Vec<_> = needed.iter().map(|capability| format!("`{capability}:`")).collect();
    Err(InvalidComponent::BeyondManifest {
        import: interface.clone(),
        capabilities: names.join(" or "),
    })
}

#[derive(Default)]
struct Outline<'a> {
    /// From any depth: Rust's linker leaves the section in the core module inside.
    manifests: Vec<&'a [u8]>,
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
}

impl<'a> Outline<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self, BinaryReaderError> {
        let mut outline = Self::default();
        let (mut nested, mut rest) = (vec![Parser::new(0)], bytes);
        while let (depth, Some(current)) = (nested.len(), nested.last_mut())
            && let Chunk::Parsed { consumed, payload } = current.parse(rest, true)?
        {
            rest = &rest[consumed..];
            match payload {
                Payload::ModuleSection { parser, .. }
                | Payload::ComponentSection { parser, .. } => nested.push(parser),
                Payload::End(_) => drop(nested.pop()),
                // Most of the bytes, and `brine call` outlines every bundled module at its start.
                Payload::CodeSectionStart { size, .. } => {
                    current.skip_section();
                    let code = BinaryReader::new(rest, 0).read_bytes(size as usize)?;
                    rest = &rest[code.len()..];
                }
                Payload::CustomSection(section) if section.name() == SECTION => {
                    outline.manifests.push(section.data());
                }
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        outline.imports.push(import?.name.name);
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        outline.exports.push(export?.name.name);
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A component that is nothing but a manifest.
    fn with_manifest(help: &str, requests: &[&str]) -> Vec<u8> {
        let manifest = json!({
            "name": "app", "version": "1", "kind": "execution",
            "help": help, "requests": requests, "functions": [],
        });
        let (name, manifest) = (SECTION.as_bytes(), manifest.to_string());
        let section = [&[name.len() as u8], name, manifest.as_bytes()].concat();
        let length = [0, 7, 14, 21].map(|shift| (section.len() >> shift) as u8 | 0x80);
        [&b"\0asm\x0d\0\x01\0\0"[..], &length, &[0], &section].concat()
    }

    #[test]
    fn a_component_its_manifest_and_its_requests_are_limited() {
        let rule = |bytes: usize| format!("{:a<bytes$}", "read:/");
        let fits = "does not export";
        for (bytes, expected) in [
            (vec![0; (64 << 20) + 1], "larger than the limit of 64 MiB"),
            (with_manifest(&"a".repeat(1 << 20), &[]), "larger than 1048576 bytes"),
            (with_manifest("", &["read:/a"; 256]), fits),
            (with_manifest("", &["read:/a"; 257]), "more than 256 rules"),
            (with_manifest("", &[&rule(4096)]), fits),
            (with_manifest("", &[&rule(4097)]), "at most 4096 bytes"),
        ] {
            let refusal = Component::inspect(bytes).err().unwrap().to_string();
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
