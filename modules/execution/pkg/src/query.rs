//! Questions about packages.

use std::collections::{BTreeMap, BTreeSet};

use brine_common::arguments::refuse_all;
use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, ensure, function, map};

use crate::manager::{Inventory, Options, State, manager};
use crate::targets::{self, checked};

/// Return the version of each installed package. With `removed`, list those whose configuration is
/// left instead; with `purge_desired`, those that are marked for purging.
#[function(read_only)]
pub fn list_pkgs(
    #[default(false)] versions_as_list: bool,
    #[default(false)] removed: bool,
    #[default(false)] purge_desired: bool,
) -> Result<Map> {
    let state = match (removed, purge_desired) {
        (true, _) => State::Removed,
        (_, true) => State::MarkedForPurge,
        _ => State::Installed,
    };
    Ok(show(manager()?.list(state)?, versions_as_list))
}

/// Return a package's installed version, or empty text. Several names or a glob give a mapping.
#[function(read_only)]
pub fn version(
    #[variadic] names: &[String],
    #[default(false)] versions_as_list: bool,
    #[keywords] refused: &Map,
) -> Result<Value> {
    refuse_all(refused)?;
    let mut found = manager()?.list(State::Installed)?;
    found.retain(|package, _| names.iter().any(|name| glob::matches(name, package)));
    for name in names.iter().filter(|name| !name.contains('*')) {
        found.entry(name.clone()).or_default();
    }
    let found = show(found, versions_as_list);
    Ok(match names.iter().any(|name| name.contains('*')) {
        true => found.into(),
        false => one_or_all(found),
    })
}

/// Return the version that installing a package would bring, or empty text if it is up to date.
/// The lists of packages are refreshed first, unless refresh=False.
#[function(alias = "available_version")]
pub fn latest_version(
    #[variadic] names: &[String],
    #[default(true)] refresh: bool,
    #[default(false)] show_installed: bool,
    fromrepo: Option<&str>,
    enablerepo: Option<&str>,
    disablerepo: Option<&str>,
    #[default(0)] cache_valid_time: u64,
) -> Result<Value> {
    if names.is_empty() {
        return Ok("".into());
    }
    names.iter().try_for_each(|name| checked(name).map(drop))?;
    let options =
        Options { fromrepo, enablerepo, disablerepo, cache_valid_time, ..Options::default() };
    let manager = manager()?;
    if refresh {
        manager.refresh(&options)?;
    }
    let (installed, candidates) =
        (manager.list(State::Installed)?, manager.candidates(names, &options)?);
    let mut latest = Map::new();
    for name in names {
        let mut candidate = candidates.get(name).and_then(|versions| versions.last());
        for present in installed.get(name).into_iter().flatten() {
            if let Some(version) = candidate
                && !show_installed
                && manager.compare(present, version)?.is_ge()
            {
                candidate = None;
            }
        }
        latest.insert(name.into(), candidate.map_or("", String::as_str).into());
    }
    Ok(one_or_all(latest))
}

/// Say whether a newer version of a package can be installed, after a refresh.
#[function]
pub fn upgrade_available(
    name: String,
    #[default(true)] refresh: bool,
    fromrepo: Option<&str>,
) -> Result<bool> {
    Ok(latest_version(&[name], refresh, false, fromrepo, None, None, 0)? != "".into())
}

/// Return the version to which each package can be upgraded, after a refresh.
#[function]
pub fn list_upgrades(
    #[default(true)] refresh: bool,
    #[default(true)] dist_upgrade: bool,
    fromrepo: Option<&str>,
    enablerepo: Option<&str>,
    disablerepo: Option<&str>,
    #[default(0)] cache_valid_time: u64,
) -> Result<Map> {
    let options = Options {
        fromrepo,
        enablerepo,
        disablerepo,
        cache_valid_time,
        dist_upgrade,
        ..Options::default()
    };
    let manager = manager()?;
    if refresh {
        manager.refresh(&options)?;
    }
    Ok(show(manager.upgrades(&options)?, false))
}

/// Return -1, 0 or 1 as the first version is older than, the same as or newer than the second.
#[function(read_only)]
pub fn version_cmp(pkg1: &str, pkg2: &str, #[default(false)] ignore_epoch: bool) -> Result<i8> {
    Ok(targets::compare(manager()?, pkg1, pkg2, ignore_epoch)? as i8)
}

/// Return the package that a file belongs to, or empty text. Several paths give a mapping.
#[function(read_only)]
pub fn owner(#[variadic] paths: &[String]) -> Result<Value> {
    let (manager, mut owners) = (manager()?, Map::new());
    for path in paths {
        ensure!(path.starts_with('/'), "'{path}' is no absolute path");
        owners.insert(path.into(), manager.owner(path)?.into());
    }
    Ok(if paths.is_empty() { "".into() } else { one_or_all(owners) })
}

/// List the files of the named packages, or of all.
#[function(read_only)]
pub fn file_list(#[variadic] packages: Vec<String>) -> Result<Map> {
    let files = BTreeSet::from_iter(files(packages)?.into_values().flatten());
    Ok(map! { "errors" => Value::List(Vec::new()), "files" => Value::from_iter(files) })
}

/// List the files of the named packages, or of all, by package.
#[function(read_only)]
pub fn file_dict(#[variadic] packages: Vec<String>) -> Result<Map> {
    Ok(map! { "errors" => Value::List(Vec::new()), "packages" => show(files(packages)?, true) })
}

fn files(mut packages: Vec<String>) -> Result<BTreeMap<String, Vec<String>>> {
    let manager = manager()?;
    if packages.is_empty() {
        packages.extend(manager.list(State::Installed)?.into_keys());
    }
    let entry = |name: String| manager.files(checked(&name)?).map(|files| (name, files));
    packages.into_iter().map(entry).collect()
}

fn show(inventory: Inventory, as_lists: bool) -> Map {
    let versions = |list: Vec<String>| {
        if as_lists { list.into() } else { list.join(",").into() }
    };
    inventory.into_iter().map(|(name, list)| (name.into(), versions(list))).collect()
}

fn one_or_all(mut answers: Map) -> Value {
    match answers.len() {
        1 => answers.pop().map(|(_, only)| only).into(),
        _ => answers.into(),
    }
}
