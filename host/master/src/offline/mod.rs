//! What commands do with a master's store when they cannot ask the master.

mod keys;
mod registry;

pub use keys::OfflineKeys;
pub use registry::OfflineRegistry;
