//! Grains, pillar and config, by key.

use brine_manifest::Access;

use super::{Result, Sandbox};
use crate::bindings::brine::facts::facts::{Host, Scope};

impl Host for Sandbox {
    async fn get(&mut self, scope: Scope, key: String) -> Result<Option<Vec<u8>>> {
        self.policy.check(match scope {
            Scope::Grains => Access::Grains(&key),
            Scope::Pillar => Access::Pillar(&key),
            Scope::Config => Access::Config(&key),
        })?;
        let facts = self.host.facts(scope).await?;
        let found = match key.as_str() {
            "" => Some(&*facts),
            key => facts.traverse(key, ":"),
        };
        found.map(|value| self.codec.encode(value)).transpose()
    }
}
