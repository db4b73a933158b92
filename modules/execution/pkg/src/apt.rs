//! Debian's apt and dpkg.

use std::cmp::Ordering;

use brine_common::programs::text;
use brine_sdk::process::{self, Command};
use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, ensure, files, time};

use crate::manager::{Inventory, Manager, Options, State, detached, inventory};
use crate::targets::Target;

const UNATTENDED: [(&str, &str); 4] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
];
/// Or an unknown name with a dot or a plus sign in it would be tried as a regular expression.
const NO_REGEX: &str = "-oAPT::Cmd::Pattern-Only=true";
const LOCK_WAIT_SECONDS: u32 = 600;
const LIST_FORMAT: &str = r"--showformat=${Status} ${Package} ${Version} ${Architecture}\n";

pub struct Apt;

impl Manager for Apt {
    fn list(&self, wanted: State) -> Result<Inventory> {
        let native = text(process::run("dpkg", ["--print-architecture"])?)?;
        let table = text(process::run("dpkg-query", ["--show", LIST_FORMAT])?)?;
        Ok(inventory(table.lines().filter_map(|line| {
            let [wish, _, status, name, version, arch] = line.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let is_there = matches!(status, "installed" | "triggers-awaited" | "triggers-pending");
            let is_wanted = match wanted {
                State::Installed => is_there,
                State::Removed => status == "config-files",
                State::MarkedForPurge => is_there && wish == "purge",
            };
            is_wanted.then(|| match arch == "all" || arch == native.trim() {
                true => (name.to_owned(), version),
                false => (format!("{name}:{arch}"), version),
            })
        })))
    }

    fn candidates(&self, names: &[String], options: &Options) -> Result<Inventory> {
        let policy = Command::new("apt-cache").args(["policy", NO_REGEX]);
        let report = text(policy.args(release(options)?).args(names).run()?)?;
        let mut name = "";
        Ok(inventory(report.lines().filter_map(|line| {
            if !line.starts_with(' ') {
                name = line.trim_end_matches(':');
            }
            let version = line.strip_prefix("  Candidate: ")?;
            (version != "(none)").then(|| (name.to_owned(), version))
        })))
    }

    fn available_versions(&self, name: &str, _: &Options) -> Result<Vec<String>> {
        let table = text(process::run("apt-cache", ["madison", NO_REGEX, name])?)?;
        let binaries = table.lines().filter(|line| line.ends_with("Packages"));
        let versions = binaries.filter_map(|line| line.split('|').nth(1));
        Ok(versions.map(|version| version.trim().to_owned()).collect())
    }

    fn upgrades(&self, options: &Options) -> Result<Inventory> {
        let plan = simulate(upgrade_verb(options), options)?;
        Ok(inventory(plan.lines().filter_map(|line| {
            let (name, rest) = line.strip_prefix("Conf ")?.split_once(" (")?;
            Some((name.to_owned(), rest.split(' ').next()?))
        })))
    }

    fn orphans(&self) -> Result<Vec<String>> {
        let plan = simulate("autoremove", &Options::default())?;
        let name = |line: &str| Some(line.strip_prefix("Remv ")?.split(' ').next()?.to_owned());
        Ok(plan.lines().filter_map(name).collect())
    }

    fn owner(&self, path: &str) -> Result<String> {
        let literal = glob::escape(&path.replace('\\', r"\\"));
        let found = process::run("dpkg-query", ["--search", &literal])?;
        let found = found.stdout_text();
        let owners = found.lines().find(|line| !line.contains("diversion "));
        let first = owners.and_then(|owners| owners.split([':', ',']).next());
        Ok(first.unwrap_or_default().to_owned())
    }

    fn files(&self, name: &str) -> Result<Vec<String>> {
        let listing = text(process::run("dpkg-query", ["--listfiles", name])?)?;
        let paths = listing.lines().filter(|line| line.starts_with('/'));
        Ok(paths.map(str::to_owned).collect())
    }

    fn compare(&self, one: &str, other: &str) -> Result<Ordering> {
        for (relation, order) in [("eq", Ordering::Equal), ("lt", Ordering::Less)] {
            let output = process::run("dpkg", ["--compare-versions", one, relation, other])?;
            if output.status != 1 {
                return text(output).map(|_| order);
            }
        }
        Ok(Ordering::Greater)
    }

    fn version_in(&self, path: &str) -> Result<String> {
        Ok(text(process::run("dpkg-deb", ["--field", path, "Version"])?)?.trim().to_owned())
    }

    fn download_path(&self, stem: &str) -> String {
        format!("/var/cache/apt/archives/{stem}.deb")
    }

    fn leaves_configuration(&self) -> bool {
        true
    }

    fn held(&self) -> Result<Vec<String>> {
        let names = text(process::run("apt-mark", ["showhold"])?)?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    fn refresh(&self, options: &Options) -> Result<Value> {
        let mut sources = Map::new();
        if let Ok(lists) = files::metadata("/var/lib/apt/lists")
            && (0.0..options.cache_valid_time as f64)
                .contains(&(time::now().as_secs_f64() - lists.modified))
        {
            return Ok(sources.into());
        }
        let report = text(unattended(Command::new("apt-get")).args(["-q", "update"]).run()?)?;
        for (step, source) in report.lines().filter_map(|line| line.split_once(' ')) {
            let sizeless = source.rsplit_once(" [").filter(|_| source.ends_with("B]"));
            let source = sizeless.map_or(source, |(source, _)| source);
            let changed = match step.split_once(':') {
                Some(("Get", _)) => Some(true),
                Some(("Hit", _)) => None,
                Some(("Ign", _)) => Some(false),
                Some(("Err", _)) => {
                    ensure!(!options.failhard, "cannot fetch {source}");
                    Some(false)
                }
                _ => continue,
            };
            sources.insert(source.into(), changed.into());
        }
        Ok(sources.into())
    }

    fn install(&self, targets: &[Target], options: &Options) -> Result<()> {
        let is_exact = |target: &Target| target.version.is_some() || target.file.is_some();
        let command = transaction("install", options)?
            .args(targets.iter().any(is_exact).then_some("--allow-downgrades"))
            .args(targets.iter().map(word).collect::<Result<Vec<_>>>()?);
        // As in Salt, a held package that is named is installed, and stays held.
        let mut held = self.held()?;
        held.retain(|name| targets.iter().any(|target| target.name == *name));
        let lifted = held.iter().try_for_each(|name| self.set_held(name, false));
        let outcome = lifted.and_then(|()| finish(command));
        let restored = held.iter().try_for_each(|name| self.set_held(name, true));
        outcome.and(restored)
    }

    fn remove(&self, targets: &[Target], purge: bool) -> Result<()> {
        let command = transaction(if purge { "purge" } else { "remove" }, &Options::default())?;
        finish(command.args(targets.iter().map(|target| &target.name)))
    }

    fn upgrade(&self, options: &Options) -> Result<()> {
        finish(transaction(upgrade_verb(options), options)?)
    }

    fn autoremove(&self, purge: bool) -> Result<()> {
        finish(transaction("autoremove", &Options::default())?.args(purge.then_some("--purge")))
    }

    fn set_held(&self, name: &str, held: bool) -> Result<()> {
        let verb = if held { "hold" } else { "unhold" };
        finish(Command::new("apt-mark").args([verb, NO_REGEX, name]))
    }
}

fn transaction(verb: &str, options: &Options) -> Result<Command> {
    let keeps_configuration = !options.force_conf_new;
    let flags = [
        (keeps_configuration, "-oDPkg::Options::=--force-confold"),
        (keeps_configuration, "-oDPkg::Options::=--force-confdef"),
        (options.force_conf_new, "-oDPkg::Options::=--force-confnew"),
        (options.skip_verify, "--allow-unauthenticated"),
        (options.allow_downgrades, "--allow-downgrades"),
        (options.reinstall, "--reinstall"),
        (options.downloadonly, "--download-only"),
        (options.only_upgrade, "--only-upgrade"),
        (options.install_recommends == Some(true), "--install-recommends"),
        (options.install_recommends == Some(false), "--no-install-recommends"),
    ];
    Ok(unattended(detached("apt-get")?)
        .args([verb, "-q", "-y", NO_REGEX])
        .arg(format!("-oDPkg::Lock::Timeout={LOCK_WAIT_SECONDS}"))
        .args(flags.iter().filter(|(set, _)| *set).map(|(_, flag)| *flag))
        .args(release(options)?))
}

fn simulate(verb: &str, options: &Options) -> Result<String> {
    let command = Command::new("apt-get").args([verb, "--simulate"]);
    text(command.args(release(options)?).run()?)
}

fn finish(command: Command) -> Result<()> {
    text(command.run()?).map(drop)
}

fn unattended(command: Command) -> Command {
    (UNATTENDED.into_iter()).fold(command, |command, (name, value)| command.env(name, value))
}

fn upgrade_verb(options: &Options) -> &'static str {
    if options.dist_upgrade { "dist-upgrade" } else { "upgrade" }
}

fn release(options: &Options) -> Result<Option<String>> {
    let is_plain = options.enablerepo.or(options.disablerepo).is_none();
    ensure!(is_plain, "enablerepo and disablerepo are for dnf; apt takes fromrepo");
    Ok((options.fromrepo).map(|release| format!("-oAPT::Default-Release={release}")))
}

fn word(target: &Target) -> Result<String> {
    let word = match (&target.file, &target.version) {
        (Some(file), _) => return Ok(file.path.clone()),
        (None, Some(version)) => format!("{}={version}", target.name),
        (None, None) => target.name.clone(),
    };
    // To apt, a final minus sign means "remove", and other first characters start a search.
    let is_name = word.starts_with(|c: char| c.is_ascii_alphanumeric()) && !word.ends_with('-');
    ensure!(is_name, "{word:?} is no package's name");
    Ok(word)
}
