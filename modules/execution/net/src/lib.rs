//! The `net` module: Salt's NAPALM functions, over the functions of the device's driver.

mod load;
mod read;
mod template;

use brine_sdk::calls::Call;
use brine_sdk::{Map, Result, Value, map, set_retcode};

/// Read and configure switches and routers. Results are {result, comment, out}, as in NAPALM.
#[brine_sdk::module(requests = [
    "call:driver.*",
    "call:template.render",
    "fileserver:*",
    "grains:*",
    "pillar:*",
])]
mod net {
    pub use crate::load::{commit, compare_config, config_changed, discard_config};
    pub use crate::load::{load_config, load_template, rollback};
    pub use crate::read::{arp, cli, config, connected, facts, interfaces, ipaddrs, lldp};
}

fn driver(function: &str) -> Call {
    Call::new(format!("driver.{function}"))
}

/// A failure keeps NAPALM's shape, and fails the job.
fn answer(out: Result<Value>) -> Map {
    match out {
        Ok(out) => map! { "out" => out, "result" => true, "comment" => "" },
        Err(error) => {
            set_retcode(1);
            map! { "out" => Map::new(), "result" => false, "comment" => error.to_string() }
        }
    }
}
