//! Masters in a tree. [`uplink`] is a syndic's side; the rest is its upper master's.

mod matching;
mod requests;
mod subtrees;
mod uplink;

pub use subtrees::Subtrees;
pub use uplink::{Uplink, Upper};
