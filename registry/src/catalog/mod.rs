//! The master's index of releases, rollouts and grants, and the module set that follows from it.

mod change;
mod follow;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display, Formatter};

use brine_manifest::{Access, Capability, Limits, Manifest, ModuleName, Rule, Version};
use brine_target::{Expression, Verdict};
use serde::{Deserialize, Serialize};

use crate::{
    Component, Digest, Entry, Interface, Interfaces, Modules, PublisherKey, Revocations, Signature,
    SigningKey,
};

pub use change::{Change, Refused};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub modules: BTreeMap<ModuleName, Module>,
    pub revoked: Revocations,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Module {
    /// Oldest first. A removed release stays listed, so that its version is never reused.
    pub releases: Vec<Release>,
    /// The releases that were made current, latest last. Beneath them lie the bundled ones.
    pub promoted: Vec<Digest>,
    pub rollout: Option<Rollout>,
    /// Applied in order, to what the release requests.
    pub grants: Vec<Grant>,
    /// `None` follows the defaults, also when those change.
    pub limits: Option<Limits>,
    /// The operator removed the bundled module, which an upgrade must not bring back.
    pub unbundled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    pub digest: Digest,
    pub size: u64,
    pub manifest: Manifest,
    pub interfaces: Vec<Interface>,
    /// `None` is the master itself.
    pub publisher: Option<PublisherKey>,
    pub signatures: Vec<Signature>,
    pub bundled: bool,
    pub removed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    pub digest: Digest,
    pub audience: Audience,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    Target(Expression),
    /// The minions whose place in the module's own order is before `below`.
    Share {
        percent: u8,
        below: u64,
    },
}

/// Narrows or widens what a publisher's releases of a module may do on some minions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub publisher: Option<PublisherKey>,
    pub target: Expression,
    pub clear: Vec<Capability>,
    pub add: Vec<Rule>,
}

/// The minion that a set is made for.
pub struct Subject<'a> {
    pub id: &'a str,
    pub interfaces: &'a Interfaces,
    pub matches: &'a dyn Fn(&Expression) -> Verdict,
}

impl<'a> Subject<'a> {
    /// A host that no rollout or grant names.
    pub fn untargeted(id: &'a str, interfaces: &'a Interfaces) -> Self {
        Self { id, interfaces, matches: &|_| Verdict::No }
    }
}

impl Catalog {
    /// A later component takes the place of an earlier one of its name.
    pub fn of_bundled(components: &[Component], key: &SigningKey) -> Self {
        let mut catalog = Self::default();
        components.iter().for_each(|component| catalog.bundle(Release::bundled(component, key)));
        catalog
    }

    pub fn modules_for(&self, subject: &Subject) -> Modules {
        let entry = |(name, module): (&ModuleName, &Module)| {
            let rollout = module.rollout.as_ref();
            let early = rollout.filter(|rollout| rollout.audience.includes(name, subject));
            let mut releases = self.candidates(module, early.map(|rollout| rollout.digest));
            let release = releases.find(|release| release.runs_on(subject.interfaces))?;
            Some((name.clone(), module.entry(release, subject)))
        };
        Modules {
            entries: self.modules.iter().filter_map(entry).collect(),
            revoked: self.revoked.clone(),
        }
    }

    /// Two subjects with the same standing and interfaces get the same modules.
    pub fn standing(&self, subject: &Subject) -> Vec<u8> {
        let rollouts =
            self.modules.iter().filter_map(|(name, module)| Some((name, module.rollout.as_ref()?)));
        let is_early =
            rollouts.map(|(name, rollout)| rollout.audience.includes(name, subject).into());
        is_early.chain(self.targets().map(|target| (subject.matches)(target) as u8)).collect()
    }

    /// What minions get that are in no rollout and can run it.
    pub fn current(&self, name: &str) -> Option<&Release> {
        self.candidates(self.modules.get(name)?, None).next()
    }

    pub fn releases(&self) -> impl Iterator<Item = &Release> {
        self.modules.values().flat_map(|module| &module.releases)
    }

    pub fn is_revoked(&self, release: &Release) -> bool {
        release.is_revoked_by(&self.revoked)
    }

    pub fn is_usable(&self, release: &Release) -> bool {
        !release.removed && !self.is_revoked(release)
    }

    /// Every target that a rollout or a grant names.
    pub fn targets(&self) -> impl Iterator<Item = &Expression> {
        self.modules.values().flat_map(|module| {
            let rolled_out = module.rollout.iter().filter_map(|rollout| match &rollout.audience {
                Audience::Target(target) => Some(target),
                Audience::Share { .. } => None,
            });
            rolled_out.chain(module.grants.iter().map(|grant| &grant.target))
        })
    }

    /// As [`Rule::amounts_to_root`], and also through the modules that a `call:` rule reaches.
    pub fn amounts_to_root(&self, rule: &Rule) -> bool {
        let mut reached = HashSet::new();
        let mut rules = vec![rule];
        while let Some(rule) = rules.pop() {
            if rule.amounts_to_root() {
                return true;
            }
            let callees = self.modules.keys().filter_map(|name| self.current(name.as_str()));
            for Release { manifest, .. } in callees {
                let mut names =
                    manifest.functions.iter().map(|f| format!("{}.{}", manifest.name, f.name));
                if rule.capability() == Capability::Call
                    && names.any(|name| rule.covers(Access::Call(&name)))
                    && reached.insert(&manifest.name)
                {
                    rules.extend(&manifest.requests);
                }
            }
        }
        false
    }

    /// The usable releases, best first.
    fn candidates<'a>(
        &'a self,
        module: &'a Module,
        early: Option<Digest>,
    ) -> impl Iterator<Item = &'a Release> {
        let chosen = early.into_iter().chain(module.promoted.iter().rev().copied());
        let bundled = module.releases.iter().rev().filter(|r| r.bundled && !module.unbundled);
        let releases = chosen.filter_map(|digest| module.release(digest)).chain(bundled);
        releases.filter(|release| self.is_usable(release))
    }
}

impl Module {
    pub fn release(&self, digest: Digest) -> Option<&Release> {
        self.releases.iter().find(|release| release.digest == digest)
    }

    fn entry(&self, release: &Release, subject: &Subject) -> Entry {
        let mut granted = release.manifest.requests.clone();
        for grant in self.grants.iter().filter(|grant| grant.publisher == release.publisher) {
            // In doubt, a grant narrows and does not widen.
            let verdict = (subject.matches)(&grant.target);
            if verdict != Verdict::No {
                granted.retain(|rule| !grant.clear.contains(&rule.capability()));
            }
            if verdict == Verdict::Yes {
                granted.extend(grant.add.iter().cloned());
            }
        }
        Entry {
            version: release.version.clone(),
            digest: release.digest,
            size: release.size,
            signatures: release.signatures.clone(),
            granted,
            limits: self.limits.unwrap_or_default(),
        }
    }
}

impl Release {
    /// The first signature names the publisher. The master adds its own, which minions trust by
    /// default.
    pub fn new(component: &Component, mut signatures: Vec<Signature>, master: &SigningKey) -> Self {
        signatures.retain(|signature| signature.key != master.public());
        let publisher = signatures.first().map(|signature| signature.key);
        signatures.push(master.sign(component.digest()));
        Self {
            version: component.manifest().version.clone(),
            digest: component.digest(),
            size: component.bytes().len() as u64,
            manifest: component.manifest().clone(),
            interfaces: component.interfaces().to_vec(),
            publisher,
            signatures,
            bundled: false,
            removed: false,
        }
    }

    /// Each build of Brine has its own bytes, so the version also tells the build.
    pub fn bundled(component: &Component, master: &SigningKey) -> Self {
        let release = Self::new(component, Vec::new(), master);
        let of_build = format!("{}+{}", release.version, &release.digest.abbreviated()[..8]);
        let version = of_build.parse().unwrap_or_else(|_| release.version.clone());
        Self { version, bundled: true, ..release }
    }

    pub fn is_revoked_by(&self, revoked: &Revocations) -> bool {
        revoked.digests.contains(&self.digest)
            || self.publisher.is_some_and(|key| revoked.keys.contains(&key))
    }

    /// For a master that passes on another's release.
    pub fn countersign(&mut self, master: &SigningKey) {
        self.add_signature(master.sign(self.digest));
    }

    fn add_signature(&mut self, signature: Signature) {
        if self.signatures.iter().all(|held| held.key != signature.key) {
            self.signatures.push(signature);
        }
    }

    fn runs_on(&self, host: &Interfaces) -> bool {
        self.interfaces.iter().all(|interface| host.provides(interface))
    }
}

impl Audience {
    /// Exactly `percent` of `fleet`, rounded up. A larger share includes every smaller one, and
    /// no minion changes sides when others come or go.
    pub fn share<'a>(
        module: &ModuleName,
        percent: u8,
        fleet: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut places: Vec<_> = fleet.map(|id| place(module, id)).collect();
        places.sort_unstable();
        let chosen = (places.len() * usize::from(percent)).div_ceil(100);
        let below = match chosen.checked_sub(1).and_then(|last| places.get(last)) {
            Some(last) if percent < 100 => last + 1,
            _ => u64::MAX / 100 * u64::from(percent.min(100)),
        };
        Self::Share { percent, below }
    }

    fn includes(&self, module: &ModuleName, subject: &Subject) -> bool {
        match self {
            Self::Target(target) => (subject.matches)(target) == Verdict::Yes,
            Self::Share { below, .. } => place(module, subject.id) < *below,
        }
    }
}

/// Differs by module, so that the same minions are not always first.
fn place(module: &ModuleName, id: &str) -> u64 {
    let [a, b, c, d, e, f, ..] = Digest::of(format!("{module}/{id}").as_bytes()).0;
    u64::from_be_bytes([a, b, c, d, e, f, 0, 0])
}

impl Display for Audience {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Target(target) => write!(f, "{} '{}'", target.kind, target.text),
            Self::Share { percent, .. } => write!(f, "{percent}% of the fleet"),
        }
    }
}

impl Display for Grant {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let cleared = self.clear.iter().map(|capability| format!("-{capability}"));
        let changes: Vec<_> =
            cleared.chain(self.add.iter().map(|rule| format!("+{rule}"))).collect();
        write!(f, "on {} '{}': {}", self.target.kind, self.target.text, changes.join(", "))
    }
}
