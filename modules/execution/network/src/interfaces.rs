//! Interfaces and their addresses, from `ip addr`.

use std::collections::BTreeSet;

use brine_common::arguments::words;
use brine_common::programs::output;
use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, bail, function, map};
use ipnet::IpNet;

use crate::addresses::{is_private, network};
use crate::after;

const IPV4: &str = "inet";
const IPV6: &str = "inet6";

#[derive(Default)]
struct Interface {
    name: String,
    parent: Option<String>,
    up: bool,
    hardware_address: Option<String>,
    addresses: Vec<Address>,
}

struct Address {
    family: &'static str,
    network: IpNet,
    secondary: bool,
    /// In Salt's form.
    details: Map,
}

/// Describe every interface, with its addresses.
#[function(read_only)]
pub fn interfaces() -> Result<Map> {
    let entry = |interface: &Interface| ((&interface.name).into(), interface.describe().into());
    Ok(all()?.iter().map(entry).collect())
}

/// Describe an interface's IPv4 addresses.
#[function(read_only)]
pub fn interface(iface: &str) -> Result<Value> {
    Ok(named(iface)?.describe().swap_remove(IPV4).unwrap_or("".into()))
}

/// Return an interface's first IPv4 address.
#[function(read_only)]
pub fn interface_ip(iface: &str) -> Result<String> {
    let addresses = named(iface)?.addresses;
    let first = addresses.iter().find(|address| address.family == IPV4);
    Ok(first.map_or(String::new(), |first| first.network.addr().to_string()))
}

/// Return an interface's MAC address.
#[function(read_only, alias = "hwaddr")]
pub fn hw_addr(iface: &str) -> Result<String> {
    Ok(named(iface)?.hardware_address.unwrap_or_default())
}

/// List the IPv4 addresses, perhaps only on some interfaces (globs), in a network, or of the
/// `type` public or private.
#[function(read_only, alias = "ipaddrs")]
pub fn ip_addrs(
    #[default(None)] interface: Value,
    #[default(false)] include_loopback: bool,
    cidr: Option<&str>,
    r#type: Option<&str>,
) -> Result<Vec<String>> {
    let mut found = addresses(IPV4, &interface, include_loopback, cidr)?;
    match r#type {
        None => {}
        Some("public") => found.retain(|address| is_private(address) == Ok(false)),
        Some("private") => found.retain(|address| is_private(address) == Ok(true)),
        Some(other) => bail!("the type is public or private, not '{other}'"),
    }
    Ok(found)
}

/// List the IPv6 addresses, perhaps only on some interfaces (globs) or in a network.
#[function(read_only, alias = "ipaddrs6")]
pub fn ip_addrs6(
    #[default(None)] interface: Value,
    #[default(false)] include_loopback: bool,
    cidr: Option<&str>,
) -> Result<Vec<String>> {
    addresses(IPV6, &interface, include_loopback, cidr)
}

/// List the IPv4 networks that the machine is in, perhaps only through some interfaces.
#[function(read_only)]
pub fn subnets(#[default(None)] interfaces: Value) -> Result<Vec<String>> {
    networks(IPV4, &interfaces)
}

/// List the IPv6 networks that the machine is in.
#[function(read_only)]
pub fn subnets6() -> Result<Vec<String>> {
    networks(IPV6, &Value::Null)
}

/// Say whether the machine has an address in a network, loopback aside.
#[function(read_only)]
pub fn in_subnet(cidr: &str) -> Result<bool> {
    let is_ipv4 = network(cidr)?.addr().is_ipv4();
    let family = if is_ipv4 { IPV4 } else { IPV6 };
    Ok(!addresses(family, &Value::Null, false, Some(cidr))?.is_empty())
}

fn addresses(family: &str, on: &Value, loopback: bool, cidr: Option<&str>) -> Result<Vec<String>> {
    let within = cidr.map(network).transpose()?;
    let found = select(family, on, loopback)?.map(|network| network.addr());
    let wanted = found.filter(|address| within.is_none_or(|within| within.contains(address)));
    Ok(BTreeSet::from_iter(wanted).iter().map(ToString::to_string).collect())
}

fn networks(family: &str, on: &Value) -> Result<Vec<String>> {
    let found = select(family, on, false)?.map(|network| network.trunc());
    Ok(BTreeSet::from_iter(found).iter().map(ToString::to_string).collect())
}

/// `on` is nothing, a list of globs, or globs with commas between them.
fn select(family: &str, on: &Value, loopback: bool) -> Result<impl Iterator<Item = IpNet>> {
    let globs = if on.is_null() { vec!["*".to_owned()] } else { words(on) };
    let is_named = move |it: &Interface| globs.iter().any(|name| glob::matches(name, &it.name));
    let addresses = all()?.into_iter().filter(is_named).flat_map(|it| it.addresses);
    Ok(addresses
        .filter(move |address| address.family == family)
        .map(|address| address.network)
        .filter(move |network| loopback || !network.addr().is_loopback()))
}

fn named(name: &str) -> Result<Interface> {
    let mut all = all()?;
    match all.iter().position(|interface| interface.name == name) {
        Some(index) => Ok(all.swap_remove(index)),
        None => {
            let names: Vec<_> = all.into_iter().map(|interface| interface.name).collect();
            bail!("there is no interface '{name}', only {}", names.join(", "))
        }
    }
}

fn all() -> Result<Vec<Interface>> {
    let mut all = Vec::new();
    for line in output("ip", &["addr", "show"])?.lines() {
        let mut words = line.split_whitespace();
        match (all.last_mut(), words.next(), words.next()) {
            _ if !line.starts_with(' ') => all.extend(Interface::parse(line)),
            (Some(last), Some(kind), Some(value)) if kind.starts_with("link/") => {
                last.hardware_address = Some(value.to_owned());
            }
            (Some(last), ..) => last.addresses.extend(Address::parse(line)),
            _ => {}
        }
    }
    Ok(all)
}

impl Interface {
    /// `3: eth0.7@eth0: <BROADCAST,UP> mtu 1500`
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().skip(1);
        let mut names = words.next()?.strip_suffix(':')?.split('@').map(str::to_owned);
        Some(Self {
            name: names.next()?,
            parent: names.next(),
            up: words.next()?.split(['<', ',', '>']).any(|flag| flag == "UP"),
            ..Self::default()
        })
    }

    fn describe(&self) -> Map {
        let mut description = map! { "up" => self.up };
        for (key, text) in [("parent", &self.parent), ("hwaddr", &self.hardware_address)] {
            description.extend(text.as_ref().map(|text| (key.into(), text.into())));
        }
        for address in &self.addresses {
            let (key, mut details) = match address.secondary {
                true => ("secondary", map! { "type" => address.family }),
                false => (address.family, Map::new()),
            };
            details.extend(address.details.clone());
            let list = description.entry(key.into()).or_insert(Value::List(Vec::new()));
            if let Value::List(list) = list {
                list.push(details.into());
            }
        }
        description
    }
}

impl Address {
    /// `inet 10.0.0.5/24 brd 10.0.0.255 scope global eth0`
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let (kind, text) = (words.next()?, words.next()?);
        let family = [IPV4, IPV6].into_iter().find(|family| *family == kind)?;
        // With a peer, the address comes without a prefix length.
        let network: IpNet = text.parse().ok().or_else(|| network(text).ok())?;
        let details = match network {
            IpNet::V4(v4) => map! {
                "address" => v4.addr().to_string(),
                "netmask" => v4.netmask().to_string(),
                "broadcast" => after("brd", line),
                "label" => words.next_back(),
            },
            IpNet::V6(v6) => map! {
                "address" => v6.addr().to_string(),
                "prefixlen" => v6.prefix_len().to_string(),
                "scope" => after("scope", line),
            },
        };
        Some(Self { family, network, secondary: words.any(|word| word == "secondary"), details })
    }
}
