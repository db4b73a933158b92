//! Changing who gets which release, and what it may do.

use anyhow::{Context as _, Result, ensure};
use brine_manifest::{Capability, Limits, ModuleName, Rule};
use brine_protocol::operator::{ChangeCatalog, CollectBlobs, Preview, ShowCatalog};
use brine_registry::catalog::{Audience, Change};
use clap::{Subcommand, value_parser};

use super::{Context, Named, report};
use crate::client::Client;
use crate::options::{TargetOptions, everyone};
use crate::terminal::say;

#[derive(Subcommand)]
pub enum Verb {
    /// Give a release to some minions, while the rest keep the current one
    #[command(after_help = "Example: brine module rollout backup@0.2.0 25%")]
    Rollout {
        /// NAME@VERSION
        release: Named,
        /// A target, or a percentage such as 25%
        audience: String,
        #[command(flatten)]
        kind: TargetOptions,
    },
    /// Make a release the current one everywhere
    #[command(after_help = "Example: brine module promote backup")]
    Promote {
        /// NAME@VERSION, or NAME for the release being rolled out
        release: Named,
    },
    /// End a rollout; without one, go back to the release before
    #[command(after_help = "Example: brine module rollback backup")]
    Rollback {
        /// Which module
        name: ModuleName,
    },
    /// Forbid a release or a publisher for good
    #[command(after_help = "Example: brine module revoke backup@0.2.0")]
    Revoke {
        /// NAME@VERSION, sha256:DIGEST or ed25519:KEY
        what: String,
    },
    /// Take releases out of the registry
    #[command(after_help = "Example: brine module remove backup@0.1.0")]
    Remove {
        /// NAME@VERSION, or NAME for all that were pushed
        release: Named,
        /// Remove the module of that name that comes with Brine
        #[arg(long)]
        bundled: bool,
    },
    /// Narrow or widen what a module may do, within what it requests
    #[command(
        after_help = "Example: brine module grant backup --only write:/srv/backup --target 'db*'"
    )]
    Grant {
        /// Which module
        name: ModuleName,
        /// Rules to add, such as read:/srv or net:https://example.com
        #[arg(required_unless_present_any = ["none", "reset"])]
        rules: Vec<Rule>,
        /// These rules replace all others of their capabilities
        #[arg(long)]
        only: bool,
        /// Take away every rule of these capabilities: read, write, run, net, call and so on
        #[arg(long, value_name = "CAPABILITIES", value_delimiter = ',')]
        none: Vec<Capability>,
        /// Forget the module's grants: it gets what it requests, everywhere
        #[arg(long, conflicts_with_all = ["rules", "none", "target"])]
        reset: bool,
        /// On which minions
        #[arg(long, default_value = "*")]
        target: String,
        #[command(flatten)]
        kind: TargetOptions,
    },
    /// Set how much one call of a module may use
    #[command(after_help = "Example: brine module limit backup --memory-mb 512")]
    Limit {
        /// Which module
        name: ModuleName,
        /// The memory that it may have
        #[arg(long, value_parser = value_parser!(u32).range(1..=4096))]
        memory_mb: Option<u32>,
        /// Time in the module's own code
        #[arg(long, value_parser = value_parser!(u32).range(1..))]
        compute_seconds: Option<u32>,
        /// Time from start to end
        #[arg(long, value_parser = value_parser!(u32).range(1..))]
        timeout_seconds: Option<u32>,
        /// The size of a result, and of a program's output
        #[arg(long, value_parser = value_parser!(u32).range(1..=64))]
        output_mb: Option<u32>,
    },
    /// Delete the stored components of removed and revoked releases
    #[command(after_help = "Example: brine module gc")]
    Gc,
}

impl Verb {
    pub(super) async fn run(self, context: &Context<'_>) -> Result<()> {
        let mut master = context.master().await?;
        let change = match self {
            Self::Rollout { release: Named { name, version }, audience, kind } => Change::Rollout {
                version: version.with_context(|| format!("name a version, as in {name}@1.0.0"))?,
                audience: match audience.strip_suffix('%') {
                    Some(percent) => share(&mut master, &name, percent).await?,
                    None => Audience::Target(kind.expression(&audience)?),
                },
                name,
            },
            Self::Promote { release: Named { name, version } } => Change::Promote { name, version },
            Self::Rollback { name } => Change::Rollback { name },
            Self::Remove { release, bundled: true } => Change::Unbundle { name: release.name },
            Self::Remove { release: Named { name, version }, .. } => {
                Change::Remove { name, version }
            }
            Self::Revoke { what } => revocation(&mut master, &what).await?,
            Self::Grant { name, reset: true, .. } => Change::ResetGrants { name },
            Self::Grant { name, rules, only, mut none, target, kind, .. } => {
                none.extend(rules.iter().filter(|_| only).map(Rule::capability));
                none.sort();
                none.dedup();
                Change::Grant { name, target: kind.expression(&target)?, clear: none, add: rules }
            }
            Self::Limit { name, memory_mb, compute_seconds, timeout_seconds, output_mb } => {
                let catalog = master.one(ShowCatalog {}).await?;
                let now =
                    catalog.modules.get(&name).and_then(|module| module.limits).unwrap_or_default();
                let limits = Limits {
                    memory_mb: memory_mb.unwrap_or(now.memory_mb),
                    compute_seconds: compute_seconds.unwrap_or(now.compute_seconds),
                    timeout_seconds: timeout_seconds.unwrap_or(now.timeout_seconds),
                    output_mb: output_mb.unwrap_or(now.output_mb),
                };
                Change::Limit { name, limits }
            }
            Self::Gc => {
                return master
                    .one(CollectBlobs {})
                    .await
                    .map(|bytes| say(format_args!("Freed {} KB", bytes >> 10)));
            }
        };
        master.one(ChangeCatalog { change }).await.map(say)
    }
}

async fn share(master: &mut Client, name: &ModuleName, percent: &str) -> Result<Audience> {
    let percent = percent
        .parse()
        .ok()
        .filter(|percent| *percent <= 100)
        .context("expected a whole percentage up to 100%")?;
    let fleet = master.all(Preview { target: everyone() }).await?;
    Ok(Audience::share(name, percent, fleet.iter().map(|target| target.minion.as_str())))
}

async fn revocation(master: &mut Client, what: &str) -> Result<Change> {
    Ok(match what.split_once(':') {
        Some(("sha256", _)) => Change::RevokeDigest(what.parse().map_err(anyhow::Error::msg)?),
        Some(_) => Change::RevokeKey(what.parse()?),
        None => {
            let named: Named = what.parse()?;
            ensure!(named.version.is_some(), "name a version, as in {what}@1.0.0");
            Change::RevokeDigest(
                report::release(&master.one(ShowCatalog {}).await?, &named)?.digest,
            )
        }
    })
}
