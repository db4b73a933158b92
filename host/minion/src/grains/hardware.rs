//! Processors, memory, and what kind of machine this is.

use std::path::Path;

use brine_value::{Map, Value, map};

use super::{field, read};

/// Salt's name for each file of the firmware's description.
const FIRMWARE: &[(&str, &str)] = &[
    ("biosreleasedate", "bios_date"),
    ("biosvendor", "bios_vendor"),
    ("biosversion", "bios_version"),
    ("boardname", "board_name"),
    ("manufacturer", "sys_vendor"),
    ("productname", "product_name"),
    ("serialnumber", "product_serial"),
    ("uuid", "product_uuid"),
];

/// A word in the firmware's vendor or product, and Salt's name for that hypervisor.
const HYPERVISORS: &[(&str, &str)] = &[
    ("VMware", "VMware"),
    ("VirtualBox", "VirtualBox"),
    ("Virtual Machine", "HyperV"),
    ("Xen", "xen"),
    ("Parallels", "Parallels"),
    ("Google", "gce"),
];

pub fn grains() -> Map {
    let (cpus, memory) = (read("/proc/cpuinfo"), read("/proc/meminfo"));
    let flags = field(&cpus, "flags", ':').or(field(&cpus, "Features", ':')).unwrap_or_default();
    let megabytes = |name| {
        let kilobytes = field(&memory, name, ':')
            .and_then(|size| size.trim_end_matches(" kB").parse::<u64>().ok());
        kilobytes.unwrap_or(0) / 1024
    };
    let mut grains = map! {
        "num_cpus" => cpus.lines().filter(|line| line.starts_with("processor")).count(),
        "cpu_model" => field(&cpus, "model name", ':').unwrap_or("Unknown"),
        "cpu_flags" => flags.split_whitespace().collect::<Value>(),
        "mem_total" => megabytes("MemTotal"),
        "swap_total" => megabytes("SwapTotal"),
        "virtual" => virtualization(flags),
    };
    let described = FIRMWARE.iter().map(|(name, file)| (*name, firmware(file)));
    grains.extend(
        described
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| (name.into(), text.into())),
    );
    grains
}

fn firmware(file: &str) -> String {
    read(Path::new("/sys/class/dmi/id").join(file))
}

fn virtualization(cpu_flags: &str) -> &'static str {
    let markers = ["/.dockerenv", "/run/.containerenv", "/run/systemd/container"];
    if markers.iter().any(|marker| Path::new(marker).exists()) {
        return "container";
    }
    if !cpu_flags.split_whitespace().any(|flag| flag == "hypervisor") {
        return "physical";
    }
    let maker = format!("{} {}", firmware("sys_vendor"), firmware("product_name"));
    HYPERVISORS.iter().find(|(word, _)| maker.contains(word)).map_or("kvm", |(_, name)| name)
}
