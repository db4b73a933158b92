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

#[cfg(test)]
mod tests {
    use brine_registry::Digest;
    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_so_many_chunks_are_on_their_way() {
        let (turns, chunk) =
            (Turns::new(), Request::ModuleChunk { digest: Digest::of(b""), offset: 0 });
        let held = Vec::from_iter((0..99).map_while(|_| turns.take_for(&chunk).now_or_never()));
        assert_eq!(held.len(), 32);
        assert!(turns.take_for(&Request::Pillar).now_or_never().is_some());
    }
}
