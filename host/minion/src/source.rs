//! Where pillar, files and modules come from: a master, or this machine.

use std::sync::Arc;

use brine_protocol::link::{CHUNK_BYTES, Request, Response};
use brine_registry::Modules;
use futures::future::BoxFuture;
use futures::{Stream, StreamExt, stream};

/// Chunks that are asked for ahead of the one being waited for.
const CHUNK_WINDOW: usize = 4;

pub trait Source: Send + Sync {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response, SourceError>>;

    /// Whether a request would leave at once.
    fn is_reachable(&self) -> bool;
}

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("the master cannot be reached")]
    Unreachable,
    #[error("{0}")]
    Refused(String),
    #[error("the master's answer does not fit the question")]
    Unexpected,
}

impl dyn Source {
    pub async fn modules(&self) -> Result<Arc<Modules>, SourceError> {
        match self.ask(Request::Modules).await? {
            Response::Modules(modules) => Ok(modules),
            _ => Err(SourceError::Unexpected),
        }
    }

    /// The `size` bytes behind `request`, in order.
    pub fn chunks<'a>(
        &'a self,
        size: u64,
        request: impl Fn(u64) -> Request + Send + 'a,
    ) -> impl Stream<Item = Result<Vec<u8>, SourceError>> + Send + 'a {
        let asked = stream::iter((0..size).step_by(CHUNK_BYTES))
            .map(move |offset| self.ask(request(offset)));
        asked.buffered(CHUNK_WINDOW).map(|response| match response? {
            Response::Chunk(bytes) if bytes.len() <= CHUNK_BYTES => Ok(bytes.into_vec()),
            _ => Err(SourceError::Unexpected),
        })
    }
}
