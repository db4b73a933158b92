//! The WIT interfaces that a host provides, and the capability behind each.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use brine_manifest::Capability;
use serde::{Deserialize, Serialize};

type Semver = (u32, u32, u32);

/// Each interface, the newest version that this host has, and the capabilities of which a
/// manifest must request one to import it. `wit/` holds the same list.
const PROVIDED: &[(&str, Semver, &[Capability])] = {
    use Capability::*;
    &[
        ("brine:base/runtime", (1, 0, 0), &[]),
        ("brine:base/types", (1, 0, 0), &[]),
        ("brine:calls/calls", (1, 0, 0), &[Call]),
        ("brine:device/device", (1, 0, 0), &[]),
        ("brine:driver/functions", (1, 0, 0), &[]),
        ("brine:driver/session", (1, 0, 0), &[]),
        ("brine:execution/functions", (1, 0, 0), &[]),
        ("brine:facts/facts", (1, 0, 0), &[Grains, Pillar, Config]),
        // `fileserver` borrows this interface's reader.
        ("brine:files/files", (1, 0, 0), &[Read, Write, Fileserver]),
        ("brine:fileserver/fileserver", (1, 0, 0), &[Fileserver]),
        ("brine:http/http", (1, 0, 0), &[Net]),
        ("brine:master/master", (1, 0, 0), &[Master]),
        ("brine:minion/minion", (1, 0, 0), &[Minion]),
        ("brine:process/process", (1, 0, 0), &[Run]),
        ("brine:returner/sink", (1, 0, 0), &[]),
        ("brine:sockets/sockets", (1, 0, 0), &[Net]),
    ]
};

/// The packages of WASI 0.2 that are linked, with nothing granted by default.
const WASI_PACKAGES: &[&str] = &["cli", "clocks", "filesystem", "io", "random", "sockets"];

/// An import or export of a component, such as `brine:files/files@1.0.0`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    version: Semver,
}

/// What one host provides. Minions report theirs, so that each gets modules that it can run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interfaces(BTreeMap<String, Semver>);

impl Interface {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, version) = text.split_once('@')?;
        let mut numbers = version.splitn(3, '.').map(|number| number.parse().ok());
        let version = (numbers.next()??, numbers.next()??, numbers.next()??);
        let name = name.to_owned();
        Some(Self { name, version })
    }

    pub fn is_wasi(&self) -> bool {
        let package = self.name.strip_prefix("wasi:").and_then(|name| name.split_once('/'));
        package.is_some_and(|(package, _)| WASI_PACKAGES.contains(&package))
            && matches!(self.version, (0, 2, _))
    }

    /// A manifest must request one of these to import the interface; none means it is free.
    pub fn capabilities(&self) -> &'static [Capability] {
        let provided = PROVIDED.iter().find(|(name, ..)| *name == self.name);
        provided.map_or(&[], |(.., capabilities)| capabilities)
    }
}

impl Display for Interface {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (major, minor, patch) = self.version;
        write!(f, "{}@{major}.{minor}.{patch}", self.name.escape_debug())
    }
}

impl Interfaces {
    pub fn of_this_host() -> Self {
        let provided = PROVIDED.iter().map(|(name, version, _)| ((*name).to_owned(), *version));
        Self(provided.collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = Interface> {
        self.0.iter().map(|(name, version)| Interface { name: name.clone(), version: *version })
    }

    pub fn provides(&self, wanted: &Interface) -> bool {
        let serves = |held: &Semver| held.0 == wanted.version.0 && *held >= wanted.version;
        wanted.is_wasi() || self.0.get(&wanted.name).is_some_and(serves)
    }

    /// This host's version of the interface, whether or not it would serve.
    pub fn counterpart(&self, wanted: &Interface) -> Option<Interface> {
        let version = *self.0.get(&wanted.name)?;
        Some(Interface { version, ..wanted.clone() })
    }
}

impl FromIterator<Interface> for Interfaces {
    fn from_iter<I: IntoIterator<Item = Interface>>(interfaces: I) -> Self {
        Self(interfaces.into_iter().map(|Interface { name, version }| (name, version)).collect())
    }
}
