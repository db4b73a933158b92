//! A module set in use. Identities that were given equal sets share all that is known of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Once, Weak};

use brine_engine::Module;
use brine_manifest::ModuleName;
use brine_model::Shared;
use brine_protocol::link::Readiness;
use brine_registry::{Digest, Entry, Modules, Trust, Untrusted};
use tokio::sync::{Mutex, OnceCell, watch};

use crate::source::Source;

/// A module set, whose signatures count in it, and where its components come from.
#[derive(Clone)]
pub struct Shelf {
    pub(super) set: Arc<Set>,
    pub(super) source: Arc<dyn Source>,
}

pub(super) struct Set {
    modules: Arc<Modules>,
    pub trust: Trust,
    /// Code stays loaded for as long as some set names it.
    slots: HashMap<Digest, Arc<Slot>>,
    trusted: Shared<HashSet<ModuleName>>,
    pub unready: watch::Sender<BTreeMap<ModuleName, Readiness>>,
    pub adopted: Once,
    pub prefetching: Mutex<()>,
}

#[derive(Default)]
pub(super) struct Slot {
    pub fetching: Mutex<()>,
    pub loaded: OnceCell<Module>,
}

/// The sets that are in use.
#[derive(Default)]
pub(super) struct Sets(Shared<Vec<Weak<Set>>>);

impl Sets {
    pub fn share(&self, modules: Arc<Modules>, trust: Trust) -> Arc<Set> {
        let mut listed = self.0.lock();
        listed.retain(|set| set.strong_count() > 0);
        let sets: Vec<_> = listed.iter().filter_map(Weak::upgrade).collect();
        let is_equal = |set: &&Arc<Set>| {
            set.trust == trust && (Arc::ptr_eq(&set.modules, &modules) || set.modules == modules)
        };
        if let Some(equal) = sets.iter().find(is_equal) {
            return equal.clone();
        }
        let slot = |Entry { digest, .. }: &Entry| {
            (
                *digest,
                sets.iter().find_map(|set| set.slots.get(digest).cloned()).unwrap_or_default(),
            )
        };
        let set = Arc::new(Set {
            slots: modules.entries.values().map(slot).collect(),
            modules,
            trust,
            trusted: Shared::default(),
            unready: watch::Sender::default(),
            adopted: Once::new(),
            prefetching: Mutex::default(),
        });
        listed.push(Arc::downgrade(&set));
        set
    }

    pub fn include(&self, digest: Digest) -> bool {
        self.0.lock().iter().filter_map(Weak::upgrade).any(|set| set.slots.contains_key(&digest))
    }
}

impl Shelf {
    pub fn modules(&self) -> &Modules {
        &self.set.modules
    }

    pub fn get(&self, name: &str) -> Option<(&ModuleName, &Entry)> {
        self.modules().entries.get_key_value(name)
    }

    pub fn has_the_set_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.set, &other.set)
    }

    pub fn check(&self, name: &ModuleName, entry: &Entry) -> Result<(), Untrusted> {
        let Set { trust, trusted, modules, .. } = &*self.set;
        if !trusted.lock().contains(name) {
            trust.check_signatures(name, entry.digest, &entry.signatures, &modules.revoked)?;
            trusted.lock().insert(name.clone());
        }
        Ok(())
    }

    /// The modules that are not ready, and why.
    pub fn unready(&self) -> watch::Receiver<BTreeMap<ModuleName, Readiness>> {
        self.set.unready.subscribe()
    }

    pub(super) fn slot(&self, entry: &Entry) -> Arc<Slot> {
        self.set.slots.get(&entry.digest).cloned().unwrap_or_default()
    }

    pub(super) fn report(&self, name: &ModuleName, state: Option<Readiness>) {
        self.set.unready.send_if_modified(|unready| match state {
            Some(state) => unready.insert(name.clone(), state.clone()) != Some(state),
            None => unready.remove(name).is_some(),
        });
    }
}
