//! The `cmd` states. They call the `cmd` module, or on a device the driver that takes its place.

mod stateful;
mod states;
mod task;

/// The states `cmd.*`: commands and scripts.
#[brine_sdk::module(requests = ["call:cmd.run_all", "call:cmd.script", "read:/"])]
mod cmd_states {
    pub use crate::states::{mod_watch, run, script, wait, wait_script};
}
