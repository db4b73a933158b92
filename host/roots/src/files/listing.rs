//! Walks an environment's folders.

use std::collections::BTreeSet;
use std::path::Path;

use cap_std::fs::MetadataExt;

use super::FileError;
use super::folders::{Folders, Located, present};

/// The most entries that one listing looks at. Links can multiply a small tree.
pub(super) const MAX_ENTRIES: usize = 500_000;
pub(super) const MAX_DEPTH: usize = 64;

/// Paths from the roots, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub files: Vec<String>,
    pub dirs: Vec<String>,
}

pub(super) fn list(folders: &Folders, prefix: &str) -> Result<Listing, FileError> {
    let mut walk = Walk {
        folders,
        prefix,
        files: BTreeSet::new(),
        dirs: BTreeSet::new(),
        open: Vec::new(),
        seen: 0,
    };
    for folder in &folders.0 {
        walk.visit(folder, "")?;
    }
    Ok(Listing { files: walk.files.into_iter().collect(), dirs: walk.dirs.into_iter().collect() })
}

struct Walk<'a> {
    folders: &'a Folders,
    prefix: &'a str,
    files: BTreeSet<String>,
    dirs: BTreeSet<String>,
    /// The device and inode of each folder that the walk is in. A link to one of them is a loop.
    open: Vec<(u64, u64)>,
    seen: usize,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Path, path: &str) -> Result<(), FileError> {
        match self.folders.locate(folder, path) {
            Ok(Some(found)) if found.metadata.is_dir() => self.enter(folder, path, &found)?,
            Ok(Some(found)) if found.metadata.is_file() => self.add_file(path),
            Ok(_) | Err(FileError::LeavesRoots(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn add_file(&mut self, path: &str) {
        if path.starts_with(self.prefix) {
            self.files.insert(path.to_owned());
        }
    }

    fn enter(&mut self, folder: &Path, path: &str, found: &Located) -> Result<(), FileError> {
        let identity = (found.metadata.dev(), found.metadata.ino());
        if self.open.contains(&identity) {
            return Ok(());
        }
        if self.open.len() > MAX_DEPTH {
            return Err(FileError::TooDeep(path.to_owned()));
        }
        if !path.is_empty() && path.starts_with(self.prefix) {
            self.dirs.insert(path.to_owned());
        }
        self.open.push(identity);
        for entry in present(found.root.read_dir(&found.path))
            .map_err(FileError::io(path))?
            .into_iter()
            .flatten()
        {
            self.seen += 1;
            if self.seen > MAX_ENTRIES {
                return Err(FileError::TooManyEntries);
            }
            let entry = entry.map_err(FileError::io(path))?;
            // A name that is not UTF-8 could not be asked for.
            let Ok(name) = entry.file_name().into_string() else {
                continue;
            };
            let child = if path.is_empty() { name } else { format!("{path}/{name}") };
            if entry.file_type().is_ok_and(|kind| kind.is_file()) {
                self.add_file(&child);
            } else if child.starts_with(self.prefix)
                || self.prefix.starts_with(&format!("{child}/"))
            {
                self.visit(folder, &child)?;
            }
        }
        self.open.pop();
        Ok(())
    }
}
