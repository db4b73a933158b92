//! Turns at moving much data, so that a whole fleet which wants to at the same moment does not put
//! a copy for each minion in memory.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::link::{FileRequest, Request};
use tokio::sync::{Semaphore, oneshot};

const CHUNKS_AT_ONCE: usize = 32;
const SETS_AT_ONCE: usize = 16;

/// In each direction.
const LARGE_MESSAGE_BYTES_AT_ONCE: usize = 256 << 20;

/// The kernel takes a job of this size at once.
const SMALL_JOB_BYTES: usize = 16 << 10;

pub struct Turns {
    chunks: Lane,
    uploads: Lane,
    large_jobs: Lane,
    module_sets: Semaphore,
}

/// Is over when dropped.
pub struct Turn {
    _over: oneshot::Sender<Infallible>,
}

struct Lane {
    room: Arc<Semaphore>,
    /// After this a minion on a slow link goes on, but no longer keeps others waiting.
    longest_turn: Duration,
}

impl Turns {
    pub fn new() -> Self {
        let large = || Lane::new(LARGE_MESSAGE_BYTES_AT_ONCE, Duration::from_secs(10));
        Self {
            chunks: Lane::new(CHUNKS_AT_ONCE, Duration::from_secs(1)),
            uploads: large(),
            large_jobs: large(),
            module_sets: Semaphore::new(SETS_AT_ONCE),
        }
    }

    /// `None`, at once, for a request that needs no turn.
    pub async fn for_answer(&self, request: &Request) -> Option<Turn> {
        match request {
            Request::ModuleChunk { .. } | Request::Files(FileRequest::Chunk { .. }) => {
                self.chunks.take(1).await
            }
            _ => None,
        }
    }

    pub async fn for_upload(&self, bytes: usize) -> Option<Turn> {
        self.uploads.take(bytes).await
    }

    /// `None`, at once, for a small job.
    pub async fn for_job(&self, bytes: usize) -> Option<Turn> {
        if bytes > SMALL_JOB_BYTES { self.large_jobs.take(bytes).await } else { None }
    }

    /// After a push every session comes here at once. They queue, and operators get through.
    pub async fn pass_with_module_set(&self) {
        let _turn = self.module_sets.acquire().await;
        tokio::task::yield_now().await;
    }
}

impl Lane {
    fn new(room: usize, longest_turn: Duration) -> Self {
        Self { room: Arc::new(Semaphore::new(room)), longest_turn }
    }

    async fn take(&self, amount: usize) -> Option<Turn> {
        let share = self.room.clone().acquire_many_owned(amount.try_into().ok()?).await.ok()?;
        let (_over, ended) = oneshot::channel();
        let ended = tokio::time::timeout(self.longest_turn, ended);
        tokio::spawn(async move {
            let _ = ended.await;
            drop(share);
        });
        Some(Turn { _over })
    }
}

#[cfg(test)]
mod tests {
    use brine_registry::Digest;
    use futures::FutureExt;

    use super::*;

    /// As many as need no waiting.
    fn take_all<F: Future<Output = Option<Turn>>>(take: impl Fn() -> F) -> Vec<Option<Turn>> {
        Vec::from_iter((0..99).map_while(|_| take().now_or_never()))
    }

    #[tokio::test]
    async fn only_so_many_chunks_are_on_their_way() {
        let (turns, chunk) =
            (Turns::new(), Request::ModuleChunk { digest: Digest::of(b""), offset: 0 });
        let held = take_all(|| turns.for_answer(&chunk));
        assert_eq!(held.len(), 32);
        assert!(turns.for_answer(&Request::Pillar).now_or_never().is_some());
    }

    #[tokio::test]
    async fn only_so_many_bytes_of_large_messages_are_on_their_way() {
        let turns = Turns::new();
        let mut uploads = take_all(|| turns.for_upload(32 << 20));
        let jobs = take_all(|| turns.for_job(16 << 20));
        assert_eq!((uploads.len(), jobs.len()), (8, 16));
        assert!(turns.for_job(16 << 10).now_or_never().is_some());
        uploads.pop();
        tokio::task::yield_now().await;
        assert_eq!(take_all(|| turns.for_upload(32 << 20)).len(), 1);
    }

    #[tokio::test]
    async fn a_turn_that_takes_too_long_lets_the_next_begin() {
        let lane = Lane::new(1, Duration::from_millis(1));
        let _slow = lane.take(1).await;
        assert!(lane.take(1).await.is_some());
    }
}
