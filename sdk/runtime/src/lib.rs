//! Write a Brine module as ordinary Rust functions.
//!
//! ```ignore
//! /// Facts about this machine.
//! #[brine_sdk::module(requests = ["run:uptime -p"])]
//! mod machine {
//!     use brine_sdk::{Result, process};
//!
//!     /// Say how long the machine has been up.
//!     #[function(read_only)]
//!     pub fn uptime(#[default("It is")] prefix: &str) -> Result<String> {
//!         let output = process::run("uptime", ["-p"])?.check()?;
//!         Ok(format!("{prefix} {}", output.stdout_text().trim()))
//!     }
//! }
//! ```
//!
//! The module runs in a sandbox, where `std::fs`, `std::net` and `std::time::Instant` do not work.
//! It reaches the machine through this crate, as far as its requests and the operator allow.

pub mod calls;
pub mod device;
pub mod driver;
mod error;
mod export;
mod facts;
pub mod files;
pub mod fileserver;
mod host;
pub mod http;
pub mod log;
pub mod master;
pub mod minion;
pub mod process;
pub mod random;
pub mod returner;
pub mod sockets;
pub mod state;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod time;

// The macros' output names this crate, also in its own tests.
#[cfg(test)]
extern crate self as brine_sdk;

pub use brine_manifest as manifest;
pub use brine_sdk_macro::{driver, function, module, returner};
pub use brine_value::{self as value, Map, Value, map};
pub use error::{Context, Error, ErrorKind, Result};
pub use export::{Module, set_retcode};
pub use facts::{config, grains, pillar};

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::driver::{Slot, session};
    pub use crate::export::{Export, Fallible, Plain, manifest, manifest_size};
    pub use crate::host::{bindings, driver_bindings, returner_bindings};
    pub use crate::returner::serve as serve_returner;
}
