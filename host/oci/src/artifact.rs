//! The Wasm OCI artifact layout: a config, and the component as the only layer.

use std::collections::HashMap;

use brine_registry::{Component, Digest, MAX_MODULE_BYTES, Signature, SignatureFile};
use serde::Deserialize;
use serde_json::json;

use crate::error::{Error, inert};

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// Holds what a `.sig` file holds.
const SIGNATURES: &str = "brine.signatures";
/// The layout requires a time. A fixed one gives the same module the same pin at every push.
const CREATED: &str = "1970-01-01T00:00:00Z";

/// The two JSON documents that go with a component.
pub struct Artifact {
    pub config: String,
    pub manifest: String,
}

pub struct Layer {
    pub digest: Digest,
    pub size: u64,
}

#[derive(Deserialize)]
struct Manifest {
    config: Option<Descriptor>,
    #[serde(default)]
    layers: Vec<Descriptor>,
    annotations: Option<HashMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    size: u64,
}

impl Artifact {
    pub fn of(component: &Component, signatures: &[Signature]) -> Self {
        let (module, digest) = (component.manifest(), component.digest().to_string());
        let mut imports: Vec<_> =
            (component.interfaces().iter().map(ToString::to_string)).collect();
        let exports: Vec<_> = imports.drain(..1).collect();
        let config = json!({
            "created": CREATED,
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [digest],
            "component": { "exports": exports, "imports": imports },
        })
        .to_string();
        let signatures = signatures.to_vec();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": {
                "mediaType": CONFIG_TYPE,
                "digest": Digest::of(config.as_bytes()).to_string(),
                "size": config.len(),
            },
            "layers": [{
                "mediaType": LAYER_TYPE,
                "digest": digest,
                "size": component.bytes().len(),
                "annotations": { "org.opencontainers.image.title": format!("{}.wasm", module.name) },
            }],
            "annotations": {
                "org.opencontainers.image.version": module.version,
                SIGNATURES: json!(SignatureFile { signatures }).to_string(),
            },
        })
        .to_string();
        Self { config, manifest }
    }
}

/// What a manifest says to download, and the signatures in it. Other tools' artifacts have none.
pub fn read(manifest: &[u8]) -> Result<(Layer, Vec<Signature>), Error> {
    let refuse = |problem: String| Error::NoArtifact(inert(problem));
    let manifest: Manifest = serde_json::from_slice(manifest)
        .map_err(|error| refuse(format!("its manifest is malformed: {error}")))?;
    let layer = match (&manifest.config, &manifest.layers[..]) {
        (None, _) => Err("it has no config, like an index of images".to_owned()),
        (Some(config), _) if config.media_type != CONFIG_TYPE => {
            Err(format!("its config has the type {}", config.media_type))
        }
        (_, [layer]) if layer.media_type == LAYER_TYPE => Ok(layer),
        (_, [layer]) => Err(format!("its layer has the type {}", layer.media_type)),
        (_, layers) => Err(format!("it has {} layers instead of one", layers.len())),
    };
    let Descriptor { digest, size, .. } = layer.map_err(refuse)?;
    let (digest, size) = (digest.parse().map_err(refuse)?, *size);
    let (what, limit) = ("the module", MAX_MODULE_BYTES as u64);
    if size > limit {
        return Err(Error::TooLarge { what, limit });
    }
    let file = match manifest.annotations.unwrap_or_default().get(SIGNATURES) {
        Some(json) => {
            serde_json::from_str(json).map_err(|error| Error::Signatures(inert(error)))?
        }
        None => SignatureFile::default(),
    };
    Ok((Layer { digest, size }, file.signatures))
}
