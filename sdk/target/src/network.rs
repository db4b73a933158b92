//! Targets that are an address or a subnet.

use std::net::{IpAddr, Ipv4Addr};

use brine_value::Value;
use ipnet::{IpNet, ipv4_mask_to_prefix};

use crate::Error;

#[derive(Debug)]
pub struct Network(IpNet);

impl Network {
    /// Reads `10.1.0.11`, `10.1.0.0/16`, `10.1.0.0/255.255.0.0`, `10.1.0.0/0.0.255.255`, or IPv6.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (address, mask) =
            text.split_once('/').map_or((text, None), |(a, mask)| (a, Some(mask)));
        let Ok(address) = address.parse::<IpAddr>() else {
            return Err(Error::at(
                text,
                0,
                "expected an IP address, or a subnet such as 10.1.0.0/16",
            ));
        };
        let Some(mask) = mask else {
            return Ok(Self(address.into()));
        };
        let network =
            prefix_length(address, mask).and_then(|length| IpNet::new(address, length).ok());
        match network {
            Some(network) if network == network.trunc() => Ok(Self(network)),
            Some(network) => {
                let message = format!("this has host bits set; the subnet is {}", network.trunc());
                Err(Error::at(text, 0, message))
            }
            None => {
                Err(Error::at(text, text.len() - mask.len(), "not a valid prefix length or mask"))
            }
        }
    }

    pub fn grain(&self) -> &'static str {
        if self.0.addr().is_ipv4() { "ipv4" } else { "ipv6" }
    }

    /// Whether the `ipv4` or `ipv6` grain has an address in this network.
    pub fn matches(&self, grains: &Value) -> bool {
        let Some(grain) = grains.get(self.grain()) else {
            return false;
        };
        let addresses = grain.as_list().unwrap_or(std::slice::from_ref(grain));
        addresses.iter().filter_map(Value::as_str).any(|text| {
            let unscoped = text.split_once('%').map_or(text, |(address, _)| address);
            unscoped.parse().is_ok_and(|address: IpAddr| self.0.contains(&address))
        })
    }
}

fn prefix_length(address: IpAddr, mask: &str) -> Option<u8> {
    if mask.bytes().all(|byte| byte.is_ascii_digit()) {
        return mask.parse().ok();
    }
    let mask: Ipv4Addr = mask.parse().ok().filter(|_| address.is_ipv4())?;
    ipv4_mask_to_prefix(mask).or_else(|_| ipv4_mask_to_prefix(!mask)).ok()
}
