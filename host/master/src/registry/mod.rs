//! The running registry: the catalog in force, the stored components, and each minion's set.

mod mirror;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use brine_config::MasterConfig;
use brine_manifest::ModuleName;
use brine_model::{MinionId, Shared};
use brine_protocol::Event;
use brine_registry::catalog::{Change, Release, Subject};
use brine_registry::{
    Blobs, Catalog, Component, Digest, Interfaces, Modules, PublisherKey, Signature, SigningKey,
};
use brine_target::{Expression, Nodegroups, Target, Verdict};
use brine_value::map;
use brine_wire::Identity;
use tokio::sync::{Mutex, MutexGuard};

use crate::fleet::Member;
use crate::store::{self, Audit, AuditKind, Store, usable};
use crate::{MODULES, Master, unblock};

/// Minions of equal standing share one set; past this many kinds, sharing starts over.
const MAX_SHARED_SETS: usize = 1024;

/// All that a minion's set depends on.
type Standing = (Vec<u8>, Interfaces);

pub struct Registry {
    store: Store,
    pub blobs: Blobs,
    key: SigningKey,
    /// A syndic's registry is a copy, which changes only above.
    is_mirror: bool,
    edition: Shared<Arc<Edition>>,
    /// Held from reading the catalog until its change is stored and in force.
    changing: Mutex<()>,
}

/// One state of the catalog, with its targets compiled.
pub struct Edition {
    pub catalog: Arc<Catalog>,
    nodegroups: Nodegroups,
    targets: Vec<(Expression, Target)>,
    sets: Shared<HashMap<Standing, (Digest, Arc<Modules>)>>,
}

impl Registry {
    pub async fn load(
        store: Store,
        config: &MasterConfig,
        identity: &Identity,
        bundled: &[&[u8]],
    ) -> Result<Self> {
        let is_mirror = config.upper.is_some();
        let mirrored = store.mirrored_nodegroups().await?.filter(|_| is_mirror);
        let has_own_modules = mirrored.is_none();
        let nodegroups = mirrored.unwrap_or_else(|| config.common.sources.nodegroups.clone());
        let registry = Self {
            blobs: Blobs::open(config.common.folders.state.join(MODULES))?,
            key: signing_key(identity)?,
            edition: Shared::new(Edition::new(Arc::new(store.catalog().await?), nodegroups)),
            changing: Mutex::default(),
            is_mirror,
            store,
        };
        let mut catalog = Catalog::clone(&registry.edition().catalog);
        let mut at_hand = HashSet::new();
        for bytes in bundled.iter().filter(|_| has_own_modules) {
            registry.blobs.put(bytes)?;
            let component =
                Component::inspect(bytes.to_vec()).context("a bundled module is unfit")?;
            at_hand.insert(component.digest());
            catalog.bundle(Release::bundled(&component, &registry.key));
        }
        if catalog != *registry.edition().catalog {
            let note = format!("Installed the modules of Brine {}", brine_protocol::RELEASE);
            registry.commit(catalog, "bundle", "master", None, note).await?;
        }
        if registry.store.is_shared() {
            registry.stock(&registry.edition().catalog, &at_hand).await?;
        }
        Ok(registry)
    }

    /// Takes up what another master has changed.
    pub async fn reload(&self) -> Result<(), store::Error> {
        let _changing = self.changing.lock().await;
        let (catalog, before) = (self.store.catalog().await?, self.edition());
        if catalog != *before.catalog {
            self.stock(&catalog, &usable(&before.catalog)).await?;
            let mut edition = self.edition.lock();
            *edition = Edition::new(Arc::new(catalog), edition.nodegroups.clone());
        }
        Ok(())
    }

    /// Copies from a cluster's store the components that `catalog` needs, but for those `at_hand`.
    async fn stock(
        &self,
        catalog: &Catalog,
        at_hand: &HashSet<Digest>,
    ) -> Result<(), store::Error> {
        for digest in &usable(catalog) - at_hand {
            let blobs = self.blobs.clone();
            if unblock(move || blobs.get(digest).is_some()).await.unwrap_or(false) {
                continue;
            }
            let (bytes, blobs) = (self.store.component(digest).await?, self.blobs.clone());
            let put =
                unblock(move || anyhow::Ok(blobs.put(&bytes.context("the database lacks it")?)?));
            // It must not hold up a revocation.
            if let Err(error) = put.await.flatten() {
                tracing::error!(
                    "This master cannot serve the component {digest} until it is restarted: {error}"
                );
            }
        }
        Ok(())
    }

    /// A mirror keeps those of its upper master.
    pub fn set_nodegroups(&self, nodegroups: &Nodegroups) {
        if !self.is_mirror {
            let mut edition = self.edition.lock();
            *edition = Edition::new(edition.catalog.clone(), nodegroups.clone());
        }
    }

    pub fn edition(&self) -> Arc<Edition> {
        self.edition.lock().clone()
    }

    pub fn signing_key(&self) -> PublisherKey {
        self.key.public()
    }

    pub async fn push(
        &self,
        bytes: Vec<u8>,
        signatures: Vec<Signature>,
        staged: bool,
        user: &str,
    ) -> Result<String> {
        self.check_is_own()?;
        let inspect =
            || Component::inspect(bytes).and_then(|found| found.validate().map(|()| found));
        let component = unblock(inspect).await??;
        let name = component.manifest().name.clone();
        let _changing = self.changing.lock().await;
        let mut catalog = Catalog::clone(&self.edition().catalog);
        let note = catalog.push(Release::new(&component, signatures, &self.key), staged)?;
        // The bytes first: a crash in between leaves only a blob for `gc`.
        let blobs = self.blobs.clone();
        unblock(move || blobs.put(component.bytes())).await??;
        self.commit(catalog, "push", user, Some(name), note).await
    }

    pub async fn change(&self, change: Change, user: &str) -> Result<String> {
        self.check_is_own()?;
        if let Change::RevokeKey(key) = change {
            anyhow::ensure!(
                key != self.key.public(),
                "that is the master's own key; revoke by digest"
            );
        }
        let _changing = self.changing.lock().await;
        let mut catalog = Catalog::clone(&self.edition().catalog);
        let (name, act) = (change.module().cloned(), act(&change));
        let note = catalog.apply(change)?;
        self.commit(catalog, act, user, name, note).await
    }

    /// Deletes the components of removed and revoked releases. Returns the bytes freed.
    pub async fn collect_blobs(&self) -> Result<u64> {
        let _changing = self.changing.lock().await;
        self.store.collect_components().await?;
        let (needed, blobs) = (usable(&self.edition().catalog), self.blobs.clone());
        Ok(unblock(move || blobs.trim(0, |digest| needed.contains(&digest))).await??)
    }

    /// Nothing changes while the guard lives.
    pub async fn freeze(&self) -> MutexGuard<'_, ()> {
        self.changing.lock().await
    }

    fn check_is_own(&self) -> Result<()> {
        anyhow::ensure!(
            !self.is_mirror,
            "a syndic has the modules of its upper master; change them there"
        );
        Ok(())
    }

    async fn commit(
        &self,
        catalog: Catalog,
        act: &str,
        user: &str,
        module: Option<ModuleName>,
        note: String,
    ) -> Result<String> {
        let catalog = Arc::new(catalog);
        let name = module.as_ref().map(ModuleName::as_str);
        let data = map! { "act" => act, "module" => name, "user" => user, "comment" => &note };
        let event = Event::new(format!("brine/registry/{act}"), data);
        let audit = Audit {
            user: user.to_owned(),
            kind: AuditKind::Registry,
            module,
            action: note.clone(),
        };
        let (before, blobs) = (self.edition().catalog.clone(), self.blobs.clone());
        let shared =
            if self.store.is_shared() { &usable(&catalog) - &usable(&before) } else { [].into() };
        let components =
            unblock(move || shared.into_iter().filter_map(|digest| blobs.get(digest)).collect());
        self.store.update_catalog(before, catalog.clone(), components.await?, audit, event).await?;
        let mut edition = self.edition.lock();
        *edition = Edition::new(catalog, edition.nodegroups.clone());
        Ok(note)
    }
}

pub fn signing_key(identity: &Identity) -> Result<SigningKey> {
    Ok(SigningKey::from_seed(identity.derive("brine module signing"))?)
}

/// The last step of a change's tag.
fn act(change: &Change) -> &'static str {
    match change {
        Change::Rollout { .. } => "rollout",
        Change::Promote { .. } => "promote",
        Change::Rollback { .. } => "rollback",
        Change::Remove { .. } | Change::Unbundle { .. } => "remove",
        Change::Grant { .. } | Change::ResetGrants { .. } => "grant",
        Change::Limit { .. } => "limit",
        Change::RevokeDigest(_) | Change::RevokeKey(_) => "revoke",
        Change::Endorse(_) => "endorse",
        Change::Follow(_) => "sync",
    }
}

impl Master {
    /// The minion as `edition` needs it known. A failed pillar is not tried again here, where it
    /// would hold up every job.
    pub async fn member_for(&self, edition: &Edition, id: &MinionId) -> Member {
        let needs_pillar = edition.targets.iter().any(|(_, target)| target.needs_pillar());
        if needs_pillar && !self.fleet.member(id).pillar_failed {
            self.fleet.complete_pillars([id]).await;
        }
        self.fleet.member(id)
    }
}

impl Edition {
    fn new(catalog: Arc<Catalog>, nodegroups: Nodegroups) -> Arc<Self> {
        let compile = |expression: &Expression| match Target::parse(expression, &nodegroups) {
            Ok(target) => Some((expression.clone(), target)),
            Err(error) => {
                tracing::error!("A rollout's or grant's target no longer holds: {error}");
                None
            }
        };
        let targets = catalog.targets().filter_map(compile).collect();
        Arc::new(Self { catalog, nodegroups, targets, sets: Shared::default() })
    }

    pub fn modules_for(
        &self,
        id: &MinionId,
        member: &Member,
        interfaces: &Interfaces,
    ) -> (Digest, Arc<Modules>) {
        let matches = |wanted: &Expression| {
            let compiled = self.targets.iter().find(|(expression, _)| expression == wanted);
            let verdict = compiled.and_then(|(_, target)| member.matches(id, target).ok());
            verdict.unwrap_or(Verdict::Unknown)
        };
        let subject = Subject { id: id.as_str(), interfaces, matches: &matches };
        let standing = (self.catalog.standing(&subject), interfaces.clone());
        let mut sets = self.sets.lock();
        if sets.len() >= MAX_SHARED_SETS {
            sets.clear();
        }
        let work_out = || {
            let modules = self.catalog.modules_for(&subject);
            (modules.digest(), Arc::new(modules))
        };
        sets.entry(standing).or_insert_with(work_out).clone()
    }
}
