//! Compiled code on disk. It is trusted like a native program, so only this user may reach it.
//!
//! An entry is Wasmtime's code followed by a checksum. It is never changed, only replaced.

use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use brine_registry::Digest;
use nix::unistd::geteuid;
use tempfile::NamedTempFile;
use wasmtime::component::Component;

use super::MAX_COMPILE_TIME;
use crate::Error;

const ENTRY: &str = "cwasm";
/// What a killed process can leave behind.
const LEFTOVERS: [&str; 3] = ["draft", "now", "background"];

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    limit_bytes: u64,
    /// Differs between engines that cannot run each other's code.
    compatibility: u64,
}

/// An entry that will not be evicted while this exists.
pub struct Entry {
    digest: Digest,
    path: PathBuf,
    file: File,
}

/// Covers the module's digest too, so that one module's code cannot pass for another's.
pub fn checksum(digest: Digest, code: impl Read) -> io::Result<Digest> {
    Digest::of_reader(digest.0.chain(code))
}

impl Cache {
    pub fn new(
        folder: PathBuf,
        limit_bytes: u64,
        engine: &wasmtime::Engine,
    ) -> Result<Self, Error> {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        let cache = Self { folder, limit_bytes, compatibility: hasher.finish() };
        cache.create_folder()?;
        Ok(cache)
    }

    pub fn create_folder(&self) -> Result<(), Error> {
        create_private(&self.folder).map_err(|cause| self.error(cause))
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        let name = format!("{}-{:016x}.{ENTRY}", digest.to_hex(), self.compatibility);
        self.folder.join(name)
    }

    pub fn contains(&self, digest: Digest) -> bool {
        self.path(digest).is_file()
    }

    pub fn open(&self, digest: Digest) -> Option<Entry> {
        let path = self.path(digest);
        let file = File::open(&path).ok()?;
        // Both serve eviction alone.
        file.try_lock_shared().ok();
        file.set_modified(SystemTime::now()).ok();
        Some(Entry { digest, path, file })
    }

    pub fn draft(&self) -> Result<NamedTempFile, Error> {
        let draft = NamedTempFile::with_suffix_in(".draft", &self.folder);
        draft.map_err(|cause| self.error(cause))
    }

    /// Does not sync: an entry that a crash has torn fails its checksum, and is made again.
    pub fn insert(&self, digest: Digest, draft: NamedTempFile) -> Result<Entry, Error> {
        let path = self.path(digest);
        draft.as_file().try_lock_shared().ok();
        let file = draft.persist(&path);
        let file = file.map_err(|failed| self.error(failed.error))?;
        if let Err(cause) = self.evict() {
            tracing::warn!("{}", self.error(cause));
        }
        Ok(Entry { digest, path, file })
    }

    pub fn error(&self, cause: io::Error) -> Error {
        let path = self.folder.clone();
        Error::Cache { path, cause }
    }

    /// Removes the least recently used entries beyond the limit. Mapped code outlives its file.
    fn evict(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for path in fs::read_dir(&self.folder)?.flatten().map(|file| file.path()) {
            let (Ok(metadata), Some(extension)) = (path.metadata(), path.extension()) else {
                continue;
            };
            let used = metadata.modified()?;
            let is_old = used.elapsed().is_ok_and(|age| age > 2 * MAX_COMPILE_TIME);
            if extension == ENTRY {
                entries.push((used, metadata.len(), path));
            } else if is_old && LEFTOVERS.iter().any(|leftover| extension == *leftover) {
                fs::remove_file(path).ok();
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in entries {
            let is_idle = || File::open(&path).is_ok_and(|file| file.try_lock().is_ok());
            if total > self.limit_bytes && is_idle() && fs::remove_file(&path).is_ok() {
                total -= size;
            }
        }
        Ok(())
    }
}

impl Entry {
    /// Maps the code into memory. A damaged entry is removed.
    pub fn map(self, engine: &wasmtime::Engine) -> Result<Component, Error> {
        let mapped = self.verify().map_err(Into::into).and_then(|()| {
            // SAFETY: the file is this user's own, in a folder closed to others, and its checksum
            // shows it to be what our compiler wrote. Entries are never written to again.
            #[allow(unsafe_code)]
            unsafe {
                Component::deserialize_file(engine, &self.path)
            }
        });
        mapped.map_err(|error| {
            fs::remove_file(&self.path).ok();
            Error::Damaged(format!("{}: {error:#}", self.path.display()))
        })
    }

    fn verify(&self) -> io::Result<()> {
        let mut file = &self.file;
        let metadata = file.metadata()?;
        if metadata.uid() != geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user"));
        }
        let mut stated = [0; 32];
        io::Seek::rewind(&mut file)?;
        let code = file.take(metadata.len().saturating_sub(stated.len() as u64));
        let actual = checksum(self.digest, code)?;
        match file.read_exact(&mut stated).is_ok() && stated == actual.0 {
            true => Ok(()),
            false => Err(io::Error::other("its checksum is wrong")),
        }
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    (DirBuilder::new().recursive(true).mode(0o700)).create(folder)?;
    let metadata = folder.metadata()?;
    if metadata.uid() != geteuid().as_raw() {
        return Err(io::Error::other("the folder belongs to another user"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    Ok(())
}
