//! One process at a time has a master's state.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use brine_config::MasterConfig;
use brine_model::private;

pub struct StateLock {
    _file: File,
}

#[derive(Debug, thiserror::Error)]
#[error("another master is already running on {0}")]
pub struct AlreadyRunning(PathBuf);

impl StateLock {
    /// Waits a little, since `brine key` may have the state for a moment.
    pub async fn take(config: &MasterConfig) -> Result<Self> {
        for _ in 0..100 {
            match Self::try_take(config)? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
        Err(AlreadyRunning(config.common.folders.state.clone()).into())
    }

    pub fn try_take(config: &MasterConfig) -> Result<Option<Self>> {
        let folder = &config.common.folders.state;
        private::create_dir(folder)?;
        Ok(private::try_lock(&folder.join("lock"))?.map(|file| Self { _file: file }))
    }
}
