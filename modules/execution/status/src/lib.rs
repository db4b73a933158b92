//! The `status` module.

mod kernel;
mod tools;

/// The kernel's counters, uptime and load.
#[brine_sdk::module(requests = [
    "read:/proc/cpuinfo",
    "read:/proc/diskstats",
    "read:/proc/loadavg",
    "read:/proc/meminfo",
    "read:/proc/mounts",
    "read:/proc/net/dev",
    "read:/proc/net/netstat",
    "read:/proc/stat",
    "read:/proc/uptime",
    "read:/proc/version",
    "read:/proc/vmstat",
    "run:date +*",
    "run:date -u -d @* +*",
    "run:grep -anP -e *",
    "run:nproc",
    "run:ps -efHww",
    "run:stat -f --printf * -- ...",
    "run:w",
    "run:who -s",
])]
mod status {
    use brine_sdk::{Map, Result, map};

    pub use crate::kernel::{
        cpuinfo, cpustats, diskstats, loadavg, meminfo, netdev, netstats, version, vmstats,
    };
    pub use crate::tools::{diskusage, nproc, pid, procs, time, uptime, w};

    /// Return most of this module's reports at once.
    #[function(read_only)]
    pub fn all_status() -> Result<Map> {
        Ok(map! {
            "cpuinfo" => cpuinfo()?,
            "cpustats" => cpustats()?,
            "diskstats" => diskstats()?,
            "diskusage" => diskusage(Vec::new())?,
            "loadavg" => loadavg()?,
            "meminfo" => meminfo()?,
            "netdev" => netdev()?,
            "netstats" => netstats()?,
            "uptime" => uptime()?,
            "vmstats" => vmstats()?,
            "w" => w()?,
        })
    }
}
