//! Hashes files, and remembers the hashes of those that have not changed.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use indexmap::IndexMap;
use ring::digest::{Context, SHA256};

use super::FileInfo;

const MAX_REMEMBERED: usize = 65_536;
/// Longer than a tick of any file system's clock. A file changed more recently than this could
/// change again and keep its times, so its hash is not remembered.
const SETTLING_SECONDS: i64 = 3;
const MAX_ATTEMPTS: usize = 3;

/// By device and inode. Each has its own lock, so a fleet that asks for one file hashes it once.
#[derive(Debug, Default)]
pub(super) struct Digests(Mutex<IndexMap<(u64, u64), Arc<Slot>>>);

type Slot = Mutex<Option<(Stamp, FileInfo)>>;

/// Tools can set the time of modification back, but not the time of change.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Digests {
    pub fn describe(&self, file: &File) -> io::Result<FileInfo> {
        let now = || {
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
        };
        self.describe_with(file, now, sha256)
    }

    fn describe_with(
        &self,
        file: &File,
        now: impl Fn() -> i64,
        hash: impl Fn(&File, u64) -> io::Result<[u8; 32]>,
    ) -> io::Result<FileInfo> {
        let slot = file.metadata().map(|metadata| self.slot(metadata.dev(), metadata.ino()))?;
        let mut remembered = slot.lock().unwrap_or_else(PoisonError::into_inner);
        for _ in 0..MAX_ATTEMPTS {
            let (started, metadata) = (now(), file.metadata()?);
            let stamp = Stamp::of(&metadata);
            if let Some((_, info)) = remembered.filter(|(known, _)| *known == stamp) {
                return Ok(info);
            }
            let info = FileInfo {
                size: stamp.size,
                sha256: hash(file, stamp.size)?,
                mode: metadata.mode() & 0o7777,
            };
            if Stamp::of(&file.metadata()?) == stamp {
                *remembered =
                    (stamp.changed.0 + SETTLING_SECONDS <= started).then_some((stamp, info));
                return Ok(info);
            }
        }
        Err(io::Error::other("it keeps changing while it is read"))
    }

    fn slot(&self, device: u64, inode: u64) -> Arc<Slot> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if slots.len() >= MAX_REMEMBERED {
            slots.drain(..MAX_REMEMBERED / 4);
        }
        slots.entry((device, inode)).or_default().clone()
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

fn sha256(mut file: &File, size: u64) -> io::Result<[u8; 32]> {
    file.rewind()?;
    let (mut context, mut rest, mut buffer) =
        (Context::new(&SHA256), file.take(size), vec![0; 64 << 10]);
    while let count @ 1.. = rest.read(&mut buffer)? {
        context.update(&buffer[..count]);
    }
    context.finish().as_ref().try_into().map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::io::Write;

    use super::*;

    #[test]
    fn remembers_only_a_file_that_has_settled() {
        let mut file = tempfile::tempfile().unwrap();
        let (digests, hashed) = (Digests::default(), Cell::new(0));
        let hashes_at_age = |file: &File, age: i64| {
            let now = file.metadata().unwrap().ctime() + age;
            let count = |file: &File, size| {
                hashed.set(hashed.get() + 1);
                sha256(file, size)
            };
            digests.describe_with(file, || now, count).unwrap();
            hashed.take()
        };
        assert_eq!([0, 0, 60, 61].map(|age| hashes_at_age(&file, age)), [1, 1, 1, 0]);
        file.write_all(b"more").unwrap();
        assert_eq!(hashes_at_age(&file, 60), 1);
    }

    #[test]
    fn remembers_only_so_many_files() {
        let digests = Digests::default();
        for inode in 0..70_000 {
            digests.slot(0, inode);
            assert!(digests.0.lock().unwrap().len() <= 65_536);
        }
    }

    #[test]
    fn gives_up_on_a_file_that_keeps_growing() {
        let file = tempfile::tempfile().unwrap();
        let grow = |mut file: &File, _| file.write_all(b"x").map(|()| [0; 32]);
        let error = Digests::default().describe_with(&file, || 0, grow).unwrap_err();
        assert_eq!(error.to_string(), "it keeps changing while it is read");
    }
}
