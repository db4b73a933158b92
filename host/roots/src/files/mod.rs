//! `file_roots` and `pillar_roots`: for each environment, folders laid over each other.

mod digests;
mod folders;
mod listing;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

pub use listing::Listing;

use digests::Digests;
use folders::Folders;

/// The most that one [`Roots::read_at`] may ask for.
pub const MAX_READ_BYTES: usize = 32 << 20;
/// As an environment's name, any that is not listed; in its folders, that name.
const ANY_ENVIRONMENT: &str = "__env__";

/// Folders are opened anew for each request, so one can be created or swapped at any time.
/// Clones share their cache of hashes.
#[derive(Clone, Debug)]
pub struct Roots {
    environments: IndexMap<String, Vec<PathBuf>>,
    digests: Arc<Digests>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub size: u64,
    pub sha256: [u8; 32],
    /// The permission bits.
    pub mode: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("there is no environment {0:?}")]
    UnknownEnvironment(String),
    #[error("the path {0:?} must be relative, and without `..`")]
    BadPath(String),
    #[error("{0:?} goes through a link that leaves the environment's roots")]
    LeavesRoots(String),
    #[error("there is no file {0:?}")]
    NotFound(String),
    #[error("at most {MAX_READ_BYTES} bytes can be read at once")]
    ReadTooLarge,
    #[error("the roots have more than {} entries to list", listing::MAX_ENTRIES)]
    TooManyEntries,
    #[error("{0:?} is more than {depth} folders deep", depth = listing::MAX_DEPTH)]
    TooDeep(String),
    #[error("cannot read {path:?}: {cause}")]
    Io { path: String, cause: io::Error },
}

impl FileError {
    fn io(path: &str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

impl Roots {
    pub fn new(environments: IndexMap<String, Vec<PathBuf>>) -> Self {
        Self { environments, digests: Arc::default() }
    }

    /// In the order of the configuration.
    pub fn environments(&self) -> Vec<String> {
        self.environments.keys().filter(|name| *name != ANY_ENVIRONMENT).cloned().collect()
    }

    /// Everything whose path starts with the text `prefix`. What cannot be served is left out.
    pub fn list(&self, env: &str, prefix: &str) -> Result<Listing, FileError> {
        listing::list(&self.folders(env)?, prefix.trim_start_matches('/'))
    }

    /// `None` unless `path` is a regular file.
    pub fn describe(&self, env: &str, path: &str) -> Result<Option<FileInfo>, FileError> {
        let file = self.open(env, path)?;
        file.map(|file| self.digests.describe(&file).map_err(FileError::io(path))).transpose()
    }

    /// Gives fewer than `len` bytes only at the end of the file. The file may change between
    /// calls, so check the whole against [`FileInfo::sha256`].
    pub fn read_at(
        &self,
        env: &str,
        path: &str,
        offset: u64,
        len: usize,
    ) -> Result<Vec<u8>, FileError> {
        if len > MAX_READ_BYTES {
            return Err(FileError::ReadTooLarge);
        }
        let mut file = self.open(env, path)?.ok_or_else(|| FileError::NotFound(path.to_owned()))?;
        let mut read = || {
            let size = file.metadata()?.len();
            file.seek(SeekFrom::Start(offset.min(size)))?;
            let mut bytes =
                Vec::with_capacity(size.saturating_sub(offset).min(len as u64) as usize);
            file.by_ref().take(len as u64).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(FileError::io(path))
    }

    pub(crate) fn has_environment(&self, env: &str) -> bool {
        self.folders(env).is_ok()
    }

    fn open(&self, env: &str, path: &str) -> Result<Option<File>, FileError> {
        if path.starts_with('/') || path.contains('\0') || path.split('/').any(|part| part == "..")
        {
            return Err(FileError::BadPath(path.to_owned()));
        }
        self.folders(env)?.open(path)
    }

    fn folders(&self, env: &str) -> Result<Folders, FileError> {
        if let Some(folders) = self.environments.get(env) {
            return Ok(Folders(folders.clone()));
        }
        // The name comes from a minion, and becomes part of a path.
        let is_plain = env.starts_with(char::is_alphanumeric)
            && env.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        let patterns = self.environments.get(ANY_ENVIRONMENT).filter(|_| is_plain);
        let patterns = patterns.ok_or_else(|| FileError::UnknownEnvironment(env.to_owned()))?;
        let fill =
            |pattern: &PathBuf| pattern.to_string_lossy().replace(ANY_ENVIRONMENT, env).into();
        Ok(Folders(patterns.iter().map(fill).collect()))
    }
}
