//! Asking a device.

use brine_common::arguments::refuse_all;
use brine_sdk::{Error, Map, Value, function, map};

use crate::{answer, driver};

/// Report whether the device answers.
#[function(read_only)]
pub fn connected() -> Map {
    match driver("connected").run::<bool>() {
        Ok(is_up) => map! { "out" => is_up },
        Err(error) => {
            let mut failure = answer(Err(error));
            failure.insert("out".into(), false.into());
            failure
        }
    }
}

/// Run commands on the device, and return the text of each. The first that fails ends the run.
///
///     brine '*' net.cli 'show version' 'show ip route'
#[function]
pub fn cli(#[variadic] commands: Vec<String>, #[keywords] refused: &Map) -> Map {
    answer(refuse_all(refused).and_then(|()| match commands.is_empty() {
        true => Err(Error::msg("name at least one command")),
        false => driver("cli").arg(commands).run(),
    }))
}

/// Return the device's name, vendor, model, serial number, version, uptime and interfaces.
#[function(read_only)]
pub fn facts() -> Map {
    answer(driver("facts").run())
}

/// Return the state, speed, MTU, description and hardware address of each interface.
#[function(read_only)]
pub fn interfaces() -> Map {
    answer(driver("interfaces").run())
}

/// Return the IPv4 and IPv6 addresses of each interface.
#[function(read_only)]
pub fn ipaddrs() -> Map {
    answer(driver("ipaddrs").run())
}

/// Return the ARP table, or the entries with this interface, address or hardware address.
#[function(read_only)]
pub fn arp(
    #[default("")] interface: &str,
    #[default("")] ipaddr: &str,
    #[default("")] macaddr: &str,
) -> Map {
    let filters = [("interface", interface), ("ip", ipaddr), ("mac", macaddr)];
    let is_wanted = |entry: &Value| {
        let has = |key, wanted: &str| {
            entry.get(key).and_then(Value::as_str).is_some_and(|it| it.eq_ignore_ascii_case(wanted))
        };
        filters.iter().all(|(key, wanted)| wanted.is_empty() || has(key, wanted))
    };
    let table = driver("arp").run::<Vec<Value>>();
    answer(table.map(|table| table.into_iter().filter(is_wanted).collect()))
}

/// Return the LLDP neighbours on each interface, or on this one.
#[function(read_only)]
pub fn lldp(#[default("")] interface: &str) -> Map {
    answer(driver("lldp").run().map(|all: Value| match interface {
        "" => all,
        _ => map! { interface => all.get(interface).cloned() }.into(),
    }))
}

/// Return the running, startup and candidate configurations, or only the one in `source`.
#[function(read_only)]
pub fn config(source: Option<&str>) -> Map {
    answer(driver("config").arg(source.unwrap_or("all")).run())
}
