//! The `eos` driver.

mod eapi;
mod models;
mod sessions;
mod transport;

use brine_network::facts::{self, Addresses, ArpEntry, Facts, Interface, Neighbor, PerInterface};
use brine_network::{Configuration, Line, Network, Settings, show};
use brine_prompt::Fault;
use brine_sdk::{Result, Value};

use crate::transport::Transport;

brine_network::driver! {
    /// Arista EOS, over eAPI or, with `transport: ssh`, its command line.
    mod eos for crate::Eos {}
}

pub struct Eos {
    transport: Transport,
    saves: bool,
    /// The configuration session that holds the candidate.
    session: Option<String>,
    /// False once the device has refused `show version` as JSON.
    has_models: bool,
}

impl Eos {
    /// Reads a command's JSON, or its text where the device has no JSON for it.
    fn read<T>(&mut self, command: &str, model: fn(&Value) -> T, text: fn(&str) -> T) -> Result<T> {
        match self.model(command)? {
            Some(value) => Ok(model(&value)),
            None => Ok(text(&self.transport.text(command)?)),
        }
    }

    fn model(&mut self, command: &str) -> Result<Option<Value>> {
        match self.has_models.then(|| self.transport.json(command)) {
            None | Some(Err(Fault::Rejected { .. })) => Ok(None),
            Some(value) => Ok(Some(value?)),
        }
    }
}

impl Network for Eos {
    const NAME: &str = "eos";

    fn open(settings: &Settings) -> Result<Self> {
        let transport = Transport::open(settings)?;
        Ok(Self { transport, saves: settings.saves, session: None, has_models: true })
    }

    fn is_alive(&mut self) -> bool {
        self.transport.is_alive()
    }

    fn settle(&mut self) -> Result<()> {
        self.transport.settle()
    }

    fn cli(&mut self, command: &Line) -> Result<String> {
        Ok(self.transport.text(command.as_str())?)
    }

    fn configuration(&mut self) -> &mut dyn Configuration {
        self
    }

    fn facts(&mut self) -> Result<Facts> {
        let version = self.model("show version")?;
        self.has_models = version.is_some();
        let version = match version {
            Some(version) => models::version(&version),
            None => version_from_text(&self.transport.text("show version")?),
        };
        let [hostname, fqdn] = self.read("show hostname", models::names, |text| {
            ["Hostname:", "FQDN:"].map(|label| show::after(text, label).unwrap_or_default().into())
        })?;
        // As in NAPALM, without subinterfaces.
        let names = self.interfaces()?.into_keys().filter(|name| !name.contains('.'));
        let interface_list = facts::in_natural_order(names);
        Ok(Facts { hostname, fqdn, vendor: "Arista", interface_list, ..version })
    }

    fn interfaces(&mut self) -> Result<PerInterface<Interface>> {
        self.read("show interfaces", models::interfaces, show::interfaces)
    }

    fn addresses(&mut self) -> Result<PerInterface<Addresses>> {
        let Some(ipv4) = self.model("show ip interface")? else {
            return Ok(show::addresses(&self.transport.text("show interfaces")?));
        };
        // The device refuses this while no interface has IPv6.
        let ipv6 = self.model("show ipv6 interface")?.unwrap_or_default();
        Ok(models::addresses(&ipv4, &ipv6))
    }

    fn arp(&mut self) -> Result<Vec<ArpEntry>> {
        match self.model("show arp vrf all")? {
            Some(table) => Ok(models::arp(&table)),
            None => Ok(show::arp(&self.transport.text("show ip arp")?)),
        }
    }

    fn lldp(&mut self) -> Result<PerInterface<Vec<Neighbor>>> {
        self.read("show lldp neighbors detail", models::lldp, show::lldp)
    }
}

fn version_from_text(text: &str) -> Facts {
    let field = |label| show::after(text, label).unwrap_or_default();
    let model = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    Facts {
        model: model.trim_start_matches("Arista ").into(),
        serial_number: field("Serial number:").into(),
        os_version: field("Internal build version:").into(),
        uptime: show::seconds(field("Uptime:")),
        ..Facts::default()
    }
}
