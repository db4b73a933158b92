//! Moving a module to and from a master or an OCI registry.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use brine_protocol::operator::{self, ShowCatalog};
use brine_registry::Component;
use clap::Args;

use super::artifact::Artifact;
use super::{Context, Named, report};
use crate::terminal::{confirm, say};

/// Give a module to the master, after showing what it asks to do; or to an OCI registry
#[derive(Args)]
#[command(after_help = "Example: brine module push backup.wasm --stage")]
pub struct Push {
    /// A built module [default: the project that you are in]
    file: Option<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Store it, and give it to no minion until `rollout` or `promote`
    #[arg(long)]
    stage: bool,
    /// Push to this OCI reference, and not to the master
    #[arg(long, value_name = "REFERENCE", conflicts_with = "stage")]
    to: Option<String>,
    #[command(flatten)]
    oci: OciOptions,
}

/// Fetch a module and its signatures into files, from an OCI registry or the master
#[derive(Args)]
#[command(after_help = "Example: brine module pull backup@0.1.0")]
pub struct Pull {
    /// HOST/REPOSITORY:TAG for a registry; NAME or NAME@VERSION for the master
    reference: String,
    /// [default: NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    oci: OciOptions,
}

#[derive(Args)]
#[command(next_help_heading = "OCI registries", about = None, long_about = None)]
struct OciOptions {
    /// Log in as this user, with the password in BRINE_OCI_PASSWORD
    #[arg(long, env = "BRINE_OCI_USER")]
    user: Option<String>,
    /// Use HTTP without TLS
    #[arg(long)]
    plain_http: bool,
}

impl Push {
    pub(super) async fn run(self, context: &Context<'_>) -> Result<()> {
        let artifact = Artifact::find(self.file.as_deref())?;
        let (component, label) = (&artifact.component, artifact.label());
        component.validate()?;
        let is_stale =
            artifact.signatures.iter().any(|signature| !signature.is_valid_for(component.digest()));
        ensure!(
            !is_stale,
            "{} has changed since it was signed; sign it again",
            artifact.path.display()
        );
        if let Some(reference) = &self.to {
            let pinned =
                brine_oci::push(reference, component, &artifact.signatures, &self.oci.options()?)?;
            say(format_args!("Pushed {label} to {pinned}"));
            return Ok(());
        }

        let mut master = context.master().await?;
        let catalog = master.one(ShowCatalog {}).await?;
        let publisher = artifact.signatures.first().map(|signature| signature.key);
        say(format_args!("{label}, published by {}", report::publisher(publisher)));
        let current = catalog.current(component.manifest().name.as_str());
        let earlier = current.filter(|current| current.publisher == publisher);
        if let Some(current) = current {
            say(format_args!(
                "It follows version {}, {}",
                current.version,
                report::origin(current)
            ));
            if earlier.is_none() {
                say("That has another publisher, so its grants do not carry over.");
            }
        }
        report::requests(component.manifest(), earlier.map(|earlier| &earlier.manifest), &catalog);
        ensure!(self.yes || confirm(false)?, "nothing was pushed");
        let push = operator::Push {
            component: component.bytes().to_vec().into(),
            signatures: artifact.signatures,
            staged: self.stage,
        };
        master.one(push).await.map(say)
    }
}

impl Pull {
    pub(super) async fn run(self, context: &Context<'_>) -> Result<()> {
        let (component, signatures) = if self.reference.contains('/') {
            brine_oci::pull(&self.reference, &self.oci.options()?)?
        } else {
            let mut master = context.master().await?;
            let catalog = master.one(ShowCatalog {}).await?;
            let release = report::release(&catalog, &self.reference.parse::<Named>()?)?;
            let bytes = master.one(operator::Pull { digest: release.digest }).await?;
            (Component::inspect(bytes.into_vec())?, release.signatures.clone())
        };
        let path =
            self.output.unwrap_or_else(|| format!("{}.wasm", component.manifest().name).into());
        std::fs::write(&path, component.bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
        let artifact = Artifact { path, component, signatures };
        artifact.save_signatures()?;
        say(format_args!("Pulled {} into {}", artifact.label(), artifact.path.display()));
        Ok(())
    }
}

impl OciOptions {
    fn options(&self) -> Result<brine_oci::Options> {
        let password =
            || std::env::var("BRINE_OCI_PASSWORD").context("a user needs BRINE_OCI_PASSWORD");
        let credentials =
            self.user.clone().map(|user| anyhow::Ok((user, password()?))).transpose()?;
        Ok(brine_oci::Options { plain_http: self.plain_http, credentials })
    }
}
