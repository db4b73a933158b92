//! The file of the jobs that `schedule.add` has made, which a daemon and `call` share.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use brine_model::private;
use brine_value::{Map, Value, from_msgpack, to_msgpack};

use super::plan::MAX_TASKS;

const MAX_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct Added(pub PathBuf);

impl Added {
    pub fn read(&self) -> Result<Map> {
        match std::fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Map::new()),
            read => {
                from_msgpack(&read.map_err(private::naming(&self.0))?).ok().with_context(|| {
                    format!("{} is damaged; remove it, and add the jobs again", self.0.display())
                })
            }
        }
    }

    /// Differs after each change, whichever process made it.
    pub fn edition(&self) -> Option<(u64, i64, i64)> {
        let file = self.0.metadata().ok()?;
        Some((file.ino(), file.mtime(), file.mtime_nsec()))
    }

    /// `None` removes the job. Blocks while another change is under way.
    pub fn set(&self, name: Value, job: Option<Value>) -> Result<()> {
        self.0.parent().map_or(Ok(()), private::create_dir)?;
        let lock = self.0.with_added_extension("lock");
        let lock = File::create(&lock).map_err(private::naming(&lock))?;
        lock.lock()?;
        let mut jobs = self.read()?;
        match job {
            Some(job) => jobs.insert(name, job),
            None => jobs.shift_remove(&name),
        };
        let bytes = to_msgpack(&jobs)?;
        ensure!(
            jobs.len() <= MAX_TASKS && bytes.len() <= MAX_BYTES,
            "added jobs are limited to {MAX_TASKS}, and to {MAX_BYTES} bytes in all"
        );
        Ok(private::write(&self.0, &bytes)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_jobs_are_bounded_in_number_and_size() {
        let folder = tempfile::tempdir().unwrap();
        let added = Added(folder.path().join("schedule"));
        let jobs: Map = (1..1000).map(|number| (number.into(), Value::Null)).collect();
        std::fs::write(&added.0, to_msgpack(&jobs).unwrap()).unwrap();
        let add = |name: &str, bytes| added.set(name.into(), Some("x".repeat(bytes).into()));
        add("last", 4_000_000).unwrap();
        for refused in [add("another", 1), add("last", 4 << 20)] {
            assert!(
                refused.unwrap_err().to_string().contains("limited to 1000, and to 4194304 bytes")
            );
        }
        assert_eq!(added.read().unwrap().len(), 1000);
    }
}
