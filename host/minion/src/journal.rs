//! What a minion must not forget in a crash: a file for each job, replaced as the job goes on.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_model::{JobId, private};
use brine_protocol::{Outcome, Packed};
use brine_value::{from_msgpack, to_msgpack};
use serde::{Deserialize, Serialize};

use crate::unblock;

#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub stage: Stage,
    /// How long the job could still arrive again. A span, since a reboot resets the clock.
    pub remember_for: Duration,
    /// The masters that have sent the job, and have not stored its outcome.
    #[serde(default)]
    pub owed: Vec<String>,
    /// Sealed, and only until the outcome is in their queue.
    #[serde(default)]
    pub returners: Option<Packed>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// On disk before the job starts.
    Accepted,
    Ended(Arc<Outcome>),
    /// A master has the outcome.
    Stored,
}

impl Journal {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        private::create_dir(&folder)?;
        Ok(Self { folder })
    }

    pub fn entries(&self) -> io::Result<Vec<(JobId, Entry)>> {
        let mut entries = Vec::new();
        for file in self.folder.read_dir()? {
            let file = file?;
            let name = file.file_name().to_string_lossy().into_owned();
            if name.starts_with(private::PARTIAL_PREFIX) {
                std::fs::remove_file(file.path())?;
            } else if let Ok(id) = name.parse() {
                // Whatever happened to a damaged entry's job, it must not run again.
                let damaged = Entry {
                    stage: Stage::Accepted,
                    remember_for: Duration::from_hours(24),
                    owed: Vec::new(),
                    returners: None,
                };
                entries.push((id, from_msgpack(&std::fs::read(file.path())?).unwrap_or(damaged)));
            }
        }
        Ok(entries)
    }

    pub async fn read(&self, id: JobId) -> anyhow::Result<Entry> {
        let path = self.path(id);
        unblock(move || anyhow::Ok(from_msgpack(&std::fs::read(path)?)?)).await
    }

    pub async fn write(&self, id: JobId, entry: Entry) -> anyhow::Result<()> {
        let path = self.path(id);
        unblock(move || anyhow::Ok(private::write(&path, &to_msgpack(&entry)?)?)).await
    }

    pub fn remove(&self, id: JobId) {
        // One that stays is only read and removed again after the next start.
        let _ = std::fs::remove_file(self.path(id));
    }

    fn path(&self, id: JobId) -> PathBuf {
        self.folder.join(id.to_string())
    }
}
