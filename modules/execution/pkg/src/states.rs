//! The states.

use brine_sdk::calls::Call;
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Result, Value, function, map};

use crate::installation::{Installation, names_of};
use crate::manager::{Options, State, manager};
use crate::targets::{self, Target};
use crate::{calls, change, query};

/// Declares a state that installs, with the arguments that those share.
macro_rules! with_installation {
    (
        $(#[$($attribute:tt)*])*
        pub fn $name:ident($($own:tt)*), |$installation:ident| $body:expr
    ) => {
        $(#[$($attribute)*])*
        pub fn $name(
            name: &str,
            run: Run,
            $($own)*
            #[default(None)] pkgs: &Value,
            refresh: Option<bool>,
            fromrepo: Option<&str>,
            enablerepo: Option<&str>,
            disablerepo: Option<&str>,
            #[default(0)] cache_valid_time: u64,
            skip_verify: Option<bool>,
            install_recommends: Option<bool>,
            only_upgrade: Option<bool>,
            force_conf_new: Option<bool>,
            hold: Option<bool>,
            #[default(false)] update_holds: bool,
            _skip_suggestions: Option<bool>,
            _normalize: Option<bool>,
        ) -> Result<Outcome> {
            if pkgs.as_list().is_some_and(<[_]>::is_empty) {
                return Ok(Outcome::unchanged("No packages to install provided"));
            }
            let options = Options { fromrepo, enablerepo, disablerepo, cache_valid_time, ..Options::default() };
            let keywords = map! {
                "fromrepo" => fromrepo, "enablerepo" => enablerepo, "disablerepo" => disablerepo,
                "skip_verify" => skip_verify, "install_recommends" => install_recommends,
                "only_upgrade" => only_upgrade, "force_conf_new" => force_conf_new,
            };
            let $installation = Installation { name, pkgs, run, refresh, options, keywords, hold, update_holds };
            $installation.remembering(|$installation| $body)
        }
    };
}

with_installation! {
    /// Keep the package `name`, those in `pkgs`, or the files in `sources` installed. A version may
    /// be a glob, `latest`, or bounds such as `>=1.2,<2`. The lists of packages are refreshed once
    /// in a run, before the first installation.
    #[function(state)]
    pub fn installed(
        version: Option<&str>,
        #[default(None)] sources: &Value,
        #[default(false)] allow_updates: bool,
        ignore_epoch: Option<bool>,
        #[default(false)] reinstall: bool,
    ), |installation| installation.install(version, sources, allow_updates, ignore_epoch, reinstall)
}

with_installation! {
    /// Keep the package `name`, or those in `pkgs`, at the newest version.
    #[function(state)]
    pub fn latest(), |installation| installation.upgrade()
}

/// Keep the package `name`, or those in `pkgs`, uninstalled; with a version, only that one.
#[function(state)]
pub fn removed(
    name: &str,
    run: Run,
    version: Option<&str>,
    #[default(None)] pkgs: &Value,
    _normalize: Option<bool>,
) -> Result<Outcome> {
    uninstall("remove", &targets::of_state(name, version, pkgs)?, &run)
}

/// Keep the package `name`, or those in `pkgs`, uninstalled and without their configuration.
#[function(state)]
pub fn purged(
    name: &str,
    run: Run,
    version: Option<&str>,
    #[default(None)] pkgs: &Value,
    _normalize: Option<bool>,
) -> Result<Outcome> {
    uninstall("purge", &targets::of_state(name, version, pkgs)?, &run)
}

/// Keep all packages, or those in `pkgs`, upgraded.
#[function(state)]
pub fn uptodate(
    _name: &str,
    run: Run,
    #[default(false)] refresh: bool,
    pkgs: Option<Vec<String>>,
    #[default(false)] dist_upgrade: bool,
    fromrepo: Option<&str>,
    #[default(0)] cache_valid_time: u64,
) -> Result<Outcome> {
    let mut due = query::list_upgrades(
        refresh && !run.test,
        dist_upgrade,
        fromrepo,
        None,
        None,
        cache_valid_time,
    )?;
    due.retain(|name, _| pkgs.as_ref().is_none_or(|pkgs| pkgs.contains(&name.to_string())));
    if due.is_empty() {
        return Ok(Outcome::unchanged("System is already up-to-date"));
    }
    if run.test {
        let present = calls::installed()?;
        let change = |(name, new): (Value, Value)| {
            let old = present.get(&name.to_string()).map(|versions| versions.join(","));
            (name, map! { "new" => new, "old" => old.unwrap_or_default() }.into())
        };
        return Ok(Outcome::would_change(
            "System update will be performed",
            due.into_iter().map(change).collect(),
        ));
    }
    let call = match pkgs {
        Some(_) => Call::new("pkg.install").keyword("pkgs", Value::from_iter(due.into_keys())),
        None => Call::new("pkg.upgrade").keyword("dist_upgrade", dist_upgrade),
    };
    let changes = call.keyword("refresh", false).keyword("fromrepo", fromrepo).run();
    Ok(Outcome::changed(
        "Upgrade ran successfully",
        changes.context("An error was encountered while updating packages")?,
    ))
}

fn uninstall(verb: &str, wanted: &[Target], run: &Run) -> Result<Outcome> {
    let find = || {
        let mut present = calls::installed()?;
        if verb == "purge"
            && let Ok(manager) = manager()
            && manager.leaves_configuration()
        {
            present.extend(manager.list(State::Removed)?);
        }
        change::present(wanted, &present)
    };
    let mut found = find()?;
    found.sort_by(|one, other| one.name.cmp(&other.name));
    let (due, names) = (Vec::from_iter(&found), names_of(&found));
    if due.is_empty() {
        return Ok(Outcome::unchanged(match verb {
            "purge" => "None of the targeted packages are installed or partially installed",
            _ => "All specified packages are already absent",
        }));
    }
    if run.test {
        let change = |it: &&Target| {
            (Value::from(&it.name), map! { "new" => format!("{verb}d"), "old" => "" }.into())
        };
        let comment = format!("The following packages will be {verb}d: {names}.");
        return Ok(Outcome::would_change(comment, due.iter().map(change).collect()));
    }
    let changes = calls::as_changes(calls::on(verb, &due).run()?)?;
    let left = find()?;
    if !left.is_empty() {
        let comment = format!("The following packages failed to {verb}: {}.", names_of(&left));
        return Ok(Outcome { changes, ..Outcome::failed(comment) });
    }
    let absent = names_of(
        wanted
            .iter()
            .filter(|it| !it.name.contains('*') && due.iter().all(|due| due.name != it.name)),
    );
    let comment = match absent.is_empty() {
        true => format!("All targeted packages were {verb}d."),
        false => format!(
            "The following packages were not installed: {absent} The following packages were {verb}d: {names}."
        ),
    };
    Ok(Outcome::changed(comment, changes))
}
