//! Whose signature a host accepts, and the one way to a [`VerifiedModule`].

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use brine_manifest::ModuleName;
use brine_value::glob;
use serde::{Deserialize, Serialize};

use crate::{Component, Digest, InvalidComponent, PublisherKey, Signature};

/// The keys that a host trusts, each for some module names (globs).
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Trust(BTreeMap<PublisherKey, Vec<String>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revocations {
    pub digests: BTreeSet<Digest>,
    pub keys: BTreeSet<PublisherKey>,
}

/// A component that a trusted key has signed under this name. The engine runs nothing else.
pub struct VerifiedModule(Component);

#[derive(Debug, thiserror::Error)]
pub enum Untrusted {
    #[error("it has been revoked")]
    Revoked,
    #[error("no key that this host trusts for that name has signed it (see `module_publishers`)")]
    NoTrustedSignature,
    #[error("its content does not match the digest that was signed")]
    Altered,
    #[error("its manifest calls it {0}")]
    Misnamed(ModuleName),
    #[error(transparent)]
    Invalid(#[from] InvalidComponent),
}

impl Trust {
    /// Trusts `key` for every module.
    pub fn only(key: PublisherKey) -> Self {
        Self([(key, vec!["*".to_owned()])].into())
    }

    pub fn verify(
        &self,
        name: &ModuleName,
        digest: Digest,
        signatures: &[Signature],
        revoked: &Revocations,
        bytes: Vec<u8>,
    ) -> Result<VerifiedModule, Untrusted> {
        self.check_signatures(name, digest, signatures, revoked)?;
        // Before anything parses the bytes.
        if Digest::of(&bytes) != digest {
            return Err(Untrusted::Altered);
        }
        let component = Component::inspect(bytes)?;
        match &component.manifest().name {
            own if own == name => Ok(VerifiedModule(component)),
            other => Err(Untrusted::Misnamed(other.clone())),
        }
    }

    /// The part of [`Self::verify`] that needs no bytes: for a module that is already loaded,
    /// or not fetched yet.
    pub fn check_signatures(
        &self,
        name: &ModuleName,
        digest: Digest,
        signatures: &[Signature],
        revoked: &Revocations,
    ) -> Result<(), Untrusted> {
        if revoked.digests.contains(&digest) {
            return Err(Untrusted::Revoked);
        }
        let vouches = |signature: &Signature| {
            let mut names = self.0.get(&signature.key).into_iter().flatten();
            names.any(|pattern| glob::matches(pattern, name.as_str()))
                && !revoked.keys.contains(&signature.key)
                && signature.is_valid_for(digest)
        };
        match signatures.iter().any(vouches) {
            true => Ok(()),
            false => Err(Untrusted::NoTrustedSignature),
        }
    }
}

impl Deref for VerifiedModule {
    type Target = Component;

    fn deref(&self) -> &Component {
        &self.0
    }
}
