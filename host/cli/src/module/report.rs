//! What the registry holds, and what each minion has of it.

use anyhow::{Context as _, Result};
use brine_manifest::{Manifest, ModuleName};
use brine_protocol::link::Readiness;
use brine_protocol::operator::{ListAudit, MinionModules, ModuleStatus, ShowCatalog};
use brine_registry::catalog::{Module, Refused, Release};
use brine_registry::{Catalog, PublisherKey};
use clap::Subcommand;

use super::{Context, Named};
use crate::options::TargetOptions;
use crate::terminal::{say, table};

const ROOT_MARK: &str = "amounts to root";

#[derive(Subcommand)]
pub enum Verb {
    /// List the master's modules
    #[command(after_help = "Example: brine module list")]
    List,
    /// Show a module's releases, requests, grants and functions
    #[command(after_help = "Example: brine module show pkg")]
    Show {
        /// NAME or NAME@VERSION
        module: Named,
    },
    /// Show who changed what, oldest first
    #[command(after_help = "Example: brine module history backup")]
    History {
        /// [default: all modules]
        name: Option<ModuleName>,
    },
    /// Show which minion has which version
    #[command(after_help = "Example: brine module status backup --target 'web*'")]
    Status {
        /// [default: all modules]
        name: Option<ModuleName>,
        /// Which minions
        #[arg(long, default_value = "*")]
        target: String,
        #[command(flatten)]
        kind: TargetOptions,
    },
}

impl Verb {
    pub(super) async fn run(self, context: &Context<'_>) -> Result<()> {
        let mut master = context.master().await?;
        match self {
            Self::List => list(&master.one(ShowCatalog {}).await?),
            Self::Show { module } => show(&master.one(ShowCatalog {}).await?, &module)?,
            Self::History { name } => {
                master
                    .all(ListAudit { only_registry: true, module: name, count: u32::MAX })
                    .await?
                    .iter()
                    .for_each(say);
            }
            Self::Status { name, target, kind } => {
                let minions =
                    master.all(ModuleStatus { target: kind.expression(&target)? }).await?;
                let heading = ["MINION", "MODULE", "VERSION", "STATE"].map(str::to_owned);
                table(
                    [heading]
                        .into_iter()
                        .chain(minions.iter().flat_map(|minion| status(minion, name.as_ref()))),
                );
            }
        }
        Ok(())
    }
}

fn list(catalog: &Catalog) {
    let row = |(name, module): (&ModuleName, &Module)| {
        let current = catalog.current(name.as_str());
        let release = current.or(module.releases.iter().rfind(|release| !release.removed))?;
        let is_root = release.manifest.requests.iter().any(|rule| catalog.amounts_to_root(rule));
        let rollout = module.rollout.as_ref().and_then(|rollout| {
            Some(format!("{} on {}", module.release(rollout.digest)?.version, rollout.audience))
        });
        let notes: Vec<_> =
            is_root.then(|| ROOT_MARK.to_owned()).into_iter().chain(rollout).collect();
        let version = current.map_or("none".to_owned(), |current| current.version.to_string());
        Some([
            name.to_string(),
            version,
            if release.bundled { "bundled" } else { "pushed" }.to_owned(),
            notes.join("; "),
        ])
    };
    let heading = ["NAME", "VERSION", "ORIGIN", "NOTES"].map(str::to_owned);
    table([heading].into_iter().chain(catalog.modules.iter().filter_map(row)));
}

fn show(catalog: &Catalog, named: &Named) -> Result<()> {
    let shown = release(catalog, named)?;
    let module = &catalog.modules[&named.name];
    say(format_args!("{}@{}, {}\nReleases:", named.name, shown.version, origin(shown)));
    table(module.releases.iter().map(|release| {
        let rollout = module.rollout.as_ref().filter(|rollout| rollout.digest == release.digest);
        let standing = match rollout {
            _ if catalog.is_revoked(release) => "revoked".to_owned(),
            _ if release.removed => "removed".to_owned(),
            _ if catalog.current(named.name.as_str()) == Some(release) => "current".to_owned(),
            Some(rollout) => format!("on {}", rollout.audience),
            None => String::new(),
        };
        [format!("  {}", release.version), release.digest.to_string(), standing]
    }));
    requests(&shown.manifest, None, catalog);
    for grant in module.grants.iter().filter(|grant| grant.publisher == shown.publisher) {
        say(format_args!("Grant {grant}"));
    }
    say(format_args!("Limits: {}", module.limits.unwrap_or_default()));
    functions(&shown.manifest);
    Ok(())
}

fn status(minion: &MinionModules, only: Option<&ModuleName>) -> Vec<[String; 4]> {
    let row = |name: &ModuleName| {
        let version = minion.versions.get(name);
        let state = match minion.unready.get(name) {
            _ if !minion.connected => "away".to_owned(),
            _ if version.is_none() => String::new(),
            None => "ready".to_owned(),
            Some(Readiness::NotFetched) => "not fetched".to_owned(),
            Some(Readiness::Fetching { percent }) => format!("fetching, {percent}%"),
            Some(Readiness::Compiling) => "compiling".to_owned(),
            Some(Readiness::Refused(why)) => format!("refused: {}", why.replace('\n', " ")),
        };
        [
            minion.minion.to_string(),
            name.to_string(),
            version.map_or("none".to_owned(), ToString::to_string),
            state,
        ]
    };
    only.map_or_else(|| minion.versions.keys().map(row).collect(), |name| vec![row(name)])
}

/// The named version; without one, the current release, or else the latest.
pub fn release<'a>(catalog: &'a Catalog, Named { name, version }: &Named) -> Result<&'a Release> {
    let releases =
        &catalog.modules.get(name).ok_or_else(|| Refused::NoModule(name.clone()))?.releases;
    match version {
        None => catalog.current(name.as_str()).or(releases.last()).context("it has no release"),
        Some(version) => {
            let found = releases.iter().find(|release| release.version == *version);
            Ok(found.ok_or_else(|| Refused::NoVersion(name.clone(), version.clone()))?)
        }
    }
}

/// Marks what amounts to root, and what is new since `earlier`.
pub fn requests(manifest: &Manifest, earlier: Option<&Manifest>, catalog: &Catalog) {
    say(if manifest.requests.is_empty() { "Requests: nothing" } else { "Requests:" });
    table(manifest.requests.iter().map(|rule| {
        let is_new = earlier.is_some_and(|earlier| !earlier.requests.contains(rule));
        let marks = [is_new.then_some("new"), catalog.amounts_to_root(rule).then_some(ROOT_MARK)];
        [format!("  {rule}"), marks.into_iter().flatten().collect::<Vec<_>>().join(", ")]
    }));
}

pub fn functions(manifest: &Manifest) {
    say("Functions:");
    for function in &manifest.functions {
        say(format_args!("  {}.{function}", manifest.name));
        function.help.lines().take(1).for_each(|summary| say(format_args!("      {summary}")));
    }
}

pub fn origin(release: &Release) -> String {
    match release.bundled {
        true => "bundled with Brine".to_owned(),
        false => format!("published by {}", publisher(release.publisher)),
    }
}

pub fn publisher(key: Option<PublisherKey>) -> String {
    key.map_or("the master".to_owned(), |key| key.to_string())
}
