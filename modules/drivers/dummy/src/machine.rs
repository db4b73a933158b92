//! The packages and services that Salt's dummy proxy has.

use brine_sdk::{Context, Map, Result, Value, function, map};

use crate::dummy::Session;

pub struct Machine {
    packages: Map,
    /// Whether each runs.
    services: Map,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            packages: map! {
                "coreutils" => "1.0", "apache" => "2.4", "tinc" => "1.4", "redbull" => "999.99",
            },
            services: map! { "apache" => true, "ntp" => true, "samba" => false },
        }
    }
}

/// Return the version of each package.
#[function(name = "pkg.list_pkgs", read_only)]
pub fn list_pkgs(session: &mut Session, #[keywords] _options: Map) -> Map {
    session.device.machine.packages.clone()
}

/// Return the version of a package, or of each of several. It is empty for one that is missing.
#[function(name = "pkg.version", read_only)]
pub fn version(session: &mut Session, #[variadic] names: Vec<String>) -> Value {
    let packages = &session.device.machine.packages;
    let version = |name: &String| packages.get(name.as_str()).cloned().unwrap_or("".into());
    match &names[..] {
        [name] => version(name),
        names => Value::Map(names.iter().map(|name| (name.into(), version(name))).collect()),
    }
}

/// Install a package.
#[function(name = "pkg.install")]
pub fn install(
    session: &mut Session,
    name: &str,
    version: Option<&str>,
    #[keywords] _options: Map,
) -> Map {
    let installed = map! { name => version.unwrap_or("1.0") };
    session.device.machine.packages.extend(installed.clone());
    installed
}

/// Remove a package, and return those that are left.
#[function(name = "pkg.remove")]
pub fn remove(session: &mut Session, name: &str, #[keywords] _options: Map) -> Result<Map> {
    let packages = &mut session.device.machine.packages;
    packages.shift_remove(name).with_context(|| format!("the package {name} is not installed"))?;
    Ok(packages.clone())
}

/// Raise the major version of every package.
#[function(name = "pkg.upgrade")]
pub fn upgrade(session: &mut Session, #[keywords] _options: Map) -> Map {
    let raise = |(name, version): (&Value, &mut Value)| {
        let (major, rest) = version.as_str()?.split_once('.')?;
        let new = format!("{}.{rest}", major.parse::<u64>().ok()?.checked_add(1)?);
        let old = std::mem::replace(version, (&new).into());
        Some((name.clone(), map! { "old" => old, "new" => new }.into()))
    };
    session.device.machine.packages.iter_mut().filter_map(raise).collect()
}

/// List the services.
#[function(name = "service.get_all", alias = "service.list", read_only)]
pub fn get_all(session: &mut Session) -> Vec<Value> {
    session.device.machine.services.keys().cloned().collect()
}

/// Report whether a service runs.
#[function(name = "service.status", read_only)]
pub fn status(session: &mut Session, name: &str, _sig: Option<&str>) -> bool {
    session.device.machine.services.get(name) == Some(&Value::Bool(true))
}

/// Report whether a service starts at boot.
#[function(name = "service.enabled", read_only)]
pub fn enabled(name: &str) -> bool {
    name == "redbull"
}

/// Start a service.
#[function(name = "service.start")]
pub fn start(session: &mut Session, name: &str) -> &'static str {
    session.device.machine.services.insert(name.into(), true.into());
    "running"
}

/// Stop a service.
#[function(name = "service.stop")]
pub fn stop(session: &mut Session, name: &str) -> &'static str {
    session.device.machine.services.insert(name.into(), false.into());
    "stopped"
}

/// Restart a service.
#[function(name = "service.restart")]
pub fn restart(session: &mut Session, name: &str) -> bool {
    start(session, name);
    true
}
