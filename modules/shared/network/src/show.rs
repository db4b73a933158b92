//! Reading the text of `show` commands, in which EOS, IOS and FRR differ little.

use std::net::IpAddr;

use crate::facts::{self, Addresses, ArpEntry, Interface, Neighbor, PerInterface, mac};

/// The rest of the first line that holds `label`.
pub fn after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.split_once(label)?.1.trim()))
}

pub fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    after(text, label)?.split([' ', ',']).next()
}

/// From `1 day, 17 hours and 32 minutes`.
pub fn seconds(text: &str) -> f64 {
    const UNITS: [(&str, f64); 6] = [
        ("year", 31_536_000.0),
        ("week", 604_800.0),
        ("day", 86_400.0),
        ("hour", 3600.0),
        ("minute", 60.0),
        ("second", 1.0),
    ];
    let words: Vec<_> = text.split_whitespace().collect();
    let amount = |pair: &[&str]| {
        let (_, unit) = UNITS.iter().find(|(name, _)| pair[1].starts_with(name))?;
        Some(pair[0].parse::<f64>().ok()? * unit)
    };
    words.windows(2).filter_map(amount).reduce(|a, b| a + b).unwrap_or(-1.0)
}

/// From `show interfaces`.
pub fn interfaces(text: &str) -> PerInterface<Interface> {
    let read = |(name, status, details): (&str, &str, String)| {
        let (description, details): (Vec<_>, Vec<_>) =
            details.lines().partition(|line| line.trim_start().starts_with("Description:"));
        let (description, details) = (description.concat(), details.join("\n"));
        let number = |label| word_after(&details, label)?.parse::<u32>().ok();
        let kilobits = number(" BW ").map(|kilobits| f64::from(kilobits) / 1000.0);
        let address = word_after(&details, ", address is ").or(word_after(&details, "HWaddr:"));
        let interface = Interface {
            is_up: status.contains("protocol is up") || status == "up",
            // FRR says no more than "down" of an interface that is shut down.
            is_enabled: !status.starts_with("admin") && status != "down",
            description: after(&description, "Description:").unwrap_or_default().to_owned(),
            last_flapped: -1.0,
            speed: kilobits.or(number(" speed ").map(f64::from)).unwrap_or_default(),
            mtu: number("MTU ").or(number(" mtu ")).unwrap_or_default(),
            mac_address: address.map(mac).unwrap_or_default(),
        };
        (name.to_owned(), interface)
    };
    sections(text).into_iter().map(read).collect()
}

/// From `show interfaces`, `show ip interface` and `show ipv6 interface`.
pub fn addresses(text: &str) -> PerInterface<Addresses> {
    let mut all = PerInterface::new();
    for (name, _, details) in sections(text) {
        for line in details.lines() {
            let words: Vec<_> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
            let address = match words[..] {
                ["inet" | "inet6", address, ..]
                | ["Internet", "address", "is", address, ..]
                | ["Secondary", "address", "is", address, ..]
                | ["Secondary", "address", address, ..]
                | ["IPv6", "link-local", "address", "is", address, ..] => address.to_owned(),
                ["IPv6", "is", _, "link-local", "address", "is", address, ..] => {
                    format!("{address}/10")
                }
                [address, "subnet", "is", subnet, ..] => {
                    format!("{address}/{}", subnet.rsplit('/').next().unwrap_or_default())
                }
                _ => continue,
            };
            facts::note_address(&mut all, name, &address);
        }
    }
    all
}

/// Each interface's name, status and further lines.
fn sections(text: &str) -> Vec<(&str, &str, String)> {
    let mut sections: Vec<(&str, &str, String)> = Vec::new();
    for line in text.lines() {
        let heading = line.strip_prefix("Interface ").unwrap_or(line).split_once(" is ");
        match (heading.filter(|(name, _)| !name.contains(' ')), sections.last_mut()) {
            (Some((name, status)), _) => sections.push((name, status.trim(), String::new())),
            (None, Some((.., details))) => details.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    sections
}

/// From `show ip arp`.
pub fn arp(text: &str) -> Vec<ArpEntry> {
    let entry = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let (ip, age, address, interface) = match &words[..] {
            ["Internet", ip, age, address, _, rest @ ..] | [ip, age, address, rest @ ..] => {
                (ip, age, mac(address), rest.join(" "))
            }
            _ => return None,
        };
        let ip = ip.parse::<IpAddr>().ok().filter(|_| address.contains(':'))?.to_string();
        // Either a plain number, or hours, minutes and seconds.
        let age =
            age.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
        Some(ArpEntry { interface, mac: address, ip, age: age.unwrap_or(-1.0) })
    };
    text.lines().filter_map(entry).collect()
}

/// From `show lldp neighbors detail`.
pub fn lldp(text: &str) -> PerInterface<Vec<Neighbor>> {
    let (mut all, mut interface) = (PerInterface::<Vec<Neighbor>>::new(), "");
    let mut lines = text.lines().map(|line| line.trim_start_matches([' ', '-']));
    while let Some(line) = lines.next() {
        let Some((label, value)) = line.split_once(':') else { continue };
        let (label, value) = (label.trim(), value.trim().trim_matches('"'));
        match label.to_ascii_lowercase().as_str() {
            "local intf" => interface = value,
            "chassis id" => all.entry(interface.to_owned()).or_default().push(Neighbor {
                parent_interface: interface.to_owned(),
                remote_chassis_id: mac(value),
                ..Neighbor::default()
            }),
            heading if heading.ends_with("lldp neighbors") => {
                interface = word_after(label, "Interface ").unwrap_or_default();
            }
            label => {
                let Some(neighbor) = all.get_mut(interface).and_then(|all| all.last_mut()) else {
                    continue;
                };
                let capabilities = || facts::capabilities(value.split(','));
                match label {
                    // A second one belongs to link aggregation.
                    "port id" if neighbor.remote_port.is_empty() => {
                        neighbor.remote_port = value.into()
                    }
                    "port description" => neighbor.remote_port_description = value.into(),
                    "system name" => neighbor.remote_system_name = value.into(),
                    "system description" => {
                        let text = if value.is_empty() { lines.next() } else { Some(value) };
                        neighbor.remote_system_description = text.unwrap_or_default().trim().into();
                    }
                    "system capabilities" => neighbor.remote_system_capab = capabilities(),
                    "enabled capabilities" => neighbor.remote_system_enable_capab = capabilities(),
                    _ => {}
                }
            }
        }
    }
    all
}
