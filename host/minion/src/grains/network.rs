//! Names and addresses.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use brine_value::{Map, Value, map};

use super::read;

#[derive(Default)]
struct Interface {
    addresses: Vec<IpAddr>,
    hardware: Option<String>,
}

pub fn grains() -> Map {
    let interfaces = interfaces();
    let texts = |addresses: &[IpAddr], wanted: fn(&IpAddr) -> bool| {
        addresses.iter().filter(|address| wanted(address)).map(IpAddr::to_string).collect::<Value>()
    };
    let each = |describe: &dyn Fn(&Interface) -> Option<Value>| {
        interfaces
            .iter()
            .filter_map(|(name, found)| Some((name.into(), describe(found)?)))
            .collect::<Map>()
    };
    let mut all: Vec<_> = interfaces.values().flat_map(|found| found.addresses.clone()).collect();
    all.sort();
    all.dedup();
    let (name, fqdn) = (hostname(), fqdn());
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    map! {
        "localhost" => &name,
        "nodename" => &name,
        "host" => host,
        "domain" => domain,
        "fqdn" => &fqdn,
        "ipv4" => texts(&all, IpAddr::is_ipv4),
        "ipv6" => texts(&all, IpAddr::is_ipv6),
        "ip_interfaces" => each(&|found| Some(texts(&found.addresses, |_| true))),
        "ip4_interfaces" => each(&|found| Some(texts(&found.addresses, IpAddr::is_ipv4))),
        "ip6_interfaces" => each(&|found| Some(texts(&found.addresses, IpAddr::is_ipv6))),
        "hwaddr_interfaces" => each(&|found| Some(found.hardware.as_ref()?.into())),
        "ip4_gw" => gateway(&read("/proc/net/route")).map_or(false.into(), |via| Value::from(via.to_string())),
        "dns" => resolver(&read("/etc/resolv.conf")),
    }
}

fn hostname() -> String {
    read("/proc/sys/kernel/hostname")
}

/// The host's name, with its domain if the name or `/etc/hosts` has one.
pub fn fqdn() -> String {
    let (name, hosts) = (hostname(), read("/etc/hosts"));
    let mut names = entries(&hosts).flat_map(|words| words.into_iter().skip(1));
    let qualified = names.find(|known| known.split_once('.').is_some_and(|(host, _)| host == name));
    qualified.map_or(name, str::to_owned)
}

fn interfaces() -> BTreeMap<String, Interface> {
    let mut interfaces = BTreeMap::<_, Interface>::new();
    for entry in nix::ifaddrs::getifaddrs().into_iter().flatten() {
        let interface = interfaces.entry(entry.interface_name).or_default();
        let Some(address) = entry.address else {
            continue;
        };
        interface
            .addresses
            .extend(address.as_sockaddr_in().map(|socket| IpAddr::from(socket.ip())));
        interface
            .addresses
            .extend(address.as_sockaddr_in6().map(|socket| IpAddr::from(socket.ip())));
        if let Some(octets) = address.as_link_addr().and_then(|link| link.addr()) {
            interface.hardware = Some(octets.map(|octet| format!("{octet:02x}")).join(":"));
        }
    }
    interfaces
}

fn gateway(routes: &str) -> Option<Ipv4Addr> {
    entries(routes).find_map(|words| match words[..] {
        [_, "00000000", via, ..] => Some(u32::from_str_radix(via, 16).ok()?.to_ne_bytes().into()),
        _ => None,
    })
}

fn resolver(resolv_conf: &str) -> Map {
    let after = |keyword| {
        let lines = entries(resolv_conf).filter(move |words| words.first() == Some(&keyword));
        lines.flat_map(|words| words.into_iter().skip(1))
    };
    map! {
        "nameservers" => after("nameserver").collect::<Value>(),
        "ip4_nameservers" => after("nameserver").filter(|server| !server.contains(':')).collect::<Value>(),
        "ip6_nameservers" => after("nameserver").filter(|server| server.contains(':')).collect::<Value>(),
        "sortlist" => after("sortlist").collect::<Value>(),
        "domain" => after("domain").last().unwrap_or_default(),
        "search" => after("search").collect::<Value>(),
        "options" => after("options").collect::<Value>(),
    }
}

/// Each line's words, without comments.
fn entries(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines()
        .map(|line| line.split(['#', ';']).next().unwrap_or_default().split_whitespace().collect())
}
