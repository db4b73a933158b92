//! NAPALM's getters, from the IETF's YANG models of the system, interfaces and IP.

use std::collections::{BTreeMap, BTreeSet};

use brine_sdk::{Map, Result, Value, ensure, map};
use brine_xml::Element;

use crate::operations::subtree;
use crate::peer::Peer;

const SYSTEM: &str = "urn:ietf:params:xml:ns:yang:ietf-system";
const INTERFACES: &str = "urn:ietf:params:xml:ns:yang:ietf-interfaces";

pub fn grains(peer: &mut Peer) -> Result<Map> {
    let system = get(peer, SYSTEM, ["system", "system-state"])?;
    let known = map! {
        "host" => system.text_at("system/hostname"),
        "os" => system.text_at("system-state/platform/os-name"),
        "version" => system.text_at("system-state/platform/os-release"),
        "model" => system.text_at("system-state/platform/machine"),
    };
    Ok(known.into_iter().filter(|(_, value)| value.as_str() != Some("")).collect())
}

/// The models have no vendor, serial number or uptime; NAPALM's marks for the unknown stand in.
pub fn facts(peer: &mut Peer) -> Result<Map> {
    let system = get(peer, SYSTEM, ["system", "system-state"])?;
    let data = get(peer, INTERFACES, ["interfaces", "interfaces-state"])?;
    let hostname = system.text_at("system/hostname");
    Ok(map! {
        "hostname" => hostname.split('.').next(),
        "fqdn" => hostname,
        "vendor" => "",
        "model" => system.text_at("system-state/platform/machine"),
        "os_version" => system.text_at("system-state/platform/os-release"),
        "serial_number" => "",
        "uptime" => -1.0,
        "interface_list" => by_name(&data).iter().map(|(name, _)| *name).collect::<Value>(),
    })
}

pub fn interfaces(peer: &mut Peer) -> Result<Map> {
    let data = get_interfaces(peer)?;
    let describe = |(name, interface): (&str, Element)| {
        let number = |path| interface.text_at(path).parse::<i64>().unwrap_or(0);
        let facts = map! {
            "is_up" => interface.text_at("oper-status") == "up",
            "is_enabled" => interface.text_at("enabled") != "false",
            "description" => interface.text_at("description"),
            "last_flapped" => -1.0,
            "speed" => number("speed") as f64 / 1e6,
            "mtu" => number("ipv4/mtu"),
            "mac_address" => interface.text_at("phys-address").to_uppercase(),
        };
        (name.into(), facts.into())
    };
    Ok(by_name(&data).into_iter().map(describe).collect())
}

pub fn ipaddrs(peer: &mut Peer) -> Result<Map> {
    let data = get_interfaces(peer)?;
    let mut found = Map::new();
    for (name, interface) in by_name(&data) {
        let families = ["ipv4", "ipv6"].into_iter().filter_map(|family| {
            let addresses =
                interface.all(&format!("{family}/address")).into_iter().map(|address| {
                    let length = map! { "prefix_length" => prefix_length(address) };
                    (address.text_at("ip").into(), length.into())
                });
            let addresses: Map = addresses.collect();
            (!addresses.is_empty()).then(|| (family.into(), addresses.into()))
        });
        let families: Map = families.collect();
        found.extend((!families.is_empty()).then(|| (name.into(), families.into())));
    }
    Ok(found)
}

pub fn arp(peer: &mut Peer) -> Result<Vec<Map>> {
    let data = get_interfaces(peer)?;
    let mut table = Vec::new();
    for (name, interface) in by_name(&data) {
        let mut listed = BTreeSet::new();
        for neighbor in interface.all("ipv4/neighbor") {
            let (mac, ip) = (neighbor.text_at("link-layer-address"), neighbor.text_at("ip"));
            let mac = mac.to_uppercase();
            if listed.insert((mac.clone(), ip)) {
                table.push(map! { "interface" => name, "mac" => mac, "ip" => ip, "age" => -1.0 });
            }
        }
    }
    Ok(table)
}

fn prefix_length(address: &Element) -> Option<u32> {
    let netmask = address.text_at("netmask").parse::<std::net::Ipv4Addr>().ok();
    let stated = address.text_at("prefix-length").parse().ok();
    stated.or(netmask.map(|netmask| netmask.to_bits().count_ones()))
}

/// Older devices list an interface twice: its configuration, and its state.
fn by_name(data: &Element) -> Vec<(&str, Element)> {
    let (mut merged, mut places) = (Vec::new(), BTreeMap::new());
    for entry in [data.all("interfaces/interface"), data.all("interfaces-state/interface")].concat()
    {
        let name = entry.text_at("name");
        let place = *places.entry(name).or_insert_with(|| {
            merged.push((name, Element::new("interface")));
            merged.len() - 1
        });
        let (_, interface) = &mut merged[place];
        *interface = std::mem::take(interface).with(entry.children().to_vec());
    }
    merged
}

fn get_interfaces(peer: &mut Peer) -> Result<Element> {
    let data = get(peer, INTERFACES, ["interfaces", "interfaces-state"])?;
    ensure!(
        peer.offers(INTERFACES) || !data.children().is_empty(),
        "the device lacks the YANG model ietf-interfaces: ask for its own with `netconf.get`"
    );
    Ok(data)
}

/// One by one, since a device may refuse a whole request for one node that it does not know.
fn get(peer: &mut Peer, namespace: &str, nodes: [&'static str; 2]) -> Result<Element> {
    let mut data = Element::new("data");
    for node in nodes {
        let filter = subtree(vec![Element::new(node).with_attribute("xmlns", namespace)]);
        match peer.read(Element::new("get").with([filter])) {
            Ok(found) => data = data.with(found),
            Err(error) if peer.is_broken => return Err(error),
            Err(_) => {}
        }
    }
    Ok(data)
}
