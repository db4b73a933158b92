//! Identifiers, calls and clocks that every role shares. No network, no WebAssembly.

mod bind;
mod call;
mod clock;
mod ids;
pub mod private;
pub mod service;
mod sync;

pub use bind::{BindError, Bound, WITHHELD};
pub use call::{Argument, Call, KEYWORDS_MARK};
pub use clock::BootTime;
pub use ids::{InvalidId, Jid, JobId, MinionId, random_bytes};
pub use sync::Shared;
