//! The check that HTTP and sockets share: the name first, and then where it leads.

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use brine_manifest::rule::Endpoint;
use brine_manifest::{Access, Rule};

use super::Result;
use crate::policy::Policy;
use crate::{ErrorKind, HostError};

const MAX_NAME_BYTES: usize = 254;
/// Of one name. ureq holds no more.
const MAX_ADDRESSES: usize = 16;

/// The addresses of `endpoint` that the module may reach; at least one. Connect to these, and never
/// look the name up again: its next answer could differ.
pub async fn permitted_addresses(
    policy: &Policy,
    endpoint: Endpoint<'_>,
) -> Result<Vec<SocketAddr>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let Endpoint { host, port, .. } = endpoint;
    let is_plausible = (1..=MAX_NAME_BYTES).contains(&host.len()) && host.chars().all(is_name);
    if !is_plausible && host.parse::<IpAddr>().is_err() {
        let host = crate::text::line(host);
        return Err(HostError::invalid(format!("\"{host}\" is no host name or address")));
    }
    // Before the lookup, which by itself could carry data out.
    policy.check(Access::Net(endpoint))?;

    let found = tokio::net::lookup_host((host, port)).await;
    permitted_among(policy, endpoint, found.map_err(|error| unknown(host, error))?)
}

pub(super) fn permitted_among(
    policy: &Policy,
    endpoint: Endpoint,
    found: impl Iterator<Item = SocketAddr>,
) -> Result<Vec<SocketAddr>> {
    let mut refusal = None;
    let is_permitted = |address: &SocketAddr| {
        let checked = check_address(policy, endpoint, address.ip());
        checked.map_err(|error| _ = refusal.get_or_insert(error)).is_ok()
    };
    let permitted: Vec<_> = found.filter(is_permitted).take(MAX_ADDRESSES).collect();
    match permitted.is_empty() {
        true => Err(refusal.unwrap_or_else(|| unknown(endpoint.host, "it has no address"))),
        false => Ok(permitted),
    }
}

fn unknown(host: &str, cause: impl Display) -> HostError {
    HostError::new(ErrorKind::NotFound, format!("{host}: {cause}"))
}

fn check_address(policy: &Policy, endpoint: Endpoint, address: IpAddr) -> Result<()> {
    if !is_special(address) {
        return Ok(());
    }
    let host = &address.to_string();
    let by_address = Access::Net(Endpoint { host, ..endpoint });
    let is_loopback = address.to_canonical().is_loopback();
    let suffices = |rule: &Rule| {
        rule.covers(by_address)
            || (is_loopback && names_localhost(rule) && rule.covers(Access::Net(endpoint)))
    };
    policy.check_by(by_address, suffices).map_err(|refusal| {
        let message = format!("{} resolves to {host}, and {refusal}", endpoint.host);
        HostError::new(refusal.kind, message)
    })
}

fn names_localhost(rule: &Rule) -> bool {
    let authority = rule.pattern().split_once("://").map(|(_, rest)| rest);
    let host = authority.and_then(|authority| authority.split([':', '/']).next());
    host.is_some_and(|host| host.eq_ignore_ascii_case("localhost"))
}

/// Addresses that lead to this machine or its link, where whoever controls a name must not send us.
fn is_special(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            let is_this_network = v4.octets()[0] == 0;
            is_this_network
                || v4.is_loopback()
                || v4.is_link_local()
                || v4.is_multicast()
                || v4.is_broadcast()
        }
        IpAddr::V6(v6) => {
            v6.is_loopback()
                || v6.is_unspecified()
                || v6.is_unicast_link_local()
                || v6.is_multicast()
                || embedded_ipv4(v6).is_some_and(|v4| is_special(v4.into()))
        }
    }
}

fn embedded_ipv4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        // NAT64, and 6to4.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => address.to_ipv4(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_addresses_that_need_a_rule_of_their_own() {
        let special = "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 169.254.7.7 224.0.0.1 255.255.255.255 \
                       ::1 :: fe80::1 ff02::1 ::ffff:127.0.0.1 ::ffff:169.254.7.7 ::127.0.0.1 \
                       64:ff9b::169.254.7.7 2002:7f00:1::";
        let ordinary = "192.0.2.1 10.0.0.1 2001:db8::1 fd00::1 ::ffff:192.0.2.1 \
                        64:ff9b::192.0.2.1 2002:c000:201::";
        for (addresses, expected) in [(special, true), (ordinary, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_special(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
