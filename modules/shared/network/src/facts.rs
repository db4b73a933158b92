//! What a device reports, under NAPALM's names.

use std::collections::BTreeMap;
use std::net::IpAddr;

use brine_sdk::{Map, map};
use serde::Serialize;

/// By the name of an interface.
pub type PerInterface<T> = BTreeMap<String, T>;

#[derive(Debug, Default, Serialize)]
pub struct Facts {
    pub hostname: String,
    pub fqdn: String,
    pub vendor: &'static str,
    pub model: String,
    pub serial_number: String,
    pub os_version: String,
    /// In seconds; -1 if unknown.
    pub uptime: f64,
    pub interface_list: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Interface {
    pub is_up: bool,
    pub is_enabled: bool,
    pub description: String,
    /// -1 if unknown.
    pub last_flapped: f64,
    /// In Mbit/s.
    pub speed: f64,
    pub mtu: u32,
    pub mac_address: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Addresses {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    ipv4: BTreeMap<String, Prefix>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    ipv6: BTreeMap<String, Prefix>,
}

#[derive(Debug, Serialize)]
struct Prefix {
    prefix_length: u8,
}

#[derive(Debug, Serialize)]
pub struct ArpEntry {
    pub interface: String,
    pub mac: String,
    pub ip: String,
    /// -1 if unknown.
    pub age: f64,
}

#[derive(Debug, Default, Serialize)]
pub struct Neighbor {
    pub parent_interface: String,
    pub remote_chassis_id: String,
    pub remote_port: String,
    pub remote_port_description: String,
    pub remote_system_name: String,
    pub remote_system_description: String,
    pub remote_system_capab: Vec<&'static str>,
    pub remote_system_enable_capab: Vec<&'static str>,
}

impl Facts {
    /// Under the names that Salt gives a NAPALM device's.
    pub fn into_grains(self, os: &str) -> Map {
        map! {
            "os" => os,
            "vendor" => self.vendor,
            "model" => self.model,
            "serial" => self.serial_number,
            "version" => self.os_version,
            "hostname" => self.hostname,
            "uptime" => self.uptime,
            "interfaces" => self.interface_list,
        }
    }
}

/// Notes an address such as `10.0.0.1/24`. Anything else, such as `unassigned`, is passed over.
pub fn note_address(all: &mut PerInterface<Addresses>, interface: &str, address: &str) {
    let Some((address, length)) = address.split_once('/') else { return };
    let (Ok(address), Ok(prefix_length)) = (address.parse::<IpAddr>(), length.parse()) else {
        return;
    };
    if !address.is_unspecified() {
        let own = all.entry(interface.to_owned()).or_default();
        let family = if address.is_ipv4() { &mut own.ipv4 } else { &mut own.ipv6 };
        family.insert(address.to_string(), Prefix { prefix_length });
    }
}

/// A hardware address as `AA:BB:CC:DD:EE:FF`, however it was spelled. Other text stays as it is.
pub fn mac(text: &str) -> String {
    let digits = text.replace(['.', ':', '-'], "").to_ascii_uppercase();
    let is_address = digits.len() == 12 && digits.chars().all(|c| c.is_ascii_hexdigit());
    // An IPv4 address can have twelve digits too.
    if !is_address || text.parse::<IpAddr>().is_ok() {
        return text.to_owned();
    }
    [0, 2, 4, 6, 8, 10].map(|at| &digits[at..at + 2]).join(":")
}

/// LLDP's capabilities, from their names or the letters that IOS has for them.
pub fn capabilities<'a>(spelled: impl Iterator<Item = &'a str>) -> Vec<&'static str> {
    const NAMES: [(&str, &str, &str); 8] = [
        ("b", "bridge", "bridge"),
        ("c", "docsis", "docsis-cable-device"),
        ("o", "other", "other"),
        ("p", "repeater", "repeater"),
        ("r", "router", "router"),
        ("s", "station", "station"),
        ("t", "telephone", "telephone"),
        ("w", "wlan", "wlan-access-point"),
    ];
    let spelled: Vec<_> = spelled.map(|word| word.trim().to_ascii_lowercase()).collect();
    let has = |letter, start| spelled.iter().any(|word| word == letter || word.starts_with(start));
    NAMES.into_iter().filter(|(letter, start, _)| has(*letter, *start)).map(|row| row.2).collect()
}

/// Ethernet2 comes before Ethernet10.
pub fn in_natural_order(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_by_cached_key(|name| {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let key = |run: &[u8]| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec());
        runs.map(key).collect::<Vec<_>>()
    });
    names
}
