//! Changing what runs now, and what starts at boot.

use brine_common::programs::false_on_failure;
use brine_sdk::{Result, function};

use crate::systemctl::{Systemctl, Unit};

/// Start a service. `no_block` does not wait for it; `unmask` and `unmask_runtime` unmask it first.
#[function]
pub fn start(
    name: &str,
    #[default(false)] no_block: bool,
    #[default(false)] unmask: bool,
    #[default(false)] unmask_runtime: bool,
) -> Result<bool> {
    lift_masks(name, unmask, unmask_runtime, None)?;
    act("start", name, Some(no_block))
}

/// Stop a service. Waits for that, unless `no_block` is set or the service is the minion.
#[function]
pub fn stop(name: &str, no_block: Option<bool>) -> Result<bool> {
    false_on_failure(act("stop", name, no_block))
}

/// Restart a service. Waits for that, unless `no_block` is set or the service is the minion.
#[function]
pub fn restart(
    name: &str,
    no_block: Option<bool>,
    #[default(false)] unmask: bool,
    #[default(false)] unmask_runtime: bool,
) -> Result<bool> {
    lift_masks(name, unmask, unmask_runtime, None)?;
    act("restart", name, no_block)
}

/// Have a service read its configuration again.
#[function]
pub fn reload(
    name: &str,
    #[default(false)] no_block: bool,
    #[default(false)] unmask: bool,
    #[default(false)] unmask_runtime: bool,
) -> Result<bool> {
    lift_masks(name, unmask, unmask_runtime, None)?;
    act("reload", name, Some(no_block))
}

/// Reload a running service if it can do that, and else restart it.
#[function]
pub fn force_reload(
    name: &str,
    #[default(true)] no_block: bool,
    #[default(false)] unmask: bool,
    #[default(false)] unmask_runtime: bool,
) -> Result<bool> {
    lift_masks(name, unmask, unmask_runtime, None)?;
    act("force-reload", name, Some(no_block))
}

/// Have a service start at boot.
#[function]
pub fn enable(
    name: &str,
    #[default(false)] no_block: bool,
    #[default(false)] unmask: bool,
    #[default(false)] unmask_runtime: bool,
    root: Option<&str>,
) -> Result<bool> {
    lift_masks(name, unmask, unmask_runtime, root)?;
    relink(Systemctl::new("enable").flag_if(no_block, "--no-block"), name, root)
}

/// Keep a service from starting at boot.
#[function]
pub fn disable(name: &str, #[default(false)] no_block: bool, root: Option<&str>) -> Result<bool> {
    let command = Systemctl::new("disable").flag_if(no_block, "--no-block");
    false_on_failure(relink(command, name, root))
}

/// Keep a service from starting at all; with `runtime`, until the next boot.
#[function]
pub fn mask(name: &str, #[default(false)] runtime: bool, root: Option<&str>) -> Result<bool> {
    relink(Systemctl::new("mask").flag_if(runtime, "--runtime"), name, root)
}

/// Let a masked service start again; with `runtime`, one that is masked until the next boot.
#[function]
pub fn unmask(name: &str, #[default(false)] runtime: bool, root: Option<&str>) -> Result<bool> {
    relink(Systemctl::new("unmask").flag_if(runtime, "--runtime"), name, root)
}

/// Have systemd read all unit files again.
#[function]
pub fn systemctl_reload() -> Result<bool> {
    Systemctl::new("daemon-reload").text().map(|_| true)
}

fn act(verb: &str, name: &str, no_block: Option<bool>) -> Result<bool> {
    let unit = Unit::named(name)?;
    // If systemd cannot say, the action itself will report why.
    if unit.property("NeedDaemonReload").is_ok_and(|answer| answer == "yes") {
        systemctl_reload()?;
    }
    // A minion that waited for its own end could never report it.
    let no_block = no_block.unwrap_or(unit.is_the_minion());
    let command = Systemctl::new(verb).flag_if(no_block, "--no-block");
    command.on(&unit).text().map(|_| true)
}

fn relink(command: Systemctl, name: &str, root: Option<&str>) -> Result<bool> {
    command.root(root).on(&Unit::named(name)?).text().map(|_| true)
}

fn lift_masks(name: &str, lasting: bool, runtime: bool, root: Option<&str>) -> Result<()> {
    if lasting {
        unmask(name, false, root)?;
    }
    if runtime {
        unmask(name, true, root)?;
    }
    Ok(())
}
