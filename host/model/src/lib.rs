//! Identifiers, calls and clocks that every role shares. No network, no WebAssembly.

mod bind;
mod call;
mod clock;
mod ids;
pub mod private;
mod sync;

pub use bind::{BindError, Bound, WITHHELD};
pub use call::{Argument, Call, nearest};
pub use clock::BootTime;
pub use ids::{InvalidId, Jid, JobId, MinionId, random_bytes};
pub use sync::Shared;
