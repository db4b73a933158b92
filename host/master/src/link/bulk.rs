//! Turns at sending chunks of modules and files, so that a whole fleet which wants one at the same
//! moment does not put a copy for each minion in memory.

use std::sync::Arc;
use std::time::Duration;

use brine_protocol::link::{FileRequest, Request};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

const CHUNKS_AT_ONCE: usize = 32;

/// A minion on a slow link keeps its chunk, but no longer keeps others waiting.
const LONGEST_TURN: Duration = Duration::from_secs(1);

pub struct Turns(Arc<Semaphore>);

pub struct Turn {
    _permit: OwnedSemaphorePermit,
    pub ends: Instant,
}

impl Turns {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(CHUNKS_AT_ONCE)))
    }

    /// `None`, at once, for a request that needs no turn.
    pub async fn take_for(&self, request: &Request) -> Option<Turn> {
        let (Request::ModuleChunk { .. } | Request::Files(FileRequest::Chunk { .. })) = request
        else {
            return None;
        };
        let permit = self.0.clone().acquire_owned().await.ok()?;
        Some(Turn { _permit: permit, ends: Instant::now() + LONGEST_TURN })
    }
}
