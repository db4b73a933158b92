//! What running processes use, as the kernel counts it.

use std::fs;
use std::time::Duration;

/// A process and all that it has started.
pub fn family(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children: String = lists.collect();
    let descendants = children.split_whitespace().flat_map(|child| family(child.parse().unwrap()));
    descendants.chain([pid]).collect()
}

/// `Rss` or `Pss` of a whole family, in units of 2^20 bytes.
pub fn megabytes(pid: u32, measure: &str) -> f64 {
    let kilobytes = |pid| {
        let summary = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        let (_, rest) = summary.split_once(&format!("\n{measure}:"))?;
        rest.split_whitespace().next()?.parse::<f64>().ok()
    };
    family(pid).into_iter().filter_map(kilobytes).sum::<f64>() / 1024.0
}

pub fn processor_time(pid: u32) -> Duration {
    let clock = nix::time::ClockId::pid_cpu_clock_id(nix::unistd::Pid::from_raw(pid.cast_signed()));
    clock.unwrap().now().unwrap().into()
}

pub fn descriptors(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}

/// All traffic on the loopback interface, with its headers.
pub fn loopback_bytes() -> u64 {
    let table = fs::read_to_string("/proc/net/dev").unwrap();
    table.split_once("lo:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}
