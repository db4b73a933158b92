//! Files and folders that only their owner may read, written so that a crash leaves them whole.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

/// Files that are still being written start with this; a crash may leave some behind.
pub const PARTIAL_PREFIX: &str = ".partial";

/// Anyone may look into it and its missing parents, and nobody else may write, whatever the umask.
pub fn create_visible_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(path)
}

/// Missing parents are visible, since others' folders may live there too.
pub fn create_dir(path: &Path) -> io::Result<()> {
    let create = || {
        create_visible_dir(folder_of(path))?;
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    };
    create().map_err(naming(path))
}

/// Replaces the file atomically, and returns once it is on disk.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let write = || {
        synced_beside(path, content)?.persist(path)?;
        File::open(folder_of(path))?.sync_all()
    };
    write().map_err(naming(path))
}

/// As [`write`], but fails with `AlreadyExists` rather than replace a file.
pub fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    let create = || {
        synced_beside(path, content)?.persist_noclobber(path)?;
        File::open(folder_of(path))?.sync_all()
    };
    create().map_err(naming(path))
}

/// A new file in `folder`, which vanishes unless it is persisted.
pub fn partial_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(folder)
}

/// Takes the lock at `path` until the file is dropped; `None` if another process holds it.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::create(path).map_err(naming(path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(naming(path)(error)),
    }
}

/// Whether some process holds the lock at `path`. It makes no file.
pub fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Removes files that are not `needed`, oldest first, until `folder` fits in `limit` bytes.
/// Returns the bytes freed.
pub fn trim(folder: &Path, limit: u64, needed: impl Fn(&str) -> bool) -> io::Result<u64> {
    /// A partial file that has rested this long has lost its writer.
    const ABANDONED_AFTER: Duration = Duration::from_secs(600);
    let (mut total, mut spare) = (0, Vec::new());
    for entry in std::fs::read_dir(folder).map_err(naming(folder))? {
        let entry = entry?;
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        let (name, modified) =
            (entry.file_name().to_string_lossy().into_owned(), metadata.modified()?);
        let abandoned = modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
        total += metadata.len();
        if !needed(&name) && (abandoned || !name.starts_with(PARTIAL_PREFIX)) {
            spare.push((modified, metadata.len(), entry.path()));
        }
    }
    spare.sort();
    let mut freed = 0;
    for (_, size, path) in spare {
        if total - freed > limit && std::fs::remove_file(path).is_ok() {
            freed += size;
        }
    }
    Ok(freed)
}

/// For `map_err`: the system's errors do not say which file they are about.
pub fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn synced_beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = partial_in(folder_of(path))?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}
