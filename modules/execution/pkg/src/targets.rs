//! Salt's three ways to name packages: `name`, `pkgs` and `sources`.

use std::cmp::Ordering;

use brine_sdk::value::glob;
use brine_sdk::{Context, Result, Value, bail, ensure};

use crate::manager::{Manager, Options};
use crate::package_file::PackageFile;

pub struct Target {
    pub name: String,
    pub version: Option<String>,
    pub file: Option<PackageFile>,
}

/// `pkgs` lists names and `{name: version}`. Without it, `name` holds names parted by commas.
pub fn named(name: Option<&str>, version: Option<&str>, pkgs: &Value) -> Result<Vec<Target>> {
    match (name, pkgs) {
        (None, Value::Null) => bail!("name a package, or several in pkgs"),
        (Some(names), Value::Null) => {
            (names.split(',').map(|name| Target::new(name.trim(), version))).collect()
        }
        _ => {
            ensure!(version.is_none(), "with pkgs, give each version as {{name: version}}");
            let target =
                |(name, version): (String, Option<String>)| Target::new(&name, version.as_deref());
            pairs(pkgs)?.into_iter().map(target).collect()
        }
    }
}

/// A state always has a name, which `pkgs` takes the place of.
pub fn of_state(name: &str, version: Option<&str>, pkgs: &Value) -> Result<Vec<Target>> {
    named(Some(name), version.filter(|_| pkgs.is_null()), pkgs)
}

/// `sources` lists `{name: path or URL}`.
pub fn fetched(sources: &Value, saltenv: &str, manager: &dyn Manager) -> Result<Vec<Target>> {
    let fetch = |(name, source): (String, Option<String>)| {
        let source = source.with_context(|| format!("give the source as {{{name}: path}}"))?;
        let file = Some(PackageFile::fetch(source, saltenv, manager)?);
        Ok(Target { file, ..Target::new(&name, None)? })
    };
    pairs(sources)?.into_iter().map(fetch).collect()
}

impl Target {
    pub fn new(name: &str, version: Option<&str>) -> Result<Self> {
        let version = version.map(|version| version.trim_start_matches('=').replace(' ', ""));
        Ok(Self {
            name: checked(name)?.to_owned(),
            version: version.filter(|version| !version.is_empty()),
            file: None,
        })
    }

    /// Whether one of `versions` will do. The wanted one may be a glob, or lack a release.
    pub fn is_among(&self, versions: &[String]) -> bool {
        let wanted = self.version.as_deref().unwrap_or("*");
        let fits = |version: &str| glob::matches(wanted, version);
        let upstream = |version| str::rsplit_once(version, '-').map(|(upstream, _)| upstream);
        versions.iter().any(|version| fits(version) || upstream(version).is_some_and(fits))
    }

    /// Turns a version such as `>=1.2` into the newest available one that satisfies it.
    pub fn settle_version(
        &mut self,
        manager: &dyn Manager,
        options: &Options,
        ignore_epoch: bool,
    ) -> Result<()> {
        let Some(range) = self.version.take_if(|version| is_range(version)) else {
            return Ok(());
        };
        let compare = |one: &str, other: &str| compare(manager, one, other, ignore_epoch);
        for version in manager.available_versions(&self.name, options)? {
            let best = self.version.as_deref().unwrap_or(&version);
            if satisfies(&version, &range, &compare)? && manager.compare(&version, best)?.is_ge() {
                self.version = Some(version);
            }
        }
        ensure!(self.version.is_some(), "no available version of {} is {range}", self.name);
        Ok(())
    }
}

pub fn is_range(version: &str) -> bool {
    version.starts_with(['<', '>', '!'])
}

/// Whether `version` meets every bound in a range such as `>=1.2,<2,!=1.5`.
pub fn satisfies(
    version: &str,
    range: &str,
    compare: &dyn Fn(&str, &str) -> Result<Ordering>,
) -> Result<bool> {
    for condition in range.split(',') {
        let bound = condition.trim_start_matches(['<', '>', '=', '!']);
        let sign = match compare(version, bound)? {
            Ordering::Less => '<',
            Ordering::Equal => '=',
            Ordering::Greater => '>',
        };
        let signs = match &condition[..condition.len() - bound.len()] {
            "!=" => "<>",
            "" => "=",
            signs => signs,
        };
        if !signs.contains(sign) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn compare(
    manager: &dyn Manager,
    one: &str,
    other: &str,
    ignore_epoch: bool,
) -> Result<Ordering> {
    let [one, other] = [one, other].map(|version| match version.split_once(':') {
        Some((_, rest)) if ignore_epoch => rest,
        _ => version,
    });
    manager.compare(checked(one)?, checked(other)?)
}

/// A name or version that no program takes for an option.
pub fn checked(word: &str) -> Result<&str> {
    let is_plain = !(word.is_empty() || word.starts_with('-') || word.contains(char::is_control));
    ensure!(is_plain, "{word:?} is no package's name or version");
    Ok(word)
}

fn pairs(list: &Value) -> Result<Vec<(String, Option<String>)>> {
    let form = r#"expected a list such as ["vim", {"curl": "8.5.0-2"}]"#;
    let mut pairs = Vec::new();
    for item in list.as_list().context(form)? {
        let Value::Map(entries) = item else {
            pairs.push((text(item)?.context(form)?, None));
            continue;
        };
        for (name, value) in entries {
            pairs.push((text(name)?.context(form)?, text(value)?));
        }
    }
    Ok(pairs)
}

fn text(value: &Value) -> Result<Option<String>> {
    match value {
        Value::Null => Ok(None),
        Value::Str(_) | Value::Int(_) => Ok(Some(value.to_string())),
        Value::Float(_) => bail!("put the version {value} in quotes: as a number, 1.10 is 1.1"),
        other => bail!("expected a name or a version, not {}", other.kind()),
    }
}
