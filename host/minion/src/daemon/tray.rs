//! Scheduled results that no master has stored yet: a file for each, and only so many.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use brine_model::{Shared, private};
use brine_protocol::link::OwnJob;
use brine_value::{from_msgpack, to_msgpack};
use tokio::sync::Notify;

use crate::unblock;

/// Past either, the oldest results go.
const MAX_RESULTS: usize = 1000;
const MAX_BYTES: u64 = 128 << 20;

pub struct Tray {
    folder: PathBuf,
    waiting: Shared<VecDeque<Ticket>>,
    filled: Notify,
}

pub struct Ticket {
    file: PathBuf,
    bytes: u64,
    /// The result itself, if the disk did not take it.
    unwritten: Option<Arc<OwnJob>>,
}

impl Tray {
    /// Takes up what an earlier process has left. Blocks on the disk.
    pub fn open(folder: PathBuf) -> Self {
        let mut left = Vec::new();
        for file in folder.read_dir().into_iter().flatten().flatten() {
            if file.file_name().to_string_lossy().starts_with(private::PARTIAL_PREFIX) {
                let _ = std::fs::remove_file(file.path());
            } else if let Ok(metadata) = file.metadata() {
                left.push(Ticket { file: file.path(), bytes: metadata.len(), unwritten: None });
            }
        }
        left.sort_by(|a, b| a.file.cmp(&b.file));
        Self { folder, waiting: Shared::new(left.into()), filled: Notify::new() }
    }

    pub async fn add(&self, job: OwnJob) {
        let file = self.folder.join(format!("{}.{}", job.record.jid, job.record.id));
        let (job, folder, path) = (Arc::new(job), self.folder.clone(), file.clone());
        let (bytes, copy) = (job.outcome.value.0.len() as u64, job.clone());
        let written = unblock(move || {
            private::create_dir(&folder)?;
            anyhow::Ok(private::write(&path, &to_msgpack(&copy)?)?)
        });
        let unwritten = written.await.err().map(|error| {
            tracing::error!("A scheduled result is held in memory only: {error}");
            job
        });
        self.put_back(Ticket { file, bytes, unwritten });
    }

    /// The oldest, once there is one. It stays on disk until it is discarded.
    pub async fn take(&self) -> Ticket {
        loop {
            if let Some(ticket) = self.waiting.lock().pop_front() {
                return ticket;
            }
            self.filled.notified().await;
        }
    }

    /// Behind all others.
    pub fn put_back(&self, ticket: Ticket) {
        let mut waiting = self.waiting.lock();
        waiting.push_back(ticket);
        while (waiting.len() > MAX_RESULTS
            || waiting.iter().map(|ticket| ticket.bytes).sum::<u64>() > MAX_BYTES)
            && let Some(oldest) = waiting.pop_front()
        {
            let file = oldest.file.display();
            tracing::warn!("Dropped the scheduled result {file}: too many wait for a master");
            oldest.discard();
        }
        self.filled.notify_one();
    }
}

impl Ticket {
    pub async fn read(&self) -> Result<Arc<OwnJob>> {
        if let Some(job) = &self.unwritten {
            return Ok(job.clone());
        }
        let file = self.file.clone();
        unblock(move || {
            anyhow::Ok(from_msgpack(&std::fs::read(&file).map_err(private::naming(&file))?)?)
        })
        .await
    }

    pub fn discard(self) {
        // One that stays is handed in again after the next start, and the master knows its id.
        let _ = std::fs::remove_file(self.file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_tray_drops_its_oldest_results() {
        let folder = tempfile::tempdir().unwrap();
        let kept = |count: usize, bytes| {
            let tray = Tray::open(folder.path().to_owned());
            let file = |number: usize| folder.path().join(number.to_string());
            (0..count)
                .for_each(|it| tray.put_back(Ticket { file: file(it), bytes, unwritten: None }));
            let waiting = tray.waiting.lock();
            assert_eq!(waiting[0].file, file(1));
            waiting.len()
        };
        assert_eq!([kept(1001, 1), kept(3, 64 << 20)], [1000, 2]);
    }
}
