//! The `beacons` module. It measures through other modules, and so touches nothing itself.
//!
//! A beacon's config may be pillar, and its errors are logged, so they quote no value.

mod service;
#[cfg(test)]
mod tests;
mod usage;

use brine_sdk::{Map, Result, Value, bail};

/// Alerts that a minion polls for, as `beacons` in its config or pillar asks.
#[brine_sdk::module(requests = [
    "call:file.file_exists",
    "call:ps.disk_partitions",
    "call:ps.disk_usage",
    "call:ps.virtual_memory",
    "call:service.status",
    "call:status.loadavg",
])]
mod beacons {
    pub use crate::service::service;
    pub use crate::usage::{diskusage, load, memusage};
}

fn flag(config: &Map, name: &str) -> Result<Option<bool>> {
    match config.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Bool(flag)) => Ok(Some(*flag)),
        Some(_) => bail!("`{name}` must be True or False"),
    }
}

/// Salt's users write `63`, `63.5` and `63%`.
fn number(value: &Value) -> Option<f64> {
    value.to_string().trim_end_matches('%').trim().parse().ok().filter(|n: &f64| n.is_finite())
}

fn refuse_others(config: &Map, known: &[&str]) -> Result<()> {
    match config.keys().find(|key| !known.contains(&&*key.to_string())) {
        Some(other) => bail!("there is no option `{other}`; there are {}", known.join(", ")),
        None => Ok(()),
    }
}
