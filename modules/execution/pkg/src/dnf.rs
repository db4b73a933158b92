//! dnf and rpm.

use std::cmp::Ordering;

use brine_common::programs::text;
use brine_sdk::process::{self, Command};
use brine_sdk::{Result, Value, bail, ensure};

use crate::manager::{Inventory, Manager, Options, State, detached, inventory};
use crate::rpm_version;
use crate::targets::Target;

/// Both programs read it.
pub const FORMAT: &str = r"--queryformat=%{name} %{arch} %{evr}\n";
const ARCHITECTURES: &str = "noarch x86_64 i686 i386 aarch64 armv7hl ppc64le s390x riscv64";
const UPDATES_AVAILABLE: i32 = 100;
const NO_HOLDS: &str = "holding packages is not supported with dnf";

pub struct Dnf;

impl Manager for Dnf {
    fn list(&self, state: State) -> Result<Inventory> {
        match state {
            State::Installed => packages(Command::new("rpm").args(["--query", "--all", FORMAT])),
            State::Removed | State::MarkedForPurge => Ok(Inventory::new()),
        }
    }

    fn candidates(&self, names: &[String], options: &Options) -> Result<Inventory> {
        packages(repoquery(options).arg("--latest-limit=1").args(names))
    }

    fn available_versions(&self, name: &str, options: &Options) -> Result<Vec<String>> {
        Ok(packages(repoquery(options).arg(name))?.remove(name).unwrap_or_default())
    }

    fn upgrades(&self, options: &Options) -> Result<Inventory> {
        packages(repoquery(options).args(["--latest-limit=1", "--upgrades"]))
    }

    fn orphans(&self) -> Result<Vec<String>> {
        let unneeded = packages(repoquery(&Options::default()).arg("--unneeded"))?;
        Ok(unneeded.into_keys().collect())
    }

    fn owner(&self, path: &str) -> Result<String> {
        let found = process::run("rpm", ["--query", r"--queryformat=%{name}\n", "--file", path])?;
        let owners = text(found).unwrap_or_default();
        Ok(owners.lines().next().unwrap_or_default().to_owned())
    }

    fn files(&self, name: &str) -> Result<Vec<String>> {
        let listing = text(process::run("rpm", ["--query", "--list", name])?)?;
        let paths = listing.lines().filter(|line| line.starts_with('/'));
        Ok(paths.map(str::to_owned).collect())
    }

    fn compare(&self, one: &str, other: &str) -> Result<Ordering> {
        Ok(rpm_version::compare(one, other))
    }

    fn version_in(&self, path: &str) -> Result<String> {
        let version =
            text(process::run("rpm", ["--query", "--queryformat=%{evr}", "--package", path])?)?;
        Ok(version.trim().trim_start_matches("0:").to_owned())
    }

    fn download_path(&self, stem: &str) -> String {
        format!("/var/cache/dnf/{stem}.rpm")
    }

    fn leaves_configuration(&self) -> bool {
        false
    }

    fn held(&self) -> Result<Vec<String>> {
        bail!("{NO_HOLDS}")
    }

    /// True if there are upgrades, else None.
    fn refresh(&self, options: &Options) -> Result<Value> {
        let check =
            Command::new("dnf").args(["check-update", "--refresh", "--quiet", "--assumeyes"]);
        let strict = options.failhard.then_some("--setopt=*.skip_if_unavailable=False");
        match check.args(strict).args(repositories(options)).run()? {
            output if output.status == UPDATES_AVAILABLE => Ok(true.into()),
            output => text(output).map(|_| Value::Null),
        }
    }

    fn install(&self, targets: &[Target], options: &Options) -> Result<()> {
        let installed = self.list(State::Installed)?;
        let verb = |target: &Target| match installed.get(&target.name) {
            Some(versions) if options.reinstall && target.is_among(versions) => Some("reinstall"),
            // `install` would leave an older version alone.
            Some(_) if target.version.is_none() && target.file.is_none() => Some("upgrade"),
            None if options.only_upgrade => None,
            _ => Some("install"),
        };
        for step in ["install", "upgrade", "reinstall"] {
            let chosen = targets.iter().filter(|target| verb(target) == Some(step));
            let words: Vec<_> = chosen.map(word).collect();
            if !words.is_empty() {
                transact(step, words, options)?;
            }
        }
        Ok(())
    }

    fn remove(&self, targets: &[Target], _purge: bool) -> Result<()> {
        transact("remove", targets.iter().map(word).collect(), &Options::default())
    }

    fn upgrade(&self, options: &Options) -> Result<()> {
        ensure!(!options.allow_downgrades, "allow_downgrades is for apt");
        transact("upgrade", Vec::new(), options)
    }

    fn autoremove(&self, _purge: bool) -> Result<()> {
        transact("autoremove", Vec::new(), &Options::default())
    }

    fn set_held(&self, _: &str, _: bool) -> Result<()> {
        bail!("{NO_HOLDS}")
    }
}

fn transact(verb: &str, words: Vec<String>, options: &Options) -> Result<()> {
    ensure!(!options.force_conf_new, "force_conf_new is for apt");
    let weak = |wanted| format!("--setopt=install_weak_deps={wanted}");
    let command = detached("dnf")?
        .args([verb, "--assumeyes"])
        .args(options.skip_verify.then_some("--nogpgcheck"))
        .args(options.downloadonly.then_some("--downloadonly"))
        .args(options.install_recommends.map(weak))
        .args(repositories(options));
    text(command.args(words).run()?).map(drop)
}

fn repoquery(options: &Options) -> Command {
    let query = Command::new("dnf").args(["repoquery", "--quiet", FORMAT]);
    query.args(repositories(options))
}

fn repositories(options: &Options) -> impl Iterator<Item = String> {
    let (disable, enable) = match options.fromrepo {
        Some(only) => (Some("*"), Some(only)),
        None => (options.disablerepo, options.enablerepo),
    };
    let disable = disable.map(|names| format!("--disablerepo={names}"));
    disable.into_iter().chain(enable.map(|names| format!("--enablerepo={names}")))
}

/// Reads a query's answer in [`FORMAT`].
fn packages(query: Command) -> Result<Inventory> {
    let native = text(process::run("rpm", ["--eval", "%{_target_cpu}"])?)?;
    Ok(inventory(text(query.run()?)?.lines().filter_map(|line| {
        let [name, arch, version] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let name = match arch {
            "src" => return None,
            _ if arch == "noarch" || arch.starts_with(native.trim()) => name.to_owned(),
            foreign => format!("{name}.{foreign}"),
        };
        Some((name, version.strip_prefix("0:").unwrap_or(version)))
    })))
}

fn word(target: &Target) -> String {
    let is_known = |(_, arch): &(&str, &str)| ARCHITECTURES.split(' ').any(|known| known == *arch);
    match (&target.file, &target.version, target.name.rsplit_once('.').filter(is_known)) {
        (Some(file), ..) => file.path.clone(),
        (None, None, _) => target.name.clone(),
        (None, Some(version), Some((name, arch))) => format!("{name}-{version}.{arch}"),
        (None, Some(version), None) => format!("{}-{version}", target.name),
    }
}
