//! The `ios` driver.

use brine_network::facts::{self, Addresses, ArpEntry, Facts, Interface, Neighbor, PerInterface};
use brine_network::{Configuration, Line, Live, Network, Settings, show};
use brine_prompt::Fault;
use brine_sdk::{Result, ensure};

brine_network::driver! {
    /// Cisco IOS and IOS XE over SSH, and command lines like theirs.
    mod ios for crate::Ios {}
}

pub struct Ios(Live);

impl Ios {
    /// Empty if this device does not have the command.
    fn show_if_known(&mut self, command: &str) -> Result<String> {
        match self.0.shell.run(&Line::new(command)?) {
            Err(Fault::Rejected { .. }) => Ok(String::new()),
            output => Ok(output?),
        }
    }
}

impl Network for Ios {
    const NAME: &str = "ios";

    fn open(settings: &Settings) -> Result<Self> {
        Live::open(&["terminal length 0", "terminal width 511"], settings).map(Self)
    }

    fn is_alive(&mut self) -> bool {
        self.0.shell.is_alive()
    }

    fn settle(&mut self) -> Result<()> {
        Ok(self.0.shell.leave_configuration()?)
    }

    fn cli(&mut self, command: &Line) -> Result<String> {
        Ok(self.0.shell.run(command)?)
    }

    fn configuration(&mut self) -> &mut dyn Configuration {
        &mut self.0
    }

    fn facts(&mut self) -> Result<Facts> {
        let version = self.0.show("show version")?;
        let (hosts, brief) =
            (self.show_if_known("show hosts")?, self.show_if_known("show ip interface brief")?);
        let uptime = version.lines().find_map(|line| line.split_once(" uptime is "));
        let (hostname, uptime) = uptime.unwrap_or_default();
        let domain = show::after(&hosts, "Default domain is ").filter(|name| *name != "not set");
        let hardware = version
            .lines()
            .find(|line| line.contains(") processor") || line.contains("bytes of memory"));
        let software =
            show::after(&version, "Cisco IOS Software").and_then(|rest| rest.split_once(", "));
        let software = software.map(|(_, name)| name).or(show::after(&version, "IOS (tm) "));
        let rows = brief.lines().skip_while(|line| !line.starts_with("Interface ")).skip(1);
        let names = rows.filter_map(|row| row.split_whitespace().next().map(str::to_owned));
        Ok(Facts {
            hostname: hostname.trim().into(),
            fqdn: [hostname.trim()].into_iter().chain(domain).collect::<Vec<_>>().join("."),
            vendor: "Cisco",
            model: hardware.and_then(|line| line.split(' ').nth(1)).unwrap_or_default().into(),
            serial_number: show::word_after(&version, "Processor board ID")
                .unwrap_or_default()
                .into(),
            os_version: software.unwrap_or_default().into(),
            uptime: show::seconds(uptime),
            interface_list: facts::in_natural_order(names),
        })
    }

    fn interfaces(&mut self) -> Result<PerInterface<Interface>> {
        Ok(show::interfaces(&self.0.show("show interfaces")?))
    }

    fn addresses(&mut self) -> Result<PerInterface<Addresses>> {
        let text =
            self.0.show("show ip interface")? + &self.show_if_known("show ipv6 interface")?;
        Ok(show::addresses(&text))
    }

    fn arp(&mut self) -> Result<Vec<ArpEntry>> {
        Ok(show::arp(&self.0.show("show ip arp")?))
    }

    fn lldp(&mut self) -> Result<PerInterface<Vec<Neighbor>>> {
        let text = self.0.show("show lldp neighbors detail")?;
        ensure!(!text.contains("LLDP is not enabled"), "LLDP is not enabled on this device");
        let neighbors = show::lldp(&text);
        ensure!(
            !neighbors.contains_key(""),
            "this IOS does not say which interface an LLDP neighbour is on"
        );
        Ok(neighbors)
    }
}
