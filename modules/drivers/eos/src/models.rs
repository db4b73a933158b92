//! Reading the JSON of `show` commands. Fields differ between releases, so any may be missing.

use brine_network::facts::{
    self, Addresses, ArpEntry, Facts, Interface, Neighbor, PerInterface, mac,
};
use brine_sdk::{Value, time};

pub fn version(model: &Value) -> Facts {
    let since_boot = || Some(time::now().as_secs_f64() - number(model, "bootupTimestamp")?);
    Facts {
        model: text(model, "modelName"),
        serial_number: text(model, "serialNumber"),
        os_version: text(model, "internalVersion"),
        uptime: number(model, "uptime").or_else(since_boot).unwrap_or(-1.0),
        ..Facts::default()
    }
}

pub fn names(model: &Value) -> [String; 2] {
    [text(model, "hostname"), text(model, "fqdn")]
}

pub fn interfaces(model: &Value) -> PerInterface<Interface> {
    let read = |model: &Value| Interface {
        is_up: text(model, "lineProtocolStatus") == "up",
        is_enabled: text(model, "interfaceStatus") != "disabled",
        description: text(model, "description"),
        last_flapped: number(model, "lastStatusChangeTimestamp").unwrap_or(-1.0),
        speed: number(model, "bandwidth").unwrap_or_default() / 1e6,
        mtu: number(model, "mtu").unwrap_or_default() as u32,
        mac_address: mac(&text(model, "physicalAddress")),
    };
    entries(model, "interfaces").map(|(name, model)| (name.to_owned(), read(model))).collect()
}

pub fn addresses(ipv4: &Value, ipv6: &Value) -> PerInterface<Addresses> {
    let mut all = PerInterface::new();
    for (name, model) in entries(ipv4, "interfaces") {
        let secondary = items(model, "interfaceAddress:secondaryIpsOrderedList");
        for address in at(model, "interfaceAddress:primaryIp").into_iter().chain(secondary) {
            let length = number(address, "maskLen").unwrap_or_default();
            facts::note_address(&mut all, name, &format!("{}/{length}", text(address, "address")));
        }
    }
    for (name, model) in entries(ipv6, "interfaces") {
        for address in at(model, "linkLocal").into_iter().chain(items(model, "addresses")) {
            let subnet = text(address, "subnet");
            let length = subnet.rsplit('/').next().unwrap_or_default();
            facts::note_address(&mut all, name, &format!("{}/{length}", text(address, "address")));
        }
    }
    all
}

pub fn arp(model: &Value) -> Vec<ArpEntry> {
    let read = |model: &Value| ArpEntry {
        interface: text(model, "interface"),
        mac: mac(&text(model, "hwAddress")),
        ip: text(model, "address"),
        age: number(model, "age").unwrap_or(-1.0),
    };
    entries(model, "vrfs").flat_map(|(_, vrf)| items(vrf, "ipV4Neighbors")).map(read).collect()
}

pub fn lldp(model: &Value) -> PerInterface<Vec<Neighbor>> {
    let on_port = |(name, port): (&str, &Value)| {
        let found = items(port, "lldpNeighborInfo");
        let neighbors = found.iter().map(|model| neighbor(name, model)).collect();
        (!found.is_empty()).then(|| (name.to_owned(), neighbors))
    };
    entries(model, "lldpNeighbors").filter_map(on_port).collect()
}

fn neighbor(interface: &str, model: &Value) -> Neighbor {
    let capabilities = || entries(model, "systemCapabilities");
    let enabled = capabilities().filter(|(_, is_enabled)| is_enabled.as_bool() == Some(true));
    Neighbor {
        parent_interface: interface.to_owned(),
        remote_chassis_id: mac(&text(model, "chassisId")),
        remote_port: text(model, "neighborInterfaceInfo:interfaceId").replace('"', ""),
        remote_port_description: text(model, "neighborInterfaceInfo:interfaceDescription"),
        remote_system_name: text(model, "systemName"),
        remote_system_description: text(model, "systemDescription"),
        remote_system_capab: facts::capabilities(capabilities().map(|(name, _)| name)),
        remote_system_enable_capab: facts::capabilities(enabled.map(|(name, _)| name)),
    }
}

fn at<'a>(model: &'a Value, path: &str) -> Option<&'a Value> {
    path.split(':').try_fold(model, Value::get)
}

fn text(model: &Value, path: &str) -> String {
    at(model, path).and_then(Value::as_str).unwrap_or_default().to_owned()
}

fn number(model: &Value, path: &str) -> Option<f64> {
    match at(model, path)? {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

fn items<'a>(model: &'a Value, path: &str) -> &'a [Value] {
    at(model, path).and_then(Value::as_list).unwrap_or_default()
}

fn entries<'a>(
    model: &'a Value,
    key: &str,
) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
    let entries = model.get(key).and_then(Value::as_map).into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.as_str()?, value)))
}
