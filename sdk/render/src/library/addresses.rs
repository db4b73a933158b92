//! Filters that know IP addresses.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Heap, Object};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let heap = &this.heap;
    let chosen = |item: &Object| choose(item, name, arguments);
    let for_each = |make: &dyn Fn(IpNet, &Object) -> Result<Object>| match value {
        Object::List(_) | Object::Tuple(_) => {
            let mut made = Vec::new();
            for item in heap.items(value)? {
                made.extend(chosen(&item)?.map(|network| make(network, &item)).transpose()?);
            }
            heap.list(made)
        }
        single => chosen(single)?.map_or(Ok(Object::None), |network| make(network, single)),
    };
    Ok(Some(match name {
        "is_ip" | "is_ipv4" | "is_ipv6" => chosen(value)?.is_some().into(),
        "ipaddr" | "ipv4" | "ipv6" => for_each(&|_, item| Ok(item.clone()))?,
        "ip_host" => for_each(&|network, _| Ok(network.to_string().into()))?,
        "network_size" => for_each(&|network, _| {
            let size = 2_i128.checked_pow((network.max_prefix_len() - network.prefix_len()).into());
            Ok(size.ok_or("the network is too large to count")?.into())
        })?,
        "network_hosts" => for_each(&|network, _| {
            heap.list(heap.collect(&mut network.hosts().map(|host| host.to_string().into()))?)
        })?,
        "ipwrap" => match value {
            Object::List(_) | Object::Tuple(_) => {
                heap.list(heap.items(value)?.iter().map(bracketed).collect())?
            }
            single => bracketed(single),
        },
        "filter_by_networks" => within(heap, value, &arguments.one()?)?,
        _ => return Ok(None),
    }))
}

/// An address, with or without a prefix length.
fn parse(value: &Object) -> Option<IpNet> {
    let text = value.str().ok()?;
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()
}

/// `value`, if it is an address of the family that `filter` ends in, and has all the `options`.
fn choose(value: &Object, filter: &str, arguments: &Arguments) -> Result<Option<IpNet>> {
    let [options, version] = arguments.bind(["options", "version"])?;
    let Some(network) = parse(value) else { return Ok(None) };
    let (own, other) = if network.addr().is_ipv4() { (4, '6') } else { (6, '4') };
    let mut fits =
        !filter.ends_with(other) && version.given().is_none_or(|it| it.as_int() == Some(own));
    for option in options.given().map_or(Ok(""), Object::str)?.split_terminator(',') {
        fits &= has(network.addr(), option.trim())?;
    }
    Ok(fits.then_some(network))
}

fn has(address: IpAddr, option: &str) -> Result<bool> {
    const NOT_ROUTED: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
        192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
        ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
    let is_in = |networks: &str| {
        networks.split(' ').flat_map(str::parse::<IpNet>).any(|it| it.contains(&address))
    };
    Ok(match option {
        "private" => is_in(NOT_ROUTED),
        "global" | "public" => !is_in(NOT_ROUTED) && !is_in("100.64.0.0/10"),
        "loopback" | "lo" => address.is_loopback(),
        "multicast" => address.is_multicast(),
        "unspecified" => address.is_unspecified(),
        "link-local" | "link_local" | "linklocal" | "ll" => is_in("169.254.0.0/16 fe80::/10"),
        _ => {
            return Err(
                "the options are private, public, loopback, multicast, unspecified and link-local"
                    .into(),
            );
        }
    })
}

fn bracketed(value: &Object) -> Object {
    match value.str().map(str::parse) {
        Ok(Ok(IpAddr::V6(address))) => format!("[{address}]").into(),
        _ => value.clone(),
    }
}

/// The addresses of a list, or of each list in a mapping, that are in one of `networks`.
fn within(heap: &Heap, addresses: &Object, networks: &Object) -> Result<Object> {
    let Some(networks) = networks.given() else { return Ok(addresses.clone()) };
    let read = |item: &Object| parse(item).ok_or("expected IP addresses and networks");
    let networks =
        heap.items(networks)?.iter().map(read).collect::<std::result::Result<Vec<_>, _>>()?;
    let keep = |addresses: &Object| {
        let mut kept = Vec::new();
        for item in heap.items(addresses)? {
            heap.visit(networks.len())?;
            let address = read(&item)?;
            kept.extend(networks.iter().any(|network| network.contains(&address)).then_some(item));
        }
        heap.list(kept)
    };
    let Object::Dict(lists) = addresses else { return keep(addresses) };
    let kept = heap.dict()?;
    for (key, addresses) in heap.entries(lists)? {
        heap.insert(&kept, heap.key(&key)?, keep(&addresses)?)?;
    }
    Ok(Object::Dict(kept))
}
