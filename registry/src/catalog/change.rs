//! What operators do to the catalog. Each change returns the line that history keeps of it.

use brine_manifest::{Capability, Limits, ModuleName, Rule, Version};
use brine_target::Expression;
use serde::{Deserialize, Serialize};

use super::{Audience, Catalog, Grant, Module, Release, Rollout};
use crate::{Digest, PublisherKey, Signature};

const MAX_GRANTS_PER_MODULE: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Rollout {
        name: ModuleName,
        version: Version,
        audience: Audience,
    },
    /// Without a version, the one being rolled out.
    Promote {
        name: ModuleName,
        version: Option<Version>,
    },
    /// Ends a rollout if there is one; else goes back to the release before.
    Rollback {
        name: ModuleName,
    },
    /// Without a version, every pushed release.
    Remove {
        name: ModuleName,
        version: Option<Version>,
    },
    /// Takes the bundled module away, also after upgrades.
    Unbundle {
        name: ModuleName,
    },
    Grant {
        name: ModuleName,
        target: Expression,
        clear: Vec<Capability>,
        add: Vec<Rule>,
    },
    ResetGrants {
        name: ModuleName,
    },
    Limit {
        name: ModuleName,
        limits: Limits,
    },
    RevokeDigest(Digest),
    RevokeKey(PublisherKey),
    /// Adds signatures to releases that are already here.
    Endorse(Vec<(Digest, Signature)>),
    /// Takes over another master's choices. Its releases must have been pushed here first.
    Follow(Box<Catalog>),
}

#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("there is no module {0}; `brine module list` shows them")]
    NoModule(ModuleName),
    #[error("{0} has no version {1}; `brine module show {0}` lists them")]
    NoVersion(ModuleName, Version),
    #[error("the registry has no release with the digest {0}")]
    NoDigest(Digest),
    #[error("{0}@{1} already exists with other content; give this release a new version")]
    VersionTaken(ModuleName, Version),
    #[error("{0}@{1} has been revoked, or its publisher's key has")]
    Revoked(ModuleName, Version),
    #[error("the signature by {0} is not valid for this module; sign it again")]
    BadSignature(PublisherKey),
    #[error("no rollout of {0} is under way; name a version, as in {0}@VERSION")]
    NoRollout(ModuleName),
    #[error("{0} has no earlier release to go back to; `brine module remove {0}` takes it away")]
    NothingEarlier(ModuleName),
    #[error("{0} has no pushed release; --bundled removes a module that comes with Brine")]
    NothingPushed(ModuleName),
    #[error("{0} does not come with Brine")]
    NotBundled(ModuleName),
    #[error("{0} requests no `{1}:` rule, so granting one would permit nothing")]
    NotRequested(ModuleName, Capability),
    #[error("{0} has {MAX_GRANTS_PER_MODULE} grants already; start over with --reset")]
    TooManyGrants(ModuleName),
}

impl Change {
    pub fn module(&self) -> Option<&ModuleName> {
        match self {
            Self::Rollout { name, .. }
            | Self::Promote { name, .. }
            | Self::Rollback { name }
            | Self::Remove { name, .. }
            | Self::Unbundle { name }
            | Self::Grant { name, .. }
            | Self::ResetGrants { name }
            | Self::Limit { name, .. } => Some(name),
            Self::RevokeDigest(_) | Self::RevokeKey(_) | Self::Endorse(_) | Self::Follow(_) => None,
        }
    }
}

impl Catalog {
    /// Makes this build's release the newest bundled one. Operators' choices lie above it.
    pub fn bundle(&mut self, mut release: Release) {
        let module = self.modules.entry(release.manifest.name.clone()).or_default();
        if let Some(index) = module.releases.iter().position(|r| r.digest == release.digest) {
            let known = module.releases.remove(index);
            release.removed = known.removed;
            known.signatures.into_iter().for_each(|signature| release.add_signature(signature));
        }
        module.releases.push(release);
    }

    /// Adds the release and, unless it is only `staged`, makes it current everywhere.
    pub fn push(&mut self, release: Release, staged: bool) -> Result<String, Refused> {
        let (name, digest) = (release.manifest.name.clone(), release.digest);
        let mut version = release.version.clone();
        if let Some(bad) = release.signatures.iter().find(|s| !s.is_valid_for(digest)) {
            return Err(Refused::BadSignature(bad.key));
        }
        let known = self.modules.get(&name).and_then(|module| module.release(digest));
        if self.is_revoked(&release) || known.is_some_and(|known| self.is_revoked(known)) {
            return Err(Refused::Revoked(name, version));
        }
        let releases = &mut self.modules.entry(name.clone()).or_default().releases;
        match releases.iter_mut().find(|r| r.digest == digest || r.version == version) {
            Some(known) if known.digest != digest => {
                return Err(Refused::VersionTaken(name, version));
            }
            Some(known) => {
                known.removed = false;
                version = known.version.clone();
                release.signatures.into_iter().for_each(|s| known.add_signature(s));
            }
            None => releases.push(release),
        }
        if staged {
            return Ok(format!("Staged {name}@{version} ({digest})"));
        }
        self.module(&name)?.promote(digest);
        Ok(format!("Pushed {name}@{version} ({digest})"))
    }

    /// After an error the catalog may be half changed: apply changes to a copy.
    pub fn apply(&mut self, change: Change) -> Result<String, Refused> {
        match change {
            Change::Rollout { name, version, audience } => {
                let digest = self.usable(&name, &version)?;
                let note = format!("Rolled {name}@{version} out to {audience}");
                self.module(&name)?.rollout = Some(Rollout { digest, audience });
                Ok(note)
            }
            Change::Promote { name, version } => self.promote(name, version),
            Change::Rollback { name } => self.roll_back(name),
            Change::Remove { name, version } => self.remove(name, version),
            Change::Grant { name, target, clear, add } => self.grant(name, target, clear, add),
            Change::Unbundle { name } => self.unbundle(name),
            Change::ResetGrants { name } => {
                self.module(&name)?.grants.clear();
                Ok(format!("Granted {name} what it requests, everywhere"))
            }
            Change::Limit { name, limits } => {
                self.module(&name)?.limits = Some(limits);
                Ok(format!("Limited {name} to {limits}"))
            }
            Change::RevokeDigest(digest) => {
                self.revoked.digests.insert(digest);
                Ok(match self.releases().find(|release| release.digest == digest) {
                    Some(found) => {
                        format!("Revoked {}@{} ({digest})", found.manifest.name, found.version)
                    }
                    None => format!("Revoked {digest}, which is not in the registry"),
                })
            }
            Change::RevokeKey(key) => {
                self.revoked.keys.insert(key);
                let count = self.releases().filter(|r| r.publisher == Some(key)).count();
                Ok(format!("Revoked {key}; releases that it published: {count}"))
            }
            Change::Endorse(signatures) => self.endorse(signatures),
            Change::Follow(source) => self.follow(*source),
        }
    }

    fn promote(&mut self, name: ModuleName, version: Option<Version>) -> Result<String, Refused> {
        let module = self.module(&name)?;
        let rolled_out = module.rollout.as_ref().and_then(|rollout| module.release(rollout.digest));
        let version = version.or_else(|| Some(rolled_out?.version.clone()));
        let version = version.ok_or_else(|| Refused::NoRollout(name.clone()))?;
        let digest = self.usable(&name, &version)?;
        self.module(&name)?.promote(digest);
        Ok(format!("Promoted {name}@{version} to the whole fleet"))
    }

    fn roll_back(&mut self, name: ModuleName) -> Result<String, Refused> {
        let current = |catalog: &Self| catalog.current(name.as_str()).map(|r| r.version.clone());
        if self.module(&name)?.rollout.take().is_some() {
            let staying = current(self).map_or("no release".to_owned(), |v| format!("{name}@{v}"));
            return Ok(format!("Ended the rollout of {name}; the fleet has {staying}"));
        }
        let before = current(self);
        // Releases that were revoked or removed lie in between.
        while current(self) == before && self.module(&name)?.promoted.pop().is_some() {}
        match current(self) {
            Some(version) if Some(&version) != before.as_ref() => {
                Ok(format!("Rolled {name} back to {version}"))
            }
            _ => Err(Refused::NothingEarlier(name)),
        }
    }

    fn remove(&mut self, name: ModuleName, version: Option<Version>) -> Result<String, Refused> {
        let module = self.module(&name)?;
        let is_named = |release: &&mut Release| match &version {
            Some(version) => release.version == *version,
            None => !release.bundled,
        };
        let mut removed = Vec::new();
        for release in module.releases.iter_mut().filter(is_named).filter(|r| !r.removed) {
            release.removed = true;
            module.promoted.retain(|digest| *digest != release.digest);
            module.rollout.take_if(|rollout| rollout.digest == release.digest);
            removed.push(format!("{name}@{}", release.version));
        }
        match version {
            _ if !removed.is_empty() => Ok(format!("Removed {}", removed.join(", "))),
            Some(version) => Err(Refused::NoVersion(name, version)),
            None => Err(Refused::NothingPushed(name)),
        }
    }

    fn unbundle(&mut self, name: ModuleName) -> Result<String, Refused> {
        let module = self.module(&name)?;
        let bundled: Vec<_> =
            module.releases.iter().filter(|r| r.bundled).map(|r| r.digest).collect();
        if bundled.is_empty() {
            return Err(Refused::NotBundled(name));
        }
        module.unbundled = true;
        module.promoted.retain(|digest| !bundled.contains(digest));
        module.rollout.take_if(|rollout| bundled.contains(&rollout.digest));
        Ok(format!("Removed the bundled {name}; `promote {name}@VERSION` brings it back"))
    }

    fn grant(
        &mut self,
        name: ModuleName,
        target: Expression,
        clear: Vec<Capability>,
        add: Vec<Rule>,
    ) -> Result<String, Refused> {
        let module = self.modules.get(&name).ok_or_else(|| Refused::NoModule(name.clone()))?;
        let usable: Vec<_> = module.releases.iter().filter(|r| self.is_usable(r)).collect();
        let is_requested = |capability| {
            let also = if capability == Capability::Read { Capability::Write } else { capability };
            usable.iter().any(|r| r.manifest.requests(capability) || r.manifest.requests(also))
        };
        if let Some(idle) = add.iter().map(Rule::capability).find(|c| !is_requested(*c)) {
            return Err(Refused::NotRequested(name, idle));
        }
        if module.grants.len() >= MAX_GRANTS_PER_MODULE {
            return Err(Refused::TooManyGrants(name));
        }
        let release = self.current(name.as_str()).or(usable.last().copied());
        let publisher = release.ok_or_else(|| Refused::NoModule(name.clone()))?.publisher;
        let grant = Grant { publisher, target, clear, add };
        let note = format!("Changed the grants of {name} {grant}");
        self.module(&name)?.grants.push(grant);
        Ok(note)
    }

    fn endorse(&mut self, signatures: Vec<(Digest, Signature)>) -> Result<String, Refused> {
        let count = signatures.len();
        for (digest, signature) in signatures {
            if !signature.is_valid_for(digest) {
                return Err(Refused::BadSignature(signature.key));
            }
            let mut releases = self.modules.values_mut().flat_map(|module| &mut module.releases);
            let release = releases.find(|release| release.digest == digest);
            release.ok_or(Refused::NoDigest(digest))?.add_signature(signature);
        }
        Ok(format!("Added a signature to {count} releases"))
    }

    fn module(&mut self, name: &ModuleName) -> Result<&mut Module, Refused> {
        self.modules.get_mut(name).ok_or_else(|| Refused::NoModule(name.clone()))
    }

    fn usable(&self, name: &ModuleName, version: &Version) -> Result<Digest, Refused> {
        let module = self.modules.get(name).ok_or_else(|| Refused::NoModule(name.clone()))?;
        match module.releases.iter().find(|r| r.version == *version && !r.removed) {
            None => Err(Refused::NoVersion(name.clone(), version.clone())),
            Some(r) if self.is_revoked(r) => Err(Refused::Revoked(name.clone(), version.clone())),
            Some(release) => Ok(release.digest),
        }
    }
}

impl Module {
    fn promote(&mut self, digest: Digest) {
        self.rollout = None;
        self.promoted.retain(|earlier| *earlier != digest);
        let newest_bundled = self.releases.iter().rfind(|release| release.bundled);
        if newest_bundled.is_some_and(|release| release.digest == digest) {
            // Going back to the bundled module means following upgrades again.
            self.unbundled = false;
            self.promoted.clear();
        } else {
            self.promoted.push(digest);
        }
    }
}
