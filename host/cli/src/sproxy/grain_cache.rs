//! The grains that devices reported in earlier runs: one file, read once and written once.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use brine_model::{MinionId, private};
use brine_protocol::Packed;
use brine_value::{from_msgpack, to_msgpack};

const MAX_BYTES: usize = 256 << 20;

/// Each stays encoded until its device is looked at.
pub type Grains = BTreeMap<MinionId, Packed>;

pub struct GrainCache(PathBuf);

impl GrainCache {
    pub fn new(folder: &Path) -> Self {
        Self(folder.join("grains"))
    }

    /// A cache that is absent or damaged is empty.
    pub fn read(&self) -> Grains {
        from_msgpack(&std::fs::read(&self.0).unwrap_or_default()).unwrap_or_default()
    }

    /// The job is over by now, so a failure is only a warning.
    pub fn update(&self, reported: Grains) {
        if !reported.is_empty()
            && let Err(error) = self.merge(reported)
        {
            tracing::warn!("Cannot cache the devices' grains in {}: {error:#}", self.0.display());
        }
    }

    fn merge(&self, reported: Grains) -> Result<()> {
        self.0.parent().map_or(Ok(()), private::create_dir)?;
        // Another run may have written since this one began.
        let lock = File::create(self.0.with_extension("lock"))?;
        lock.lock()?;
        let mut all = self.read();
        if reported.iter().all(|(id, grains)| all.get(id) == Some(grains)) {
            return Ok(());
        }
        all.extend(reported);
        let bytes = to_msgpack(&all)?;
        ensure!(
            bytes.len() <= MAX_BYTES,
            "it would pass {MAX_BYTES} bytes; remove it to start over"
        );
        Ok(private::write(&self.0, &bytes)?)
    }
}
