//! Installing, upgrading and removing. Each reports the old and new version of what changed.

use std::collections::BTreeSet;

use brine_sdk::value::glob;
use brine_sdk::{Context, Map, Result, Value, ensure, function, map};

use crate::manager::{Inventory, Manager, Options, State, manager};
use crate::targets::{self, Target};

/// Fetch the repositories' lists of packages, unless apt's are under `cache_valid_time` seconds old.
#[function]
pub fn refresh_db(
    #[default(0)] cache_valid_time: u64,
    #[default(false)] failhard: bool,
) -> Result<Value> {
    manager()?.refresh(&Options { cache_valid_time, failhard, ..Options::default() })
}

/// Install or upgrade the packages in `name`, in `pkgs` (names and {name: version}), or in
/// `sources` ({name: path or URL}). A version may be a glob, or a bound such as `>=1.2`.
#[function]
pub fn install(
    name: Option<&str>,
    #[default(false)] refresh: bool,
    fromrepo: Option<&str>,
    #[default(false)] skip_verify: bool,
    debconf: Option<&str>,
    #[default(None)] pkgs: Value,
    #[default(None)] sources: Value,
    #[default(false)] reinstall: bool,
    #[default(false)] downloadonly: bool,
    #[default(false)] ignore_epoch: bool,
    #[default(true)] _normalize: bool,
    version: Option<&str>,
    install_recommends: Option<bool>,
    #[default(false)] only_upgrade: bool,
    #[default(false)] force_conf_new: bool,
    enablerepo: Option<&str>,
    disablerepo: Option<&str>,
    #[default(0)] cache_valid_time: u64,
    #[default("base")] saltenv: &str,
) -> Result<Map> {
    ensure!(debconf.is_none(), "debconf is not supported");
    let options = Options {
        fromrepo,
        enablerepo,
        disablerepo,
        cache_valid_time,
        skip_verify,
        reinstall,
        downloadonly,
        only_upgrade,
        install_recommends,
        force_conf_new,
        ..Options::default()
    };
    let manager = manager()?;
    let mut targets = match sources {
        Value::Null => targets::named(name, version, &pkgs)?,
        _ => {
            ensure!(
                pkgs.is_null() && version.is_none(),
                "sources goes with neither pkgs nor version"
            );
            targets::fetched(&sources, saltenv, manager)?
        }
    };
    if refresh {
        manager.refresh(&options)?;
    }
    for target in &mut targets {
        target.settle_version(manager, &options, ignore_epoch)?;
    }
    let mut changes = watch(manager, || manager.install(&targets, &options))?;
    if reinstall && !downloadonly {
        let installed = manager.list(State::Installed)?;
        for Target { name, .. } in targets.iter().filter(|it| installed.contains_key(&it.name)) {
            changes.entry(name.into()).or_insert(change(name, &installed, &installed));
        }
    }
    Ok(changes)
}

/// Upgrade all packages, after a refresh. With apt, only `dist_upgrade` may add or remove any.
#[function]
pub fn upgrade(
    #[default(true)] refresh: bool,
    #[default(false)] dist_upgrade: bool,
    fromrepo: Option<&str>,
    enablerepo: Option<&str>,
    disablerepo: Option<&str>,
    #[default(0)] cache_valid_time: u64,
    #[default(false)] skip_verify: bool,
    #[default(false)] downloadonly: bool,
    #[default(false)] force_conf_new: bool,
    #[default(false)] allow_downgrades: bool,
) -> Result<Map> {
    let options = Options {
        fromrepo,
        enablerepo,
        disablerepo,
        cache_valid_time,
        skip_verify,
        downloadonly,
        force_conf_new,
        dist_upgrade,
        allow_downgrades,
        ..Options::default()
    };
    let manager = manager()?;
    if refresh {
        manager.refresh(&options)?;
    }
    watch(manager, || manager.upgrade(&options))
}

/// Remove the packages in `name` or `pkgs`, which may be globs.
#[function]
pub fn remove(
    name: Option<&str>,
    #[default(None)] pkgs: Value,
    version: Option<&str>,
) -> Result<Map> {
    let manager = manager()?;
    let wanted = targets::named(name, version, &pkgs)?;
    let targets = present(&wanted, &manager.list(State::Installed)?)?;
    match targets.is_empty() {
        true => Ok(Map::new()),
        false => watch(manager, || manager.remove(&targets, false)),
    }
}

/// Remove packages together with their configuration.
#[function]
pub fn purge(
    name: Option<&str>,
    #[default(None)] pkgs: Value,
    version: Option<&str>,
) -> Result<Map> {
    let manager = manager()?;
    if !manager.leaves_configuration() {
        return remove(name, pkgs, version);
    }
    let wanted = targets::named(name, version, &pkgs)?;
    let leftovers = manager.list(State::Removed)?;
    let mut targets = present(&wanted, &manager.list(State::Installed)?)?;
    targets.extend(present(&wanted, &leftovers)?);
    if targets.is_empty() {
        return Ok(Map::new());
    }
    Ok(map! {
        "installed" => watch(manager, || manager.remove(&targets, true))?,
        "removed" => changes(&leftovers, &manager.list(State::Removed)?),
    })
}

/// Remove the packages that came only as dependencies and that nothing needs, or just list them.
#[function]
pub fn autoremove(
    #[default(false)] list_only: bool,
    #[default(false)] purge: bool,
) -> Result<Value> {
    let manager = manager()?;
    Ok(match list_only {
        true => BTreeSet::from_iter(manager.orphans()?).into_iter().collect(),
        false => watch(manager, || manager.autoremove(purge))?.into(),
    })
}

/// The packages in `inventory` that are wanted, under their exact names.
pub fn present(wanted: &[Target], inventory: &Inventory) -> Result<Vec<Target>> {
    let mut found = Vec::new();
    for target in wanted {
        let version = target.version.as_deref();
        let is_bound = version.is_some_and(targets::is_range);
        ensure!(!is_bound, "a version to remove is exact or a glob");
        for (name, versions) in inventory {
            if glob::matches(&target.name, name) && target.is_among(versions) {
                found.push(Target::new(name, version)?);
            }
        }
    }
    Ok(found)
}

/// What `action` changes. If it fails half way, the error says what it did change.
fn watch(manager: &dyn Manager, action: impl FnOnce() -> Result<()>) -> Result<Map> {
    let before = manager.list(State::Installed)?;
    let outcome = action();
    let changes = changes(&before, &manager.list(State::Installed)?);
    match outcome {
        Ok(()) => Ok(changes),
        Err(error) if changes.is_empty() => Err(error),
        Err(error) => Err(error).context(format!("after the changes {}", Value::from(changes))),
    }
}

fn changes(before: &Inventory, after: &Inventory) -> Map {
    let names = BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter();
    let changed = names.filter(|name| before.get(*name) != after.get(*name));
    changed.map(|name| (name.into(), change(name, before, after))).collect()
}

fn change(name: &str, before: &Inventory, after: &Inventory) -> Value {
    let versions =
        |inventory: &Inventory| inventory.get(name).map_or(String::new(), |all| all.join(","));
    map! { "old" => versions(before), "new" => versions(after) }.into()
}
