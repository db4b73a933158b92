//! The modules that devices get: this program's own, and the master's registry if there is one.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use brine_config::MasterConfig;
use brine_manifest::{Function, Kind};
use brine_master::OfflineRegistry;
use brine_model::Call;
use brine_registry::catalog::{Release, Subject};
use brine_registry::{
    Catalog, Component, Digest, Interfaces, Modules, PublisherKey, SigningKey, Trust,
};
use brine_target::{Candidate, Expression, Target, Verdict};
use brine_value::Map;

pub struct Stock {
    catalog: Catalog,
    signer: PublisherKey,
    bundled: HashMap<Digest, Component>,
    registry: Option<OfflineRegistry>,
    interfaces: Interfaces,
    /// What rollouts and grants name, compiled.
    targets: Vec<(Expression, Target)>,
    /// The one set of all devices, unless a rollout or a grant tells them apart.
    common: Option<Arc<Modules>>,
}

impl Stock {
    pub fn open(config: &MasterConfig) -> Result<Self> {
        // Going on without it would undo its grants and revocations.
        let registry =
            OfflineRegistry::open(config).context("cannot read the master's registry")?;
        let throwaway = SigningKey::generate()?;
        let key = registry.as_ref().map_or(&throwaway, |registry| &registry.signing_key);
        let mut catalog = registry.as_ref().map(|it| it.catalog.clone()).unwrap_or_default();
        let bundled = crate::bundled::components()?;
        bundled.iter().for_each(|component| catalog.bundle(Release::bundled(component, key)));

        let compile = |expression: &Expression| {
            Some((
                expression.clone(),
                Target::parse(expression, &config.common.sources.nodegroups).ok()?,
            ))
        };
        let interfaces = Interfaces::of_this_host();
        let is_plain =
            catalog.modules.values().all(|it| it.rollout.is_none() && it.grants.is_empty());
        Ok(Self {
            signer: key.public(),
            bundled: bundled.into_iter().map(|component| (component.digest(), component)).collect(),
            targets: catalog.targets().filter_map(compile).collect(),
            common: is_plain
                .then(|| catalog.modules_for(&Subject::untargeted("", &interfaces)).into()),
            catalog,
            registry,
            interfaces,
        })
    }

    pub fn modules_for(&self, device: &Candidate) -> Arc<Modules> {
        let matches = |wanted: &Expression| {
            let compiled = self.targets.iter().find(|(expression, _)| expression == wanted);
            compiled.and_then(|(_, target)| target.matches(device).ok()).unwrap_or(Verdict::Unknown)
        };
        let subject = Subject { id: device.id, interfaces: &self.interfaces, matches: &matches };
        self.common.clone().unwrap_or_else(|| self.catalog.modules_for(&subject).into())
    }

    pub fn needs_pillar(&self) -> bool {
        self.targets.iter().any(|(_, target)| target.needs_pillar())
    }

    pub fn blob(&self, digest: Digest) -> Option<Vec<u8>> {
        let own = self.bundled.get(&digest).map(|component| component.bytes().to_vec());
        own.or_else(|| self.registry.as_ref()?.blob(digest))
    }

    pub fn trust(&self) -> Trust {
        Trust::only(self.signer)
    }

    pub fn signature(&self, call: &Call) -> Option<&Function> {
        let (module, function) = call.split();
        self.catalog.current(module)?.manifest.function(function)
    }

    /// Each one's current version.
    pub fn drivers(&self) -> Map {
        let current =
            self.catalog.modules.keys().filter_map(|name| self.catalog.current(name.as_str()));
        let drivers = current.filter(|release| release.manifest.kind == Kind::Driver);
        drivers
            .map(|it| (it.manifest.name.as_str().into(), it.version.to_string().into()))
            .collect()
    }
}
