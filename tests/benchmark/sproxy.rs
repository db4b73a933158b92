//! `brine sproxy '*' test.ping` on dummy devices that a roster lists and pillar describes.

use std::time::{Duration, Instant};

use crate::harness::{BRINE, Daemon, Fleet};
use crate::{report, time};

const MANY: usize = if cfg!(debug_assertions) { 1000 } else { 10_000 };
const PING: [&str; 4] = ["sproxy", "*", "test.ping", "--static"];

pub fn run() {
    let fleet = Fleet::new();
    fleet.configure_master("roster: file");
    fleet.write("master/srv/pillar/top.sls", "base:\n  '*': [device]");
    fleet.write("master/srv/pillar/device.sls", "proxy: {proxytype: dummy}");

    let expected = list(&fleet, 100);
    println!("100 devices, with nothing compiled yet: {:.2?}", time(&fleet, &PING, &expected));
    report("100 devices", (0..20).map(|_| time(&fleet, &PING, &expected)));

    let expected = list(&fleet, MANY);
    for grains in ["not cached", "cached"] {
        fleet.write("out", "");
        let (started, mut peak) = (Instant::now(), 0.0);
        let mut sproxy = Daemon::start(fleet.command(BRINE).args(PING), fleet.path("out"));
        while let Some(so_far) = peak_megabytes(sproxy.pid()) {
            peak = so_far;
            std::thread::sleep(Duration::from_millis(10));
        }
        let elapsed = started.elapsed();
        assert!(sproxy.wait().success() && sproxy.log() == expected);
        println!("{MANY} devices, grains {grains}: {elapsed:.2?}, peak memory {peak:.0} MB");
    }
}

/// Writes the roster, and returns what the command must print.
fn list(fleet: &Fleet, count: usize) -> String {
    let ids = || (0..count).map(|number| format!("switch{number:05}"));
    let entry = |id| format!("{id}:\n  grains: {{role: leaf}}\n");
    fleet.write("master/roster", ids().map(entry).collect::<String>());
    ids().map(|id| id + ":\n    True\n").collect()
}

/// `None` once the process has ended.
fn peak_megabytes(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}
