//! Taking turns at compiling one module, among all the processes that share a cache.
//!
//! The locks only save work: were two to compile at once, either result would do.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::time::ClockId;
use nix::unistd::Pid;

use super::{POLL_INTERVAL, Urgency};

/// How long a job watches a background compile before it judges its pace.
const PATIENCE: Duration = Duration::from_millis(100);

/// Whoever has the turn may be frozen, so after this long a process goes ahead regardless.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// Held while compiling.
pub struct Turn {
    path: PathBuf,
    lock: File,
}

impl Turn {
    pub async fn wait(entry: &Path, urgency: Urgency) -> io::Result<Self> {
        let urgent = entry.with_extension("now");
        let background = entry.with_extension("background");
        match urgency {
            Urgency::Now => {
                let turn = Self::take(urgent).await?;
                while keeps_pace(&background).await == Some(true) {}
                Ok(turn)
            }
            Urgency::Background => {
                let turn = Self::take(background).await?;
                while is_taken(&urgent) {
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
                Ok(turn)
            }
        }
    }

    /// Lets others see how the compiling process gets on.
    pub fn announce(&self, pid: u32) -> io::Result<()> {
        self.lock.set_len(0)?;
        (&self.lock).write_all(pid.to_string().as_bytes())
    }

    async fn take(path: PathBuf) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            // Opened anew each time, since the last holder removes the file.
            let lock = File::options().create(true).append(true).open(&path)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if start.elapsed() < MAX_WAIT => {
                    tokio::time::sleep(POLL_INTERVAL).await
                }
                // A file system without locks costs a repeated compile at worst.
                _ => return Ok(Self { path, lock }),
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn is_taken(path: &Path) -> bool {
    File::open(path).is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
}

/// Whether a background compile is getting most of a core, and so is worth waiting for.
async fn keeps_pace(turn: &Path) -> Option<bool> {
    is_taken(turn).then_some(())?;
    let pid = fs::read_to_string(turn).ok()?.parse().ok()?;
    let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(pid)).ok()?;
    let used = || clock.now().ok().map(Duration::from);
    let (before, start) = (used()?, Instant::now());
    tokio::time::sleep(PATIENCE).await;
    Some(used()?.saturating_sub(before) > start.elapsed() / 2)
}
