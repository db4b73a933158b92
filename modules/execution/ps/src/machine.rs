//! Processors, memory and traffic of the whole machine.

use brine_common::kernel::read;
use brine_common::programs::output;
use brine_sdk::{Map, Result, Value, function, map};

use crate::{figure, numbers, percent, seconds, wait};

const CPU_COLUMNS: &str = "user nice system idle iowait irq softirq steal guest guest_nice";
/// Each counter, and its column in /proc/net/dev.
const TRAFFIC_COLUMNS: [(&str, usize); 8] = [
    ("bytes_sent", 8),
    ("bytes_recv", 0),
    ("packets_sent", 9),
    ("packets_recv", 1),
    ("errin", 2),
    ("errout", 10),
    ("dropin", 3),
    ("dropout", 11),
];
const SWAP_PAGE_BYTES: u64 = 4096;

type Ticks = [u64; 10];

/// Count the logical processors.
#[function(read_only)]
pub fn num_cpus() -> Result<usize> {
    Ok(ticks(true)?.len())
}

/// Return the seconds that the processors have spent in each mode, together or `per_cpu`.
#[function(read_only)]
pub fn cpu_times(#[default(false)] per_cpu: bool) -> Result<Value> {
    let describe = |ticks: Ticks| {
        let times = ticks.map(seconds).map(Value::from);
        Map::from_iter(CPU_COLUMNS.split(' ').map(Value::from).zip(times)).into()
    };
    Ok(each_or_all(per_cpu, ticks(per_cpu)?.into_iter().map(describe)))
}

/// Measure how busy the processors are during `interval` seconds, together or `per_cpu`.
#[function(read_only)]
pub fn cpu_percent(
    #[default(0.1)] interval: f64,
    #[default(false)] per_cpu: bool,
) -> Result<Value> {
    let before = ticks(per_cpu)?;
    wait(interval)?;
    let load = |(before, after): (Ticks, Ticks)| {
        // Guests' time is counted in `user` and `nice` too.
        let spent: [u64; 8] = std::array::from_fn(|at| after[at].saturating_sub(before[at]));
        let (total, [_, _, _, idle, waiting, ..]) = (spent.iter().sum(), spent);
        percent(total - idle - waiting, total).into()
    };
    Ok(each_or_all(per_cpu, before.into_iter().zip(ticks(per_cpu)?).map(load)))
}

/// Return the size and use of memory, in bytes.
#[function(read_only)]
pub fn virtual_memory() -> Result<Map> {
    let table = read("/proc/meminfo")?;
    let bytes = |label| figure(&table, label) * 1024;
    let (total, available) = (bytes("MemTotal:"), bytes("MemAvailable:"));
    let used = total.saturating_sub(available);
    Ok(map! {
        "total" => total,
        "available" => available,
        "percent" => percent(used, total),
        "used" => used,
        "free" => bytes("MemFree:"),
        "active" => bytes("Active:"),
        "inactive" => bytes("Inactive:"),
        "buffers" => bytes("Buffers:"),
        "cached" => bytes("Cached:") + bytes("SReclaimable:"),
        "shared" => bytes("Shmem:"),
        "slab" => bytes("Slab:"),
    })
}

/// Return the size, use and traffic of swap, in bytes.
#[function(read_only)]
pub fn swap_memory() -> Result<Map> {
    let (memory, events) = (read("/proc/meminfo")?, read("/proc/vmstat")?);
    let [total, free] = ["SwapTotal:", "SwapFree:"].map(|label| figure(&memory, label) * 1024);
    let used = total.saturating_sub(free);
    Ok(map! {
        "total" => total,
        "used" => used,
        "free" => free,
        "percent" => percent(used, total),
        "sin" => figure(&events, "pswpin ") * SWAP_PAGE_BYTES,
        "sout" => figure(&events, "pswpout ") * SWAP_PAGE_BYTES,
    })
}

/// Return the size of memory, in bytes.
#[function(read_only)]
pub fn total_physical_memory() -> Result<u64> {
    Ok(figure(&read("/proc/meminfo")?, "MemTotal:") * 1024)
}

/// Say when the machine started: in seconds since 1970, or in a format of strftime's.
#[function(read_only)]
pub fn boot_time(time_format: Option<&str>) -> Result<Value> {
    let Some(format) = time_format else {
        return Ok(booted()?.into());
    };
    let text = output("date", &["-d", &format!("@{}", booted()?), &format!("+{format}")])?;
    Ok(text.strip_suffix('\n').into())
}

/// Return the traffic of all interfaces together, or of one. False if there is no such interface.
#[function(read_only)]
pub fn network_io_counters(interface: Option<&str>) -> Result<Value> {
    let table = read("/proc/net/dev")?;
    let rows: Vec<[u64; 12]> = (table.lines().filter_map(|line| line.split_once(':')))
        .filter(|(name, _)| interface.is_none_or(|wanted| wanted == name.trim()))
        .map(|(_, row)| numbers(row))
        .collect();
    let sum = |column: usize| rows.iter().map(|row| row[column]).sum::<u64>();
    let counters = TRAFFIC_COLUMNS.map(|(name, column)| (name.into(), sum(column).into()));
    Ok(if rows.is_empty() { false.into() } else { Map::from(counters).into() })
}

pub fn booted() -> Result<u64> {
    Ok(figure(&read("/proc/stat")?, "btime "))
}

/// A row for each processor, or one for all.
fn ticks(per_cpu: bool) -> Result<Vec<Ticks>> {
    let row = |line: &str| {
        let (number, row) = line.strip_prefix("cpu")?.split_once(' ')?;
        (number.is_empty() != per_cpu).then(|| numbers(row))
    };
    Ok(read("/proc/stat")?.lines().filter_map(row).collect())
}

fn each_or_all(per_cpu: bool, mut rows: impl Iterator<Item = Value>) -> Value {
    if per_cpu { rows.collect() } else { rows.next().into() }
}
