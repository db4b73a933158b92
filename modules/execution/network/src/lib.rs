//! The `network` module.

mod addresses;
mod connections;
mod interfaces;
mod probes;
mod routes;
#[cfg(test)]
mod tests;

use brine_common::kernel;
use brine_sdk::{ErrorKind, Result};

/// Interfaces, addresses, routes and connections.
#[brine_sdk::module(requests = [
    "net:tcp://*:*",
    "net:udp://*:*",
    "read:/proc/net",
    "read:/proc/sys/kernel/hostname",
    "run:dig -q <host>",
    "run:getent ahosts <name>",
    "run:getent hosts <address>",
    "run:ip addr show",
    "run:ip route get <address>",
    "run:ping -c 4 <host>",
    "run:ping -c 4 -W <seconds> <host>",
    "run:ss -tuanpe",
])]
mod network {
    use brine_sdk::{Result, files, process};

    pub use crate::addresses::{
        calc_net, convert_cidr, ip_in_subnet, is_loopback, is_private, reverse_ip,
    };
    pub use crate::connections::{active_tcp, netstat};
    pub use crate::interfaces::{
        hw_addr, in_subnet, interface, interface_ip, interfaces, ip_addrs, ip_addrs6, subnets,
        subnets6,
    };
    pub use crate::probes::{connect, dig, ping};
    pub use crate::routes::{arp, default_route, get_route, routes};

    /// Return the machine's name.
    #[function(read_only)]
    pub fn get_hostname() -> Result<String> {
        let name = files::read_to_string("/proc/sys/kernel/hostname")?;
        Ok(name.trim().to_owned())
    }

    /// Return the machine's name with its domain, by looking up the address of its name.
    #[function(read_only)]
    pub fn get_fqdn() -> Result<String> {
        let hostname = get_hostname()?;
        let addresses = process::run("getent", ["ahosts", &hostname])?;
        let addresses = addresses.stdout_text();
        let Some(address) = addresses.split_whitespace().next() else {
            return Ok(hostname);
        };
        let entry = process::run("getent", ["hosts", address])?;
        let entry = entry.stdout_text();
        let mut names = entry.lines().take(1).flat_map(str::split_whitespace).skip(1);
        let qualified = names.clone().find(|name| name.contains('.'));
        Ok(qualified.or(names.next()).unwrap_or(&hostname).to_owned())
    }
}

/// Each line's words in a file of /proc/net. A kernel without IPv6 lacks some of the files.
fn kernel_table(name: &str) -> Result<Vec<Vec<String>>> {
    let text = match kernel::read(&format!("/proc/net/{name}")) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        outcome => outcome?,
    };
    let words = |line: &str| line.split_whitespace().map(str::to_owned).collect();
    Ok(text.lines().map(words).collect())
}

/// The word that follows `keyword`, which is how `ip` labels its values.
fn after<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let mut words = line.split_whitespace();
    words.find(|word| *word == keyword).and(words.next())
}
