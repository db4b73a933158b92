//! What `pkg.installed` and `pkg.latest` do.

use std::cmp::Ordering;

use brine_sdk::calls::Call;
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, Value, ensure, map};

use crate::calls;
use crate::holds::set_held;
use crate::manager::{Inventory, Options, manager};
use crate::query::latest_version;
use crate::targets::{self, Target, is_range, satisfies};

/// What the run remembers once the lists of packages are fresh.
const REFRESHED: &str = "refreshed";
const INSTALLING: &str = "An error was encountered while installing package(s)";

pub struct Installation<'a> {
    pub name: &'a str,
    pub pkgs: &'a Value,
    pub run: Run,
    /// `None`: once in a run.
    pub refresh: Option<bool>,
    pub options: Options<'a>,
    /// For `pkg.install`.
    pub keywords: Map,
    pub hold: Option<bool>,
    pub update_holds: bool,
}

impl Installation<'_> {
    pub fn remembering(
        mut self,
        state: impl FnOnce(&mut Self) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let outcome = state(&mut self)?;
        Ok(Outcome { memory: Some(self.run.memory), ..outcome })
    }

    pub fn install(
        &mut self,
        version: Option<&str>,
        sources: &Value,
        allow_updates: bool,
        ignore_epoch: Option<bool>,
        reinstall: bool,
    ) -> Result<Outcome> {
        let present = calls::installed()?;
        let mut targets = self.targets(version, sources, &present)?;
        let has_versions = sources.is_null() && targets.iter().any(|it| it.version.is_some());
        let is_met = |target: &Target, present: &Inventory| {
            is_met(
                target,
                present.get(&target.name).map_or(&[], Vec::as_slice),
                allow_updates,
                ignore_epoch,
            )
        };
        let mut met = Vec::new();
        for target in std::mem::take(&mut targets) {
            match !reinstall && is_met(&target, &present)? {
                true => met.push(target),
                false => targets.push(target),
            }
        }
        let mut outcome = if targets.is_empty() {
            let versions = if has_versions { " and are at the desired version" } else { "" };
            let stop = if self.hold.is_some() { "." } else { "" };
            Outcome::unchanged(format!(
                "All specified packages are already installed{versions}{stop}"
            ))
        } else if self.run.test {
            let comment = format!(
                "The following packages would be installed/updated: {}",
                names_of(&targets)
            );
            Outcome::would_change(comment, self.forecast(&targets))
        } else {
            self.keywords.extend(reinstall.then(|| ("reinstall".into(), true.into())));
            self.keywords.extend(ignore_epoch.map(|flag| ("ignore_epoch".into(), flag.into())));
            let (changes, after) = (self.fetch_and_install(&targets)?, calls::installed()?);
            let mut failed = Vec::new();
            for target in &targets {
                failed.extend((!is_met(target, &after)?).then_some(target));
            }
            match failed.is_empty() {
                true => Outcome::changed(summary(&targets, &met), changes),
                false => {
                    let comment = format!(
                        "The following packages failed to install/update: {}",
                        specifications(failed)
                    );
                    return Ok(Outcome { changes, ..Outcome::failed(comment) });
                }
            }
        };
        targets.append(&mut met);
        self.keep_holds(&targets, &mut outcome)?;
        Ok(outcome)
    }

    pub fn upgrade(&mut self) -> Result<Outcome> {
        let (mut all, present) =
            (targets::of_state(self.name, None, self.pkgs)?, calls::installed()?);
        all.sort_by(|one, other| one.name.cmp(&other.name));
        let (mut due, mut current) = (Vec::new(), Vec::new());
        for target in &all {
            let (name, newer) = (&target.name, self.newer_version(&target.name)?);
            // In a test, the lists are not fresh, and a repository may be yet to come.
            let is_known = newer.is_some() || present.contains_key(name);
            ensure!(is_known || self.run.test, "No information found for '{name}'.");
            let list = if newer.is_some() || !is_known { &mut due } else { &mut current };
            list.push(Target::new(name, None)?);
        }
        let rest = |verb| match current.is_empty() {
            true => String::new(),
            false => {
                format!("The following packages {verb} already up-to-date: {}", names_of(&current))
            }
        };
        let mut outcome = if due.is_empty() {
            Outcome::unchanged(match &all[..] {
                [one] => format!("Package {} is already up-to-date", one.name),
                _ => format!("All packages are up-to-date ({}).", names_of(&all)),
            })
        } else if self.run.test {
            let comment = format!(
                "The following packages would be installed/upgraded: {}\n{}",
                names_of(&due),
                rest("are")
            );
            let mut changes = self.forecast(&due);
            for (name, change) in &mut changes {
                if let (Some(old), Value::Map(change)) = (present.get(&name.to_string()), change) {
                    change.extend(map! { "old" => old.join(",") });
                }
            }
            Outcome::would_change(comment.trim_end(), changes)
        } else {
            let changes = self.fetch_and_install(&due)?;
            let failed = names_of(due.iter().filter(|it| !changes.contains_key(it.name.as_str())));
            if !failed.is_empty() && self.keywords["only_upgrade"] != true.into() {
                let comment = format!("The following packages failed to update: {failed}");
                return Ok(Outcome { changes, ..Outcome::failed(comment) });
            }
            let comment = format!(
                "The following packages were successfully installed/upgraded: {} {}",
                names_of(&due),
                rest("were")
            );
            Outcome::changed(comment.trim_end(), changes)
        };
        self.keep_holds(&all, &mut outcome)?;
        Ok(outcome)
    }

    /// With a real version for `latest`, and for each file.
    fn targets(
        &mut self,
        version: Option<&str>,
        sources: &Value,
        present: &Inventory,
    ) -> Result<Vec<Target>> {
        ensure!(
            self.pkgs.is_null() || sources.is_null(),
            "Only one of \"pkgs\" and \"sources\" is permitted."
        );
        let mut targets = match sources {
            Value::Null => targets::of_state(self.name, version, self.pkgs)?,
            sources => targets::fetched(sources, &self.run.saltenv, manager()?)?,
        };
        for target in &mut targets {
            if let Some(file) = target.file.as_ref().filter(|_| present.contains_key(&target.name))
            {
                target.version = Some(manager()?.version_in(&file.path)?);
            } else if target.version.as_deref() == Some("latest") {
                let installed = present.get(&target.name).and_then(|versions| versions.last());
                target.version = self.newer_version(&target.name)?.or(installed.cloned());
            }
        }
        Ok(targets)
    }

    fn newer_version(&mut self, name: &str) -> Result<Option<String>> {
        self.refresh()?;
        let Options { fromrepo, enablerepo, disablerepo, .. } = self.options;
        let version =
            latest_version(&[name.to_owned()], false, false, fromrepo, enablerepo, disablerepo, 0)?;
        Ok(version.is_truthy().then(|| version.to_string()))
    }

    /// A test leaves the lists alone, and a device has none.
    fn refresh(&mut self) -> Result<()> {
        let is_due = self.refresh.unwrap_or(self.run.memory != REFRESHED.into());
        if is_due
            && !self.run.test
            && let Ok(manager) = manager()
        {
            manager.refresh(&self.options)?;
            (self.refresh, self.run.memory) = (Some(false), REFRESHED.into());
        }
        Ok(())
    }

    fn forecast(&mut self, targets: &[Target]) -> Map {
        let change = |target: &Target| {
            let exact = target.version.clone().filter(|version| !is_range(version));
            let new = exact.or_else(|| self.newer_version(&target.name).ok()?);
            (
                Value::from(&target.name),
                map! { "new" => new.unwrap_or("installed".into()), "old" => "" }.into(),
            )
        };
        targets.iter().map(change).collect()
    }

    fn fetch_and_install(&mut self, targets: &[Target]) -> Result<Map> {
        self.refresh().context(INSTALLING)?;
        if !self.update_holds
            && let Ok(held) = manager().and_then(|manager| manager.held())
        {
            let held = names_of(targets.iter().filter(|target| held.contains(&target.name)));
            ensure!(
                held.is_empty(),
                "The following packages are held: {held}. Set update_holds to True to change them."
            );
        }
        let files =
            targets.iter().filter_map(|it| Some(map! { &it.name => &it.file.as_ref()?.path }));
        let mut call = match Vec::from_iter(files) {
            none if none.is_empty() => calls::on("install", &Vec::from_iter(targets)),
            files => Call::new("pkg.install").keyword("sources", files),
        };
        call.keywords.extend(self.keywords.clone().into_iter().filter(|(_, it)| !it.is_null()));
        call.run().and_then(calls::as_changes).context(INSTALLING)
    }

    fn keep_holds(&self, targets: &[Target], outcome: &mut Outcome) -> Result<()> {
        let Some(wanted) = self.hold else {
            return Ok(());
        };
        let names = targets.iter().map(|target| &target.name).collect();
        for (name, report) in set_held(None, &names, wanted, self.run.test)? {
            outcome.comment += &format!("\n{}", report.get("comment").unwrap_or(&Value::Null));
            if let Some(change) = report.get("changes").filter(|changes| changes.is_truthy()) {
                outcome.changes.entry(name).or_insert(change.clone());
                outcome.result = outcome.result.filter(|_| !self.run.test);
            }
        }
        Ok(())
    }
}

pub fn names_of<'a>(targets: impl IntoIterator<Item = &'a Target>) -> String {
    Vec::from_iter(targets.into_iter().map(|target| target.name.as_str())).join(", ")
}

/// Unless told otherwise, an epoch counts only if the wanted version has one.
fn is_met(
    target: &Target,
    installed: &[String],
    allow_updates: bool,
    ignore_epoch: Option<bool>,
) -> Result<bool> {
    let Some(wanted) = &target.version else {
        return Ok(!installed.is_empty());
    };
    let ignore_epoch = ignore_epoch.unwrap_or(!wanted.contains(':'));
    let epochless = |version: &String| {
        version.split_once(':').map_or(version.as_str(), |(_, rest)| rest).to_owned()
    };
    if target.is_among(installed)
        || (ignore_epoch && target.is_among(&Vec::from_iter(installed.iter().map(epochless))))
    {
        return Ok(true);
    }
    let range = match is_range(wanted) {
        true => wanted.clone(),
        false if allow_updates => format!(">={}", wanted.trim_end_matches(['*', '.', '-'])),
        false => return Ok(false),
    };
    let compare = |one: &str, other: &str| -> Result<Ordering> {
        targets::compare(manager()?, one, other, ignore_epoch)
    };
    installed
        .iter()
        .try_fold(false, |is_met, version| Ok(is_met || satisfies(version, &range, &compare)?))
}

fn summary(installed: &[Target], present: &[Target]) -> String {
    // Salt's rule for when to count the packages rather than name them.
    let mut comment = match (specifications(installed), installed.len()) {
        (short, _) if short.len() < 20 => {
            format!("The following packages were installed/updated: {short}")
        }
        (_, 1) => "1 targeted package was installed/updated.".to_owned(),
        (_, count) => format!("{count} targeted packages were installed/updated."),
    };
    if !present.is_empty() {
        comment += &format!(
            "\nThe following packages were already installed: {}",
            specifications(present)
        );
    }
    comment
}

fn specifications<'a>(targets: impl IntoIterator<Item = &'a Target>) -> String {
    let specification =
        |target: &Target| match target.version.as_ref().filter(|_| target.file.is_none()) {
            None => target.name.clone(),
            Some(range) if is_range(range) => format!("{}{range}", target.name),
            Some(version) => format!("{}={version}", target.name),
        };
    Vec::from_iter(targets.into_iter().map(specification)).join(", ")
}
