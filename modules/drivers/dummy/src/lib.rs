//! The `dummy` driver. What a job changes lasts as long as the session.

mod machine;
mod switch;

use brine_network::facts::{Addresses, ArpEntry, Facts, Interface, Neighbor, PerInterface};
use brine_network::{Configuration, Line, Network, Settings, Source};
use brine_sdk::{Map, Result, Value, bail, ensure, map};

use crate::machine::Machine;
use crate::switch::Switch;

brine_network::driver! {
    /// A device that exists only in memory: a small switch, with a few packages and services.
    mod dummy for crate::Dummy {
        pub use crate::machine::{install, list_pkgs, remove, upgrade, version};
        pub use crate::machine::{enabled, get_all, restart, start, status, stop};
    }
}

pub struct Dummy {
    machine: Machine,
    switch: Switch,
    /// From the pillar's `dummy_grains`.
    further_grains: Map,
}

impl Network for Dummy {
    const NAME: &str = "dummy";

    fn open(settings: &Settings) -> Result<Self> {
        let is_unreachable = settings.all.get("unreachable") == Some(&Value::Bool(true));
        ensure!(!is_unreachable, "the dummy device is unreachable, as its pillar says");
        let further_grains = settings.all.get("dummy_grains").and_then(Value::as_map);
        Ok(Self {
            machine: Machine::default(),
            switch: Switch::new(settings.text("id").unwrap_or(Self::NAME))?,
            further_grains: further_grains.cloned().unwrap_or_default(),
        })
    }

    fn is_alive(&mut self) -> bool {
        true
    }

    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    fn grains(&mut self) -> Result<Map> {
        let mut grains =
            map! { "dummy_grain_1" => "one", "dummy_grain_2" => "two", "dummy_grain_3" => "three" };
        grains.extend(self.further_grains.clone());
        Ok(grains)
    }

    fn cli(&mut self, command: &Line) -> Result<String> {
        match command.as_str().trim() {
            "show version" => {
                let Facts { vendor, model, os_version, .. } = self.facts()?;
                Ok(format!("{vendor} {model}, version {os_version}\n"))
            }
            "show running-config" => self.switch.text(Source::Running),
            _ => bail!(
                "the dummy device knows 'show version' and 'show running-config', not '{command}'"
            ),
        }
    }

    fn configuration(&mut self) -> &mut dyn Configuration {
        &mut self.switch
    }

    fn facts(&mut self) -> Result<Facts> {
        Ok(self.switch.facts())
    }

    fn interfaces(&mut self) -> Result<PerInterface<Interface>> {
        Ok(self.switch.interfaces())
    }

    fn addresses(&mut self) -> Result<PerInterface<Addresses>> {
        Ok(self.switch.addresses())
    }

    /// It is cabled to nothing.
    fn arp(&mut self) -> Result<Vec<ArpEntry>> {
        Ok(Vec::new())
    }

    fn lldp(&mut self) -> Result<PerInterface<Vec<Neighbor>>> {
        Ok(PerInterface::new())
    }
}
