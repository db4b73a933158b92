//! This machine as the source of pillar, files and modules.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use brine_config::Common;
use brine_model::Shared;
use brine_protocol::Packed;
use brine_protocol::link::{CHUNK_BYTES, Request, Response};
use brine_registry::{Digest, Modules};
use brine_roots::Roots;
use brine_value::Value;
use futures::future::BoxFuture;

use crate::source::{Source, SourceError};

/// What a master would work out for one identity. It is asked again when the grains change.
pub trait Describe: Send + Sync {
    fn pillar(&self, grains: &Value) -> Result<Arc<Value>>;
    fn modules(&self, grains: &Value) -> Result<Arc<Modules>>;
}

/// What is the same for every identity.
pub struct Stock {
    files: Roots,
    file_settings: Value,
    component: Box<dyn Fn(Digest) -> Option<Vec<u8>> + Send + Sync>,
}

pub struct Local {
    stock: Arc<Stock>,
    description: Arc<dyn Describe>,
    grains: Shared<Arc<Value>>,
}

impl Stock {
    pub fn new(
        config: &Common,
        component: impl Fn(Digest) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (files, file_settings) = (config.files(), config.file_settings());
        Arc::new(Self { files, file_settings, component: Box::new(component) })
    }
}

impl Local {
    pub fn new(stock: Arc<Stock>, description: Arc<dyn Describe>, grains: Arc<Value>) -> Self {
        Self { stock, description, grains: Shared::new(grains) }
    }

    /// It blocks, which holds up no session: a command has none.
    fn answer(&self, request: Request) -> Result<Response> {
        let grains = self.grains.lock().clone();
        Ok(match request {
            Request::Grains(grains) => {
                *self.grains.lock() = Arc::new(grains.unpack()?);
                Response::Stored
            }
            Request::Pillar => Response::Pillar(Packed::new(&*self.description.pillar(&grains)?)),
            Request::Modules => Response::Modules(self.description.modules(&grains)?),
            Request::ModuleChunk { digest, offset } => {
                let bytes = (self.stock.component)(digest).context("no such module")?;
                let rest = bytes.get(usize::try_from(offset)?..).unwrap_or_default();
                Response::Chunk(rest[..rest.len().min(CHUNK_BYTES)].to_vec().into())
            }
            Request::Files(request) => request.answer_from(&self.stock.files)?,
            Request::FileSettings => Response::Value(Packed::new(&self.stock.file_settings)),
            // Templates ask in passing, and must render here too.
            Request::MineGet { .. } => {
                Response::Value(Packed::new(&Value::Map(Default::default())))
            }
            _ => bail!("this needs a master, and the command runs without one"),
        })
    }
}

impl Source for Local {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response, SourceError>> {
        Box::pin(async {
            self.answer(request).map_err(|error| SourceError::Refused(format!("{error:#}")))
        })
    }

    fn is_reachable(&self) -> bool {
        true
    }
}
