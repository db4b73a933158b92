//! The `service` module.

mod control;
mod query;
mod systemctl;
#[cfg(test)]
mod tests;

/// Services and other units of systemd.
#[brine_sdk::module(requests = [
    "run:systemctl daemon-reload",
    "run:systemctl disable ...",
    "run:systemctl enable ...",
    "run:systemctl force-reload ...",
    "run:systemctl is-active ...",
    "run:systemctl is-enabled ...",
    "run:systemctl list-unit-files ...",
    "run:systemctl list-units ...",
    "run:systemctl mask ...",
    "run:systemctl reload ...",
    "run:systemctl restart ...",
    "run:systemctl show ...",
    "run:systemctl start ...",
    "run:systemctl stop ...",
    "run:systemctl unmask ...",
])]
mod service {
    pub use crate::control::{
        disable, enable, force_reload, mask, reload, restart, start, stop, systemctl_reload, unmask,
    };
    pub use crate::query::{
        available, disabled, enabled, get_all, get_disabled, get_enabled, get_running, get_static,
        masked, missing, show, status,
    };
}
