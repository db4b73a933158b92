//! Routes and neighbours.

use std::net::{Ipv4Addr, Ipv6Addr};

use brine_common::programs::output;
use brine_sdk::{Map, Result, bail, function, map};

use crate::addresses::address;
use crate::{after, kernel_table};

/// The kernel's `RTF_` bits, with the letters that `netstat` gives them.
const FLAGS: [(u32, char); 7] = [
    (0x1, 'U'),
    (0x2, 'G'),
    (0x4, 'H'),
    (0x1_0000, 'D'),
    (0x4_0000, 'A'),
    (0x40_0000, 'e'),
    (0x20_0000, 'n'),
];
const REJECTS: u32 = 0x200;
const NO_HARDWARE_ADDRESS: &str = "00:00:00:00:00:00";

/// List the routes, perhaps only of the family inet or inet6.
#[function(read_only)]
pub fn routes(family: Option<&str>) -> Result<Vec<Map>> {
    let read = |table, route: fn(&[String]) -> Option<Map>| -> Result<Vec<Map>> {
        Ok(kernel_table(table)?.iter().filter_map(|row| route(row)).collect())
    };
    match family {
        Some("inet") => read("route", ipv4_route),
        Some("inet6") => read("ipv6_route", ipv6_route),
        Some(other) => bail!("the family is inet or inet6, not '{other}'"),
        None => Ok([routes(Some("inet"))?, routes(Some("inet6"))?].concat()),
    }
}

/// List the default routes, perhaps only of the family inet or inet6.
#[function(read_only)]
pub fn default_route(family: Option<&str>) -> Result<Vec<Map>> {
    let mut routes = routes(family)?;
    routes.retain(|route| {
        route["netmask"].as_str() == Some("0.0.0.0")
            || route["destination"].as_str() == Some("::/0")
    });
    Ok(routes)
}

/// Return the gateway, interface and source address that a packet to `ip` would get.
#[function(read_only)]
pub fn get_route(ip: &str) -> Result<Map> {
    let route = output("ip", &["route", "get", &address(ip)?.to_string()])?;
    Ok(map! {
        "destination" => ip,
        "gateway" => after("via", &route.replace(" via inet6 ", " via ")),
        "interface" => after("dev", &route),
        "source" => after("src", &route),
    })
}

/// Return the IPv4 neighbours' addresses, by their MAC addresses.
#[function(read_only, alias = "ip_neighs")]
pub fn arp() -> Result<Map> {
    let neighbour = |row: &Vec<String>| match &row[..] {
        [ip, _, _, mac, _, _] if mac != NO_HARDWARE_ADDRESS => Some((mac.into(), ip.into())),
        _ => None,
    };
    Ok(kernel_table("arp")?.iter().filter_map(neighbour).collect())
}

fn ipv4_route(row: &[String]) -> Option<Map> {
    let [interface, destination, gateway, bits, _, _, _, mask, ..] = row else {
        return None;
    };
    let address = |hex| {
        let little_endian = u32::from_str_radix(hex, 16).ok()?;
        Some(Ipv4Addr::from(little_endian.to_le_bytes()).to_string())
    };
    Some(map! {
        "addr_family" => "inet",
        "destination" => address(destination)?,
        "gateway" => address(gateway)?,
        "netmask" => address(mask)?,
        "flags" => flags(bits)?,
        "interface" => interface,
    })
}

fn ipv6_route(row: &[String]) -> Option<Map> {
    let [destination, length, _, _, gateway, _, _, _, bits, interface] = row else {
        return None;
    };
    let number = |hex| u128::from_str_radix(hex, 16).ok();
    Some(map! {
        "addr_family" => "inet6",
        "destination" => format!("{}/{}", Ipv6Addr::from(number(destination)?), number(length)?),
        "gateway" => Ipv6Addr::from(number(gateway)?).to_string(),
        "netmask" => "",
        "flags" => flags(bits)?,
        "interface" => interface,
    })
}

/// `None` for a route that only rejects, such as the kernel's stand-in for a default route.
fn flags(hex: &str) -> Option<String> {
    let bits = u32::from_str_radix(hex, 16).ok()?;
    let set = FLAGS.iter().filter(|(bit, _)| bits & bit != 0);
    (bits & REJECTS == 0).then(|| set.map(|(_, letter)| letter).collect())
}
