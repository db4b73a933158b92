//! Keeping packages at their version.

use brine_sdk::{Map, Result, Value, function, map};

use crate::manager::manager;
use crate::targets::{self, Target};

/// Keep upgrades away from the packages in `name` or `pkgs`. Needs apt.
#[function]
pub fn hold(name: Option<&str>, #[default(None)] pkgs: Value) -> Result<Map> {
    set_held(name, &pkgs, true, false)
}

/// Let upgrades reach the packages in `name` or `pkgs` again.
#[function]
pub fn unhold(name: Option<&str>, #[default(None)] pkgs: Value) -> Result<Map> {
    set_held(name, &pkgs, false, false)
}

pub fn set_held(name: Option<&str>, pkgs: &Value, wanted: bool, test: bool) -> Result<Map> {
    let (manager, mut report) = (manager()?, Map::new());
    let held = manager.held()?;
    for Target { name, .. } in targets::named(name, None, pkgs)? {
        let was_held = held.contains(&name);
        if was_held != wanted && !test {
            manager.set_held(&name, wanted)?;
        }
        let status = |is_held| if is_held { "hold" } else { "install" };
        let changes = match was_held == wanted {
            true => Map::new(),
            false => map! { "old" => status(was_held), "new" => status(wanted) },
        };
        let outcome = match (was_held, wanted) {
            (false, true) if test => "set to be held",
            (true, false) if test => "set not to be held",
            (false, true) => "now being held",
            (true, false) => "no longer being held",
            (true, true) => "already set to be held",
            (false, false) => "already set not to be held",
        };
        let comment = format!("Package {name} is {outcome}.");
        let entry =
            map! { "name" => &name, "changes" => changes, "result" => true, "comment" => comment };
        report.insert(name.into(), entry.into());
    }
    Ok(report)
}
