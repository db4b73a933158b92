//! Modules as artifacts: what they are, who vouches for them, and who gets which.
//!
//! Nothing here runs a module or speaks to a network.

mod blobs;
pub mod catalog;
mod component;
mod digest;
mod interface;
mod set;
mod signature;
mod trust;

pub use blobs::Blobs;
pub use catalog::Catalog;
pub use component::{Component, InvalidComponent, MAX_MODULE_BYTES};
pub use digest::Digest;
pub use interface::{Interface, Interfaces};
pub use set::{Entry, ModuleSet, Modules, SetLabel};
pub use signature::{KeyError, PublisherKey, Signature, SignatureFile, SigningKey};
pub use trust::{Revocations, Trust, Untrusted, VerifiedModule};
