//! What a package manager can do, and which one this machine has.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use brine_sdk::process::{Command, which};
use brine_sdk::{Result, Value, bail, config, ensure, files, grains};

use crate::apt::Apt;
use crate::dnf::Dnf;
use crate::targets::Target;

/// Each package's versions. A foreign architecture is part of the name.
pub type Inventory = BTreeMap<String, Vec<String>>;

pub trait Manager {
    fn list(&self, state: State) -> Result<Inventory>;
    /// The version of each package that `install` would choose.
    fn candidates(&self, names: &[String], options: &Options) -> Result<Inventory>;
    fn available_versions(&self, name: &str, options: &Options) -> Result<Vec<String>>;
    fn upgrades(&self, options: &Options) -> Result<Inventory>;
    /// What was installed only for packages that are gone.
    fn orphans(&self) -> Result<Vec<String>>;
    fn owner(&self, path: &str) -> Result<String>;
    fn files(&self, name: &str) -> Result<Vec<String>>;
    fn compare(&self, one: &str, other: &str) -> Result<Ordering>;
    /// The version of the package in a file.
    fn version_in(&self, path: &str) -> Result<String>;
    /// Where to put a package that is fetched from a URL.
    fn download_path(&self, stem: &str) -> String;
    /// Whether removing differs from purging.
    fn leaves_configuration(&self) -> bool;
    fn held(&self) -> Result<Vec<String>>;

    fn refresh(&self, options: &Options) -> Result<Value>;
    fn install(&self, targets: &[Target], options: &Options) -> Result<()>;
    fn remove(&self, targets: &[Target], purge: bool) -> Result<()>;
    fn upgrade(&self, options: &Options) -> Result<()>;
    fn autoremove(&self, purge: bool) -> Result<()>;
    fn set_held(&self, name: &str, held: bool) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Installed,
    /// Its configuration is still there.
    Removed,
    MarkedForPurge,
}

/// Salt's parameters, by Salt's names. A manager refuses those that it cannot honour.
#[derive(Default)]
pub struct Options<'a> {
    pub fromrepo: Option<&'a str>,
    pub enablerepo: Option<&'a str>,
    pub disablerepo: Option<&'a str>,
    pub cache_valid_time: u64,
    pub failhard: bool,
    pub skip_verify: bool,
    pub reinstall: bool,
    pub downloadonly: bool,
    pub only_upgrade: bool,
    pub install_recommends: Option<bool>,
    pub force_conf_new: bool,
    pub dist_upgrade: bool,
    pub allow_downgrades: bool,
}

pub fn manager() -> Result<&'static dyn Manager> {
    let family = grains::get::<String>("os_family")?.unwrap_or_default();
    ensure!(family != "proxy", "this device has neither apt nor dnf");
    // Either tool can be installed on the other's systems.
    let is_debian = family == "Debian";
    match (which("apt-get"), which("dnf")) {
        (Some(_), dnf) if is_debian || dnf.is_none() => Ok(&Apt),
        (_, Some(_)) => Ok(&Dnf),
        _ => bail!("this machine has neither apt nor dnf"),
    }
}

/// Outside the minion's own service, so that upgrading the minion does not kill the upgrade.
pub fn detached(program: &str) -> Result<Command> {
    let wanted = config::get("systemd.scope")?.unwrap_or(true);
    Ok(match wanted && files::exists("/run/systemd/system")? {
        true => Command::new("systemd-run").args(["--scope", "--quiet", program]),
        false => Command::new(program),
    })
}

pub fn inventory<'a>(packages: impl Iterator<Item = (String, &'a str)>) -> Inventory {
    let mut inventory = Inventory::new();
    for (name, version) in packages {
        inventory.entry(name).or_default().push(version.to_owned());
    }
    for versions in inventory.values_mut() {
        versions.sort();
        versions.dedup();
    }
    inventory
}
