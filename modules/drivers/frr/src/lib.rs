//! The `frr` driver.

use brine_network::facts::{self, Addresses, Facts, Interface, PerInterface};
use brine_network::{Configuration, Line, Live, Network, Settings, show};
use brine_sdk::Result;

brine_network::driver! {
    /// FRRouting over SSH, through an account whose shell is vtysh.
    mod frr for crate::Frr {}
}

pub struct Frr(Live);

impl Network for Frr {
    const NAME: &str = "frr";

    fn open(settings: &Settings) -> Result<Self> {
        Live::open(&["no terminal paginate"], settings).map(Self)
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
        // FRRouting 8.4.4 (router1) on Linux(6.1.0).
        let version = self.0.show("show version")?;
        let name = show::word_after(&version, " (").and_then(|rest| rest.split(')').next());
        let name = name.unwrap_or_default().to_owned();
        Ok(Facts {
            hostname: name.clone(),
            fqdn: name,
            vendor: "FRRouting",
            model: "FRR".into(),
            serial_number: String::new(),
            os_version: show::word_after(&version, "FRRouting ").unwrap_or_default().into(),
            uptime: -1.0,
            interface_list: facts::in_natural_order(self.interfaces()?.into_keys()),
        })
    }

    fn interfaces(&mut self) -> Result<PerInterface<Interface>> {
        Ok(show::interfaces(&self.0.show("show interface")?))
    }

    fn addresses(&mut self) -> Result<PerInterface<Addresses>> {
        Ok(show::addresses(&self.0.show("show interface")?))
    }
}
