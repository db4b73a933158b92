//! What one minion may run: for each name a digest, its signatures and its grants.

use std::collections::BTreeMap;
use std::sync::Arc;

use brine_manifest::{Limits, ModuleName, Rule, Version};
use serde::{Deserialize, Serialize};

use crate::{Digest, Revocations, Signature};

/// A job names one set and uses it throughout. Numbers only grow: a rollback is a new set.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModuleSet {
    pub number: u64,
    pub modules: Arc<Modules>,
}

/// A set's content, which many minions share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Modules {
    pub entries: BTreeMap<ModuleName, Entry>,
    pub revoked: Revocations,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub version: Version,
    pub digest: Digest,
    pub size: u64,
    pub signatures: Vec<Signature>,
    pub granted: Vec<Rule>,
    pub limits: Limits,
}

/// Enough to tell whether a minion already holds a set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetLabel {
    pub number: u64,
    pub content: Digest,
}

impl ModuleSet {
    pub fn label(&self) -> SetLabel {
        SetLabel { number: self.number, content: self.modules.digest() }
    }
}

impl Modules {
    pub fn digest(&self) -> Digest {
        Digest::of(&brine_value::to_msgpack(self).expect("a set is plain data"))
    }
}
