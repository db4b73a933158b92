//! What the drivers of switches and routers share. Such a driver implements [`Network`], and
//! [`driver!`] gives it the functions that the `net` module calls.

pub mod facts;
mod live;
mod session;
pub mod show;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt::Display;
use std::time::Duration;

pub use brine_prompt::Line;
use brine_sdk::{Context, Error, Map, Result, Value, bail};
use facts::{Addresses, ArpEntry, Facts, Interface, Neighbor, PerInterface};
pub use live::Live;
pub use session::Session;
pub use tree::{Node, Tree};

pub trait Network: Sized + 'static {
    /// The driver's name, and the grain `os`.
    const NAME: &'static str;

    fn open(settings: &Settings) -> Result<Self>;
    fn is_alive(&mut self) -> bool;
    /// Returns the command line to its top level.
    fn settle(&mut self) -> Result<()>;

    fn cli(&mut self, command: &Line) -> Result<String>;
    fn configuration(&mut self) -> &mut dyn Configuration;

    fn facts(&mut self) -> Result<Facts>;
    fn interfaces(&mut self) -> Result<PerInterface<Interface>>;
    fn addresses(&mut self) -> Result<PerInterface<Addresses>>;

    fn grains(&mut self) -> Result<Map> {
        Ok(self.facts()?.into_grains(Self::NAME))
    }

    fn arp(&mut self) -> Result<Vec<ArpEntry>> {
        bail!("the {} driver cannot read an ARP table", Self::NAME)
    }

    fn lldp(&mut self) -> Result<PerInterface<Vec<Neighbor>>> {
        bail!("the {} driver cannot read LLDP neighbours", Self::NAME)
    }
}

/// A device's configuration, and a candidate for it. [`Session`] asks about the candidate only
/// while there is one, and discards it after any failure.
pub trait Configuration {
    fn text(&mut self, source: Source) -> Result<String>;
    /// Adds to the candidate, and changes nothing that runs.
    fn load(&mut self, text: &str, replace: bool) -> Result<()>;
    fn compare(&mut self) -> Result<String>;
    /// Returns what really changed, if [`Self::compare`] could only forecast it.
    fn commit(&mut self) -> Result<Option<String>>;
    fn discard(&mut self) -> Result<()>;
    /// Returns to the configuration before the last commit.
    fn rollback(&mut self) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Running,
    Startup,
    Candidate,
}

/// The device's `proxy` pillar.
pub struct Settings {
    /// For each answer.
    pub timeout: Duration,
    /// Whether a commit also writes the startup configuration.
    pub saves: bool,
    pub all: Map,
}

impl Settings {
    pub fn new(all: Map) -> Result<Self> {
        let seconds = all.get("timeout").and_then(Value::as_i64).unwrap_or(60);
        let saves = all.get("save_config").map_or(Some(true), Value::as_bool);
        Ok(Self {
            timeout: Duration::from_secs(seconds.clamp(1, 86_400).cast_unsigned()),
            saves: saves.context("save_config must be True or False")?,
            all,
        })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.all.get(key)?.as_str()
    }
}

/// For a link that was lost while the configuration was changing.
pub fn outcome_unknown(cause: impl Display) -> Error {
    Error::msg(format!("outcome unknown: {cause}. Nothing was retried; check with net.config"))
}

pub fn unsaved(cause: impl Display) -> Error {
    Error::msg(format!("the change is running, but may not be saved: {cause}"))
}
