//! The states call this module's functions by name, so that a driver can take their place.

use std::collections::BTreeMap;

use brine_sdk::calls::Call;
use brine_sdk::{Map, Result, Value, ensure, map};

use crate::manager::Inventory;
use crate::targets::Target;

/// The versions of each installed package.
pub fn installed() -> Result<Inventory> {
    let listed: BTreeMap<String, String> = Call::new("pkg.list_pkgs").run()?;
    let split = |versions: String| versions.split(',').map(str::to_owned).collect();
    Ok(listed.into_iter().map(|(name, versions)| (name, split(versions))).collect())
}

/// One package goes by position, which is all that a driver need take.
pub fn on(function: &str, targets: &[&Target]) -> Call {
    let call = Call::new(format!("pkg.{function}"));
    match targets {
        [Target { name, version: None, .. }] => call.arg(name),
        [Target { name, version, .. }] => call.arg(name).keyword("version", version.clone()),
        several => {
            let entry = |target: &&Target| map! { &target.name => target.version.clone() };
            call.keyword("pkgs", Value::from_iter(several.iter().map(entry)))
        }
    }
}

/// A driver may answer with less than a mapping of what has changed.
pub fn as_changes(answer: Value) -> Result<Map> {
    ensure!(answer != false.into(), "the package manager has refused");
    match answer {
        Value::Map(changes) => Ok(changes),
        other => Ok(map! { "answer" => other }),
    }
}
