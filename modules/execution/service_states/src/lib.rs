//! The `service` states. They call the `service` module, or on a device the driver in its place.

mod service;
mod states;

/// The states `service.*`: whether a service runs, and whether it starts at boot.
#[brine_sdk::module(requests = ["call:service.*"])]
mod service_states {
    pub use crate::states::{dead, disabled, enabled, masked, mod_watch, running, unmasked};
}
