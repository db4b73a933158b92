//! Mounts and block devices.

use brine_common::kernel::{self, Mount, read};
use brine_common::programs::output;
use brine_sdk::{Map, Result, Value, ensure, files, function, map};

use crate::{numbers, percent};

const SECTOR_BYTES: u64 = 512;
/// Each counter, its column in /proc/diskstats, and that column's unit.
const COUNTERS: [(&str, usize, u64); 9] = [
    ("read_count", 3, 1),
    ("write_count", 7, 1),
    ("read_bytes", 5, SECTOR_BYTES),
    ("write_bytes", 9, SECTOR_BYTES),
    ("read_time", 6, 1),
    ("write_time", 10, 1),
    ("read_merged_count", 4, 1),
    ("write_merged_count", 8, 1),
    ("busy_time", 12, 1),
];

/// List the mounts of real devices, or `all` mounts.
#[function(read_only)]
pub fn disk_partitions(#[default(false)] all: bool) -> Result<Vec<Map>> {
    let kinds = read("/proc/filesystems")?;
    // The others are marked `nodev`, and so is ZFS.
    let is_real = |kind: &str| kind == "zfs" || kinds.lines().any(|line| line.trim() == kind);
    let is_wanted = |mount: &Mount| all || (mount.device != "none" && is_real(&mount.kind));
    let describe = |Mount { device, path, kind, options }| {
        let device = if device == "none" { "" } else { &device };
        map! { "device" => device, "mountpoint" => path, "fstype" => kind, "opts" => options }
    };
    Ok(kernel::mounts()?.into_iter().filter(is_wanted).map(describe).collect())
}

/// Return the size and use, in bytes, of the file system that holds a path.
#[function(read_only)]
pub fn disk_usage(path: &str) -> Result<Map> {
    ensure!(path.starts_with('/'), "'{path}' is no absolute path");
    let report = output("stat", &["-f", "-c", "%S %b %f %a", "--", path])?;
    let [size, blocks, free, available] = numbers(&report);
    let used = blocks.saturating_sub(free);
    Ok(map! {
        "total" => blocks.saturating_mul(size),
        "used" => used.saturating_mul(size),
        "free" => available.saturating_mul(size),
        "percent" => percent(used, used.saturating_add(available)),
    })
}

/// List the mounts of real devices, or `all` mounts, with their size and use.
#[function(read_only)]
pub fn disk_partition_usage(#[default(false)] all: bool) -> Result<Vec<Map>> {
    let mut mounts = disk_partitions(all)?;
    for mount in &mut mounts {
        mount.extend(disk_usage(&mount["mountpoint"].to_string())?);
    }
    Ok(mounts)
}

/// Return the reads and writes of all disks together, or of one device. False if there is none.
#[function(read_only)]
pub fn disk_io_counters(device: Option<&str>) -> Result<Value> {
    // Whole disks only, or each partition would count twice.
    let devices: Vec<_> = match device {
        Some(device) => vec![device.to_owned()],
        None => {
            (files::list("/sys/block")?.iter().map(|disk| disk.name.replace('!', "/"))).collect()
        }
    };
    let is_wanted = |line: &&str| {
        let name = line.split_whitespace().nth(2);
        devices.iter().any(|device| Some(device.as_str()) == name)
    };
    let table = read("/proc/diskstats")?;
    let rows: Vec<[u64; 13]> = table.lines().filter(is_wanted).map(numbers).collect();
    let sum = |column: usize| rows.iter().map(|row| row[column]).sum::<u64>();
    let counters = COUNTERS.map(|(name, column, unit)| (name.into(), (sum(column) * unit).into()));
    Ok(if rows.is_empty() { false.into() } else { Map::from(counters).into() })
}
