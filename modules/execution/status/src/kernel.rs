//! The tables in /proc.

use brine_common::kernel::read;
use brine_sdk::{Map, Result, Value, function, map};

const CPU_COLUMNS: &str = "user nice system idle iowait irq softirq steal";
const DISK_COLUMNS: &str = "major minor device reads_issued reads_merged sectors_read \
    ms_spent_reading writes_completed writes_merged sectors_written ms_spent_writing \
    io_in_progress ms_spent_in_io weighted_ms_spent_in_io";
const INTERFACE_COLUMNS: &str = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame \
    rx_compressed rx_multicast tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier \
    tx_compressed";

/// Return the load, averaged over 1, 5 and 15 minutes.
#[function(read_only)]
pub fn loadavg() -> Result<Map> {
    Ok(labelled("1-min 5-min 15-min", &read("/proc/loadavg")?))
}

/// Return the processors' time in ticks, and counts of interrupts and processes.
#[function(read_only)]
pub fn cpustats() -> Result<Map> {
    table("/proc/stat", ' ', |name, row| {
        let mut numbers = row.split_whitespace().map(number);
        let first = numbers.next().unwrap_or_default();
        match name {
            "cpu" => labelled(CPU_COLUMNS, row).into(),
            "intr" => map! { "total" => first, "irqs" => Value::from_iter(numbers) }.into(),
            "softirq" => map! { "total" => first, "softirqs" => Value::from_iter(numbers) }.into(),
            _ => first,
        }
    })
}

/// Return each of the kernel's memory figures, with its unit.
#[function(read_only)]
pub fn meminfo() -> Result<Map> {
    table("/proc/meminfo", ':', |_, row| match row.split_once(' ') {
        Some((value, unit)) => map! { "value" => value, "unit" => unit }.into(),
        None => map! { "value" => row }.into(),
    })
}

/// Describe the last of the processors.
#[function(read_only)]
pub fn cpuinfo() -> Result<Map> {
    table("/proc/cpuinfo", ':', |name, row| match name {
        "flags" => row.split_whitespace().collect(),
        _ => row.into(),
    })
}

/// Return the reads and writes of each block device.
#[function(read_only)]
pub fn diskstats() -> Result<Map> {
    let entry = |line: &str| {
        let device = line.split_whitespace().nth(2)?;
        Some((device.into(), labelled(DISK_COLUMNS, line).into()))
    };
    Ok(read("/proc/diskstats")?.lines().filter_map(entry).collect())
}

/// Return the counters of virtual memory.
#[function(read_only)]
pub fn vmstats() -> Result<Map> {
    table("/proc/vmstat", ' ', |_, row| number(row))
}

/// Return the extended counters of each network protocol.
#[function(read_only)]
pub fn netstats() -> Result<Map> {
    let text = read("/proc/net/netstat")?;
    let mut lines = text.lines().filter_map(|line| line.split_once(':'));
    let mut protocols = Map::new();
    while let (Some((protocol, names)), Some((_, row))) = (lines.next(), lines.next()) {
        protocols.insert(protocol.into(), labelled(names, row).into());
    }
    Ok(protocols)
}

/// Return the traffic of each network interface.
#[function(read_only)]
pub fn netdev() -> Result<Map> {
    table("/proc/net/dev", ':', |name, row| {
        let mut counters = map! { "iface" => name };
        counters.extend(labelled(INTERFACE_COLUMNS, row));
        counters.into()
    })
}

/// Return the kernel's version, with how it was built.
#[function(read_only)]
pub fn version() -> Result<String> {
    Ok(read("/proc/version")?.trim().to_owned())
}

/// A file whose lines are a name, `separator` and a row.
fn table(path: &str, separator: char, value: fn(&str, &str) -> Value) -> Result<Map> {
    let entry = |line: &str| {
        let (name, row) = line.split_once(separator)?;
        Some((name.trim().into(), value(name.trim(), row.trim())))
    };
    Ok(read(path)?.lines().filter_map(entry).collect())
}

fn labelled(names: &str, row: &str) -> Map {
    let names = names.split_whitespace().map(Value::from);
    names.zip(row.split_whitespace().map(number)).collect()
}

fn number(word: &str) -> Value {
    match (word.parse(), word.parse()) {
        (Ok(whole), _) => Value::Int(whole),
        (_, Ok(fraction)) => Value::Float(fraction),
        _ => word.into(),
    }
}
