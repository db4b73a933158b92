//! Arithmetic on addresses and networks.

use std::net::IpAddr;

use brine_sdk::{Context, Map, Result, function, map};
use ipnet::IpNet;

/// What IANA's special-purpose registries mark as not globally reachable, as Python reads them.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/10";
const PUBLIC_WITHIN_PRIVATE: &str = "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 \
    2001:4:112::/48 2001:20::/28 2001:30::/28";

/// Say whether an address is in a network.
#[function(read_only)]
pub fn ip_in_subnet(ip_addr: &str, cidr: &str) -> Result<bool> {
    Ok(network(cidr)?.contains(&address(ip_addr)?))
}

/// Return the network of an address, given a netmask or a prefix length.
#[function(read_only)]
pub fn calc_net(ip_addr: &str, netmask: Option<&str>) -> Result<String> {
    let cidr = netmask.map_or(ip_addr.to_owned(), |mask| format!("{ip_addr}/{mask}"));
    Ok(network(&cidr)?.to_string())
}

/// Return a network's address, netmask and broadcast address.
#[function(read_only)]
pub fn convert_cidr(cidr: &str) -> Result<Map> {
    let network = network(cidr)?;
    Ok(map! {
        "network" => network.network().to_string(),
        "netmask" => network.netmask().to_string(),
        "broadcast" => network.broadcast().to_string(),
    })
}

/// Say whether an address is one that the internet does not route.
#[function(read_only)]
pub fn is_private(ip_addr: &str) -> Result<bool> {
    let address = address(ip_addr)?.to_canonical();
    let is_in = |list: &str| list.split(' ').flat_map(network).any(|net| net.contains(&address));
    Ok(is_in(PRIVATE) && !is_in(PUBLIC_WITHIN_PRIVATE))
}

/// Say whether an address is a loopback address.
#[function(read_only)]
pub fn is_loopback(ip_addr: &str) -> Result<bool> {
    Ok(address(ip_addr)?.to_canonical().is_loopback())
}

/// Return the name of an address's PTR record.
#[function(read_only)]
pub fn reverse_ip(ip_addr: &str) -> Result<String> {
    Ok(match address(ip_addr)? {
        IpAddr::V4(v4) => {
            let [a, b, c, d] = v4.octets();
            format!("{d}.{c}.{b}.{a}.in-addr.arpa")
        }
        IpAddr::V6(v6) => {
            let digits = format!("{:032x}", v6.to_bits());
            let labels: String = digits.chars().rev().flat_map(|digit| [digit, '.']).collect();
            labels + "ip6.arpa"
        }
    })
}

pub fn address(text: &str) -> Result<IpAddr> {
    (text.parse().ok()).with_context(|| format!("'{text}' is no IP address"))
}

/// `10.0.0.5/8`, `10.0.0.0/255.0.0.0` or one address.
pub fn network(text: &str) -> Result<IpNet> {
    let Some((base, mask)) = text.split_once('/') else {
        return Ok(address(text)?.into());
    };
    let network = match (address(base)?, mask.parse(), mask.parse::<IpAddr>()) {
        (base, Ok(length), _) => IpNet::new(base, length).ok(),
        (base, _, Ok(mask)) if base.is_ipv4() == mask.is_ipv4() => {
            IpNet::with_netmask(base, mask).ok()
        }
        _ => None,
    };
    let problem = || format!("'{mask}' is no netmask or prefix length for {base}");
    Ok(network.with_context(problem)?.trunc())
}
