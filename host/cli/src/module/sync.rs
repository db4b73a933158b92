//! `brine module sync`: copying one master's registry to another.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use brine_config::MasterConfig;
use brine_protocol::operator::{ChangeCatalog, Pull, Push, ShowCatalog};
use brine_registry::catalog::Change;
use brine_registry::{Catalog, Digest};
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Context;
use crate::client::Client;
use crate::terminal::say;

const STREAM: &str = "-";
const MAX_STREAM_BYTES: u64 = 1000 << 20;

/// Copy releases, rollouts, grants, limits and revocations from one master to another
#[derive(Args)]
#[group(required = true, multiple = true)]
#[command(
    after_help = "Example: brine module sync --to - | ssh master2 brine module sync --from -"
)]
pub struct Sync {
    /// The config folder of a running master, or - for standard input [default: this master]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// The config folder of a running master, or - for standard output [default: this master]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Parcel {
    catalog: Catalog,
    components: BTreeMap<Digest, ByteBuf>,
}

impl Sync {
    pub(super) async fn run(self, context: &Context<'_>) -> Result<()> {
        let parcel = match self.from.as_deref() {
            Some(from) if from == STREAM => Parcel::read()?,
            from => Parcel::pack(connect(from, context).await?).await?,
        };
        match self.to.as_deref() {
            Some(to) if to == STREAM => parcel.write(),
            to => parcel.unpack(connect(to, context).await?).await,
        }
    }
}

async fn connect(folder: Option<&Path>, context: &Context<'_>) -> Result<Client> {
    match folder {
        Some(folder) => {
            ensure!(folder.is_dir(), "{} is no folder", folder.display());
            Client::connect(&MasterConfig::load(folder)?.operator_socket()).await
        }
        None => context.master().await,
    }
}

impl Parcel {
    async fn pack(mut source: Client) -> Result<Self> {
        let (catalog, mut components) = (source.one(ShowCatalog {}).await?, BTreeMap::new());
        for digest in catalog.portable().map(|release| release.digest) {
            components.insert(digest, source.one(Pull { digest }).await?);
        }
        Ok(Self { catalog, components })
    }

    /// Releases are only staged, so minions see no change until the last step makes all of it.
    async fn unpack(mut self, mut master: Client) -> Result<()> {
        let held = master.one(ShowCatalog {}).await?;
        for release in self.catalog.portable() {
            let label = format!("{}@{}", release.manifest.name, release.version);
            let is_held = held.releases().any(|it| it.digest == release.digest && !it.removed);
            if held.is_revoked(release) {
                say(format_args!("Passed over {label}, which this master has revoked"));
            } else if !is_held {
                let component = self.components.remove(&release.digest);
                let component = component.with_context(|| format!("{label} is missing"))?;
                // The first signature names the publisher, and the other master is none.
                let signatures =
                    release.publisher.map_or(Vec::new(), |_| release.signatures.clone());
                say(master.one(Push { component, signatures, staged: true }).await?);
            }
        }
        master.one(ChangeCatalog { change: Change::Follow(Box::new(self.catalog)) }).await.map(say)
    }

    fn read() -> Result<Self> {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_STREAM_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_STREAM_BYTES,
            "the input is over {MAX_STREAM_BYTES} bytes"
        );
        brine_value::from_msgpack(&bytes)
            .context("the input is not the whole output of `brine module sync --to -`")
    }

    fn write(&self) -> Result<()> {
        let mut output = std::io::stdout().lock();
        ensure!(!output.is_terminal(), "the output is binary; send it to a pipe or a file");
        output.write_all(&brine_value::to_msgpack(self)?)?;
        Ok(output.flush()?)
    }
}
