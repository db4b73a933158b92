//! A switch whose every fact follows from its configuration.

use std::time::Duration;

use brine_network::facts::{self, Addresses, Facts, Interface, PerInterface};
use brine_network::{Configuration, Source, Tree};
use brine_prompt::statements;
use brine_sdk::{Context, Result, ensure, time};

const PORTS: &str = "\
interface Ethernet1
interface Ethernet2
 shutdown
interface Management1
 ip address 192.0.2.1/24
";

/// What a line may start with, after any `no`.
const KEYWORDS: &str = "banner clock description exit hostname interface ip ipv6 lldp logging mtu \
    name neighbor network ntp router router-id shutdown snmp-server spanning-tree speed \
    switchport username vlan vrf";

pub struct Switch {
    started: Duration,
    running: Tree,
    candidate: Option<Tree>,
    before_last_commit: Option<Tree>,
}

impl Switch {
    pub fn new(name: &str) -> Result<Self> {
        let running = Tree::shown(&format!("hostname {name}\n{PORTS}"))?;
        Ok(Self { started: time::monotonic(), running, candidate: None, before_last_commit: None })
    }

    pub fn facts(&self) -> Facts {
        let hostname = setting(&self.running, "hostname ").unwrap_or_default();
        Facts {
            hostname: hostname.into(),
            fqdn: hostname.into(),
            vendor: "Brine",
            model: "dummy".into(),
            serial_number: String::new(),
            os_version: env!("CARGO_PKG_VERSION").into(),
            uptime: time::monotonic().saturating_sub(self.started).as_secs_f64().floor(),
            interface_list: facts::in_natural_order(self.interfaces().into_keys()),
        }
    }

    pub fn interfaces(&self) -> PerInterface<Interface> {
        let read = |(name, lines): (&str, &Tree)| {
            let is_enabled = setting(lines, "shutdown").is_none();
            let interface = Interface {
                is_up: is_enabled,
                is_enabled,
                description: setting(lines, "description ").unwrap_or_default().into(),
                last_flapped: -1.0,
                speed: 1000.0,
                mtu: setting(lines, "mtu ").and_then(|mtu| mtu.parse().ok()).unwrap_or(1500),
                mac_address: String::new(),
            };
            (name.to_owned(), interface)
        };
        self.ports().map(read).collect()
    }

    pub fn addresses(&self) -> PerInterface<Addresses> {
        let mut all = PerInterface::new();
        for (name, lines) in self.ports() {
            for node in &lines.0 {
                if let ["ip" | "ipv6", "address", address, ..] =
                    node.line().split(' ').collect::<Vec<_>>()[..]
                {
                    facts::note_address(&mut all, name, address);
                }
            }
        }
        all
    }

    fn ports(&self) -> impl Iterator<Item = (&str, &Tree)> {
        let blocks = self.running.0.iter();
        blocks.filter_map(|node| Some((node.line().strip_prefix("interface ")?, &node.children)))
    }

    fn candidate(&self) -> &Tree {
        self.candidate.as_ref().unwrap_or(&self.running)
    }
}

impl Configuration for Switch {
    fn text(&mut self, source: Source) -> Result<String> {
        Ok(if source == Source::Candidate { self.candidate() } else { &self.running }.to_string())
    }

    fn load(&mut self, text: &str, replace: bool) -> Result<()> {
        let statements = statements(text)?;
        for line in statements.iter().map(|statement| statement.line.as_str()) {
            let first = line.split(' ').find(|word| *word != "no");
            let is_known = KEYWORDS.split(' ').any(|keyword| Some(keyword) == first);
            ensure!(is_known, "the device rejected '{line}': % Invalid input");
        }
        let mut candidate = if replace { Tree::default() } else { self.candidate().clone() };
        candidate.merge(&Tree::of(&statements)?, false);
        self.candidate = Some(candidate);
        Ok(())
    }

    fn compare(&mut self) -> Result<String> {
        Ok(self.running.diff(self.candidate()))
    }

    fn commit(&mut self) -> Result<Option<String>> {
        if let Some(candidate) = self.candidate.take() {
            self.before_last_commit = Some(std::mem::replace(&mut self.running, candidate));
        }
        Ok(None)
    }

    fn discard(&mut self) -> Result<()> {
        self.candidate = None;
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        let nothing = "there is nothing to roll back to: nothing was committed in this session";
        self.running = self.before_last_commit.clone().context(nothing)?;
        Ok(())
    }
}

/// The rest of the line that starts so.
fn setting<'a>(lines: &'a Tree, start: &str) -> Option<&'a str> {
    lines.0.iter().find_map(|node| node.line().strip_prefix(start))
}
