//! Asking systemd, without changing anything.

use std::collections::BTreeSet;

use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, ensure, function};

use crate::systemctl::{Systemctl, Unit, short_name};

/// Say whether a service is running. A glob gives an answer for each match.
#[function(read_only)]
pub fn status(name: &str, _sig: Option<&str>) -> Result<Value> {
    if !name.contains(['*', '?', '[']) {
        let output = Systemctl::new("is-active").on(&Unit::named(name)?).run()?;
        // Without a state, systemd was not reached, which says nothing about the service.
        ensure!(!output.stdout.is_empty(), "{}", output.stderr_text().trim());
        return Ok(output.success().into());
    }
    let active = loaded(|state, _| matches!(state, "active" | "reloading"))?;
    let known = get_all(None)?;
    let matching = known.union(&active).filter(|unit| glob::matches(name, unit));
    let answers = matching.map(|unit| (unit.into(), active.contains(unit).into()));
    Ok(Map::from_iter(answers).into())
}

/// Say whether systemd knows a service.
#[function(read_only)]
pub fn available(name: &str) -> Result<bool> {
    Ok(Unit::named(name)?.property("LoadState")? != "not-found")
}

/// Say whether systemd does not know a service.
#[function(read_only)]
pub fn missing(name: &str) -> Result<bool> {
    Ok(!available(name)?)
}

/// Say whether a service starts at boot, or when something needs it.
#[function(read_only)]
pub fn enabled(name: &str, root: Option<&str>) -> Result<bool> {
    match file_state(name, root)? {
        (_, state) if state == "alias" && root.is_none() => {
            Ok(file_state(&Unit::named(name)?.property("Id")?, None)?.0)
        }
        (is_enabled, _) => Ok(is_enabled),
    }
}

/// Say whether a service does not start at boot.
#[function(read_only)]
pub fn disabled(name: &str, root: Option<&str>) -> Result<bool> {
    Ok(!enabled(name, root)?)
}

/// Say whether a service is masked for good or, with `runtime`, until the next boot.
#[function(read_only)]
pub fn masked(name: &str, #[default(false)] runtime: bool, root: Option<&str>) -> Result<bool> {
    Ok(file_state(name, root)?.1 == if runtime { "masked-runtime" } else { "masked" })
}

/// Return a service's properties. They may hold its environment, so the result is not stored.
#[function(read_only, sensitive)]
pub fn show(name: &str, root: Option<&str>) -> Result<Map> {
    let text = Systemctl::new("show").root(root).on(&Unit::named(name)?).text()?;
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    Ok(pairs.map(|(name, text)| (name.into(), property(name, text))).collect())
}

/// List all units that have a file. Services go without their suffix.
#[function(read_only)]
pub fn get_all(root: Option<&str>) -> Result<BTreeSet<String>> {
    with_file(None, root)
}

/// List the units that start at boot.
#[function(read_only)]
pub fn get_enabled(root: Option<&str>) -> Result<BTreeSet<String>> {
    with_file(Some("enabled"), root)
}

/// List the units that could start at boot, but do not.
#[function(read_only)]
pub fn get_disabled(root: Option<&str>) -> Result<BTreeSet<String>> {
    with_file(Some("disabled"), root)
}

/// List the units that start only when another needs them.
#[function(read_only)]
pub fn get_static(root: Option<&str>) -> Result<BTreeSet<String>> {
    with_file(Some("static"), root)
}

/// List the units that are running.
#[function(read_only)]
pub fn get_running() -> Result<BTreeSet<String>> {
    loaded(|_, substate| substate == "running")
}

/// Whether systemd counts the unit as enabled, and its word for that.
fn file_state(name: &str, root: Option<&str>) -> Result<(bool, String)> {
    let output = Systemctl::new("is-enabled").root(root).on(&Unit::named(name)?).run()?;
    Ok((output.success(), output.stdout_text().trim().to_owned()))
}

fn with_file(state: Option<&str>, root: Option<&str>) -> Result<BTreeSet<String>> {
    let command = Systemctl::new("list-unit-files").root(root);
    units(command, |row| state.is_none() || row.first().copied() == state)
}

fn loaded(wanted: fn(&str, &str) -> bool) -> Result<BTreeSet<String>> {
    units(
        Systemctl::new("list-units").flag("--plain"),
        |row| matches!(row, [_, state, substate, ..] if wanted(state, substate)),
    )
}

/// The units of a table whose other columns are `wanted`.
fn units(command: Systemctl, wanted: impl Fn(&[&str]) -> bool) -> Result<BTreeSet<String>> {
    let table = command.flag("--full").flag("--no-legend").text()?;
    let unit = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let (unit, row) = words.split_first()?;
        wanted(row).then(|| short_name(unit).to_owned())
    };
    Ok(table.lines().filter_map(unit).collect())
}

fn property(name: &str, text: &str) -> Value {
    match text.strip_prefix("{ ").and_then(|text| text.strip_suffix(" }")) {
        Some(record) => {
            let fields = record.split(" ; ").filter_map(|field| field.split_once('='));
            Map::from_iter(fields.map(|(name, text)| (name.into(), text.trim().into()))).into()
        }
        None if matches!(name, "Before" | "After" | "Wants") => text.split_whitespace().collect(),
        None => text.into(),
    }
}
