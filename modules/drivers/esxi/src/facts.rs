//! The host's hardware and software, under the names of Salt's grains.

use brine_sdk::{Map, Result, Value, map};

use crate::session::Session;

const PROPERTIES: [&str; 8] = [
    "hardware.systemInfo",
    "hardware.biosInfo",
    "hardware.cpuInfo",
    "summary.hardware",
    "summary.config",
    "config.network.dnsConfig",
    "config.network.vnic",
    "config.network.pnic",
];

pub fn of_host(session: &mut Session) -> Result<Map> {
    let host = session.api.read(&session.host, &PROPERTIES)?;
    let product = |field: &str| host.text(&format!("summary.config/product/{field}"));
    let [name, domain] = ["hostName", "domainName"]
        .map(|part| host.text(&format!("config.network.dnsConfig/{part}")));
    let mut identifiers = host.all("hardware.systemInfo/otherIdentifyingInfo").into_iter();
    let serial = identifiers.find(|entry| entry.text_at("identifierType/key") == "ServiceTag");

    let (mut addresses, mut hardware_addresses) = (Map::new(), Map::new());
    for card in host.all("config.network.vnic/HostVirtualNic") {
        let address = [card.text_at("spec/ip/ipAddress")].into_iter().filter(|ip| !ip.is_empty());
        addresses.insert(card.text_at("device").into(), address.collect::<Value>());
        hardware_addresses.insert(card.text_at("device").into(), card.text_at("spec/mac").into());
    }
    for card in host.all("config.network.pnic/PhysicalNic") {
        hardware_addresses.insert(card.text_at("device").into(), card.text_at("mac").into());
    }
    Ok(map! {
        "host" => name,
        "domain" => domain,
        "fqdn" => format!("{name}.{domain}").trim_matches('.'),
        "os" => product("name"),
        "os_family" => product("name"),
        "osfullname" => product("fullName"),
        "osmanufacturer" => product("vendor"),
        "osrelease" => product("version"),
        "osbuild" => product("build"),
        "kernel" => product("productLineId"),
        "manufacturer" => host.text("hardware.systemInfo/vendor"),
        "productname" => host.text("hardware.systemInfo/model"),
        "serialnumber" => serial.map_or("", |entry| entry.text_at("identifierValue")),
        "biosversion" => host.text("hardware.biosInfo/biosVersion"),
        "cpu_model" => host.text("summary.hardware/cpuModel"),
        "num_cpu_sockets" => host.number("hardware.cpuInfo/numCpuPackages"),
        "num_cpu_cores" => host.number("hardware.cpuInfo/numCpuCores"),
        "num_cpus" => host.number("hardware.cpuInfo/numCpuThreads"),
        "mem_total" => host.number("summary.hardware/memorySize").map(|bytes| bytes >> 20),
        "ip4_interfaces" => addresses,
        "hwaddr_interfaces" => hardware_addresses,
    })
}
