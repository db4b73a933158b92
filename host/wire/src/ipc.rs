//! Reaching a Unix socket whose path is longer than the kernel takes.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

const MAX_PATH_BYTES: usize = 107;

/// A short spelling of a socket's path, good while this value lives.
pub struct SocketPath {
    spelling: PathBuf,
    _folder: Option<File>,
}

impl SocketPath {
    pub fn new(path: &Path) -> io::Result<Self> {
        Ok(match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if path.as_os_str().len() > MAX_PATH_BYTES => {
                let folder = File::open(folder)?;
                let by_descriptor = format!("/proc/self/fd/{}", folder.as_raw_fd());
                Self { spelling: Path::new(&by_descriptor).join(name), _folder: Some(folder) }
            }
            _ => Self { spelling: path.to_owned(), _folder: None },
        })
    }
}

impl AsRef<Path> for SocketPath {
    fn as_ref(&self) -> &Path {
        &self.spelling
    }
}
