//! What masters, minions and operators say to each other. Each role has its own closed set.
//!
//! Messages are MessagePack with named fields. A reader ignores fields and messages that it does
//! not know, so a new field must have a default, and a new request needs a new [`VERSION`].

mod event;
mod files;
mod job;
mod key;
pub mod link;
pub mod operator;
pub mod syndic;

pub use event::{Event, EventKind, MAX_TAG_BYTES};
pub use job::{Job, JobRecord, MAX_JOB_BYTES, MAX_RESULT_BYTES, Outcome, Packed, Returners, State};
pub use key::{ClassicKey, Handover, MinionKey};

/// Each side states its own, and both keep to the lower.
pub const VERSION: u32 = 1;

/// This build of Brine, for people to read.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
