//! The `ps` module. Its results have the shapes of Python's psutil, on which Salt's rests.

mod disks;
mod machine;
mod process;
mod search;

use brine_common::arguments;
use brine_sdk::{Result, time};

/// Processes, and what they use.
#[brine_sdk::module(requests = [
    "read:/proc",
    "read:/sys/block",
    "run:date -d @* +*",
    "run:getent passwd <user>",
    "run:grep -anP -e *",
    "run:kill -s <signal> <pid>",
    "run:ps auxww",
    "run:stat -f -c '%S %b %f %a' -- <path>",
])]
mod ps {
    pub use crate::disks::{disk_io_counters, disk_partition_usage, disk_partitions, disk_usage};
    pub use crate::machine::{
        boot_time, cpu_percent, cpu_times, network_io_counters, num_cpus, swap_memory,
        total_physical_memory, virtual_memory,
    };
    pub use crate::search::{get_pid_list, kill_pid, pgrep, pkill, proc_info, psaux, status, top};
}

/// The first `N` words of `row` as numbers, with 0 for what is missing or no number.
fn numbers<const N: usize>(row: &str) -> [u64; N] {
    let mut words = row.split_whitespace();
    std::array::from_fn(|_| words.next().and_then(|word| word.parse().ok()).unwrap_or(0))
}

/// The first number on the line of `table` that starts with `label`, or 0.
fn figure(table: &str, label: &str) -> u64 {
    let row = table.lines().find_map(|line| line.strip_prefix(label));
    numbers::<1>(row.unwrap_or_default())[0]
}

/// Linux shows programs 100 ticks a second, whatever its own rate.
fn seconds(ticks: u64) -> f64 {
    ticks as f64 / 100.0
}

/// To one decimal place.
fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 * 1000.0 / whole.max(1) as f64).round() / 10.0
}

fn wait(interval: f64) -> Result<()> {
    arguments::seconds("interval", interval).map(time::sleep)
}
