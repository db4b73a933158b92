//! Opens paths in one environment's folders, and nowhere else.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions, OpenOptionsExt};
use nix::libc;

use super::FileError;

pub(super) struct Folders(pub Vec<PathBuf>);

/// Something that exists, as a path that stays below `root`.
pub(super) struct Located {
    pub root: Dir,
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Folders {
    /// The regular file at `path` in the first folder that has one.
    pub fn open(&self, path: &str) -> Result<Option<File>, FileError> {
        for folder in &self.0 {
            let Some(found) = self.locate(folder, path)?.filter(|found| found.metadata.is_file())
            else {
                continue;
            };
            // Should it have become a pipe just now, opening it must not wait for a writer.
            let mut options = OpenOptions::new();
            options.read(true).custom_flags(libc::O_NONBLOCK);
            let file = present(found.root.open_with(&found.path, &options))
                .map_err(FileError::io(path))?;
            if let Some(file) =
                file.filter(|file| file.metadata().is_ok_and(|metadata| metadata.is_file()))
            {
                return Ok(Some(file.into_std()));
            }
        }
        Ok(None)
    }

    pub fn locate(&self, folder: &Path, path: &str) -> Result<Option<Located>, FileError> {
        let located = match locate_below(folder, Path::new(path)) {
            Err(error) if is_escape(&error) => {
                let resolved = self.resolve(&folder.join(path)).map_err(FileError::io(path))?;
                let (folder, inside) =
                    resolved.ok_or_else(|| FileError::LeavesRoots(path.to_owned()))?;
                locate_below(&folder, &inside)
            }
            other => other,
        };
        match located {
            // Only a link that leads nowhere is left unresolved.
            Err(error) if is_escape(&error) => Ok(None),
            other => present(other).map_err(FileError::io(path)),
        }
    }

    /// Follows the links in as much of `path` as exists. Gives the folder that it ends in, if
    /// any, and the path from there. So a path that leaves is refused whether or not it exists.
    fn resolve(&self, path: &Path) -> io::Result<Option<(PathBuf, PathBuf)>> {
        let Some((mut resolved, existing)) =
            path.ancestors().find_map(|part| Some((part.canonicalize().ok()?, part)))
        else {
            return Ok(None);
        };
        resolved.extend(path.components().skip(existing.components().count()));
        for folder in &self.0 {
            if let Some(folder) = present(folder.canonicalize())?
                && let Ok(inside) = resolved.strip_prefix(&folder)
            {
                let inside = inside.to_owned();
                return Ok(Some((folder, inside)));
            }
        }
        Ok(None)
    }
}

fn locate_below(folder: &Path, path: &Path) -> io::Result<Located> {
    let root = Dir::open_ambient_dir(folder, ambient_authority())?;
    let path = Path::new(".").join(path);
    Ok(Located { metadata: root.metadata(&path)?, root, path })
}

/// cap-std's own refusal: of any absolute link, and of one that passes outside its folder.
fn is_escape(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

/// Turns each way of not being there into `None`.
pub(super) fn present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    const ABSENT: [i32; 4] = [libc::ENOENT, libc::ENOTDIR, libc::ELOOP, libc::ENAMETOOLONG];
    match result {
        Err(error) if error.raw_os_error().is_some_and(|code| ABSENT.contains(&code)) => Ok(None),
        other => other.map(Some),
    }
}
