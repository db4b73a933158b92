//! The modules inside this program.

use anyhow::Result;
use brine_registry::{Component, Digest};

pub fn components() -> Result<Vec<Component>> {
    let modules = brine_bundled::MODULES.iter().zip(brine_bundled::DIGESTS);
    modules.map(|(bytes, digest)| Ok(Component::embedded(bytes, Digest(*digest))?)).collect()
}
