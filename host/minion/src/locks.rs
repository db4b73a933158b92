//! An identity's named locks, such as the one turn at running states. They also keep `brine call`
//! and the daemon apart.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use brine_model::{Shared, private};
use tokio::sync::{Mutex, OwnedMutexGuard};

const MAX_LOCKS: usize = 64;
const MAX_NAME_BYTES: usize = 64;
const POLL_PAUSE: Duration = Duration::from_millis(200);

pub struct Locks {
    /// `None` where no other process acts for this identity.
    folder: Option<PathBuf>,
    named: Shared<HashMap<String, Arc<Lock>>>,
}

#[derive(Default)]
struct Lock {
    turn: Arc<Mutex<()>>,
    holder: Shared<String>,
}

/// Released when it is dropped.
pub struct Held {
    _file: Option<File>,
    _turn: OwnedMutexGuard<()>,
}

impl Locks {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, named: Shared::default() }
    }

    /// First come, first served. Without `wait`, the inner error describes the holder.
    pub async fn take(&self, name: &str, taker: &str, wait: bool) -> Result<Result<Held, String>> {
        let lock = self.find(name)?;
        let turn = match lock.turn.clone().try_lock_owned() {
            Ok(turn) => turn,
            Err(_) if wait => lock.turn.clone().lock_owned().await,
            Err(_) => return Ok(Err(lock.holder.lock().clone())),
        };
        taker.clone_into(&mut lock.holder.lock());
        let Some(folder) = &self.folder else {
            return Ok(Ok(Held { _file: None, _turn: turn }));
        };
        loop {
            match take_file(folder, name, taker) {
                Ok(Ok(file)) => return Ok(Ok(Held { _file: Some(file), _turn: turn })),
                Ok(Err(_)) if wait => tokio::time::sleep(POLL_PAUSE).await,
                Ok(Err(holder)) => return Ok(Err(holder)),
                // States may be what frees a full disk.
                Err(error) => {
                    tracing::warn!("The lock {name} binds this process only: {error}");
                    return Ok(Ok(Held { _file: None, _turn: turn }));
                }
            }
        }
    }

    fn find(&self, name: &str) -> Result<Arc<Lock>> {
        let is_plain =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        ensure!(
            is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()),
            "a lock's name is up to {MAX_NAME_BYTES} letters, digits, _ and -"
        );
        let mut named = self.named.lock();
        ensure!(
            named.len() < MAX_LOCKS || named.contains_key(name),
            "a minion has {MAX_LOCKS} locks at most"
        );
        Ok(named.entry(name.to_owned()).or_default().clone())
    }
}

fn take_file(folder: &Path, name: &str, taker: &str) -> io::Result<Result<File, String>> {
    private::create_dir(folder)?;
    let path = folder.join(name);
    let mut file = File::options().create(true).append(true).open(&path)?;
    match file.try_lock() {
        Ok(()) => {
            // Only for the message that another process gives.
            let _ = file.set_len(0).and_then(|()| file.write_all(taker.as_bytes()));
            Ok(Ok(file))
        }
        Err(TryLockError::WouldBlock) => Ok(Err(std::fs::read_to_string(path)?)),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_lock_names_its_holder_here_and_in_another_process() {
        let folder = tempfile::tempdir().unwrap();
        let [daemon, call] = [(); 2].map(|()| Locks::new(Some(folder.path().to_owned())));
        let held = daemon.take("state", "first", false).await.unwrap().unwrap();
        for locks in [&daemon, &call] {
            assert_eq!(locks.take("state", "second", false).await.unwrap().err().unwrap(), "first");
        }
        let (waited, ()) = tokio::join!(call.take("state", "third", true), async { drop(held) });
        assert!(waited.unwrap().is_ok());
        assert!(call.take("../x", "", false).await.is_err());
    }

    #[test]
    fn locks_are_bounded_in_number_and_name() {
        let locks = Locks::new(None);
        assert!(locks.find(&"x".repeat(65)).is_err());
        assert_eq!(
            (0..99).filter(|number| locks.find(&format!("{number:x<64}")).is_ok()).count(),
            64
        );
    }
}
