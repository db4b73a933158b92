//! This machine as the source of pillar, files and modules.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use brine_config::MinionConfig;
use brine_model::{MinionId, Shared};
use brine_protocol::Packed;
use brine_protocol::link::{CHUNK_BYTES, Request, Response};
use brine_registry::catalog::Subject;
use brine_registry::{Catalog, Component, Digest, Interfaces, Modules, SigningKey};
use brine_roots::{PillarSource, Roots};
use brine_value::Value;
use futures::future::BoxFuture;

use crate::source::{Source, SourceError};

pub struct Local {
    id: MinionId,
    files: Roots,
    pillar: PillarSource,
    pillarenv: Option<String>,
    grains: Shared<Value>,
    components: HashMap<Digest, Component>,
    modules: Arc<Modules>,
}

impl Local {
    /// Each component is signed with `key` and granted what it requests. A later one takes the
    /// place of an earlier one of its name.
    pub fn new(
        id: MinionId,
        config: &MinionConfig,
        components: Vec<Component>,
        key: &SigningKey,
    ) -> Self {
        let catalog = Catalog::of_bundled(&components, key);
        let interfaces = Interfaces::of_this_host();
        let modules = catalog.modules_for(&Subject::untargeted(id.as_str(), &interfaces));
        Self {
            files: config.common.files(),
            pillar: config.common.pillar(),
            pillarenv: config.common.sources.pillarenv.clone(),
            grains: Shared::default(),
            components: components
                .into_iter()
                .map(|component| (component.digest(), component))
                .collect(),
            modules: Arc::new(modules),
            id,
        }
    }

    /// It blocks, which holds up nothing: the command runs one job.
    fn answer(&self, request: Request) -> Result<Response> {
        Ok(match request {
            Request::Return(..) => bail!("there is no master to store a result"),
            Request::Grains(grains) => {
                *self.grains.lock() = grains.unpack()?;
                Response::Stored
            }
            Request::Pillar => {
                let pillar = self.pillar.compile(
                    self.id.as_str(),
                    &self.grains.lock(),
                    self.pillarenv.as_deref(),
                )?;
                Response::Pillar(Packed::new(&pillar))
            }
            Request::Modules => Response::Modules(self.modules.clone()),
            Request::ModuleChunk { digest, offset } => {
                let bytes = self.components.get(&digest).context("no such module")?.bytes();
                let rest = bytes.get(usize::try_from(offset)?..).unwrap_or_default();
                Response::Chunk(rest[..rest.len().min(CHUNK_BYTES)].to_vec().into())
            }
            Request::Files(request) => request.answer_from(&self.files)?,
            _ => bail!("there is no master"),
        })
    }
}

impl Source for Local {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response, SourceError>> {
        Box::pin(async {
            self.answer(request).map_err(|error| SourceError::Refused(format!("{error:#}")))
        })
    }
}
