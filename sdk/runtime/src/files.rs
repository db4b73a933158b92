//! Files, under `read:` and `write:` rules. Paths are absolute.

use std::io;

use crate::host::{self, CHUNK_BYTES, files};
use crate::{Error, ErrorKind, Result};

pub use files::{Attributes, Entry, FileKind, Metadata, Usage};

pub fn read(path: &str) -> Result<Vec<u8>> {
    open(path)?.bytes()
}

pub fn read_to_string(path: &str) -> Result<String> {
    text(read(path)?, path)
}

/// Replaces or creates the file atomically. An old file's mode and owners stay.
pub fn write(path: &str, content: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, content, &Attributes::default())
}

pub fn write_with(path: &str, content: impl AsRef<[u8]>, attributes: &Attributes) -> Result<()> {
    let writer = replace(path, attributes)?;
    for chunk in content.as_ref().chunks(CHUNK_BYTES) {
        writer.0.write(chunk)?;
    }
    writer.commit()
}

pub fn open(path: &str) -> Result<Reader> {
    Ok(Reader(files::open(path)?))
}

/// Starts a replacement, which takes the file's place at [`Writer::commit`].
pub fn replace(path: &str, attributes: &Attributes) -> Result<Writer> {
    Ok(Writer(files::replace(path, attributes)?))
}

pub fn append(path: &str) -> Result<Writer> {
    Ok(Writer(files::append(path)?))
}

pub fn metadata(path: &str) -> Result<Metadata> {
    Ok(files::stat(path, true)?)
}

/// Of a link itself, and not of its target.
pub fn link_metadata(path: &str) -> Result<Metadata> {
    Ok(files::stat(path, false)?)
}

/// A refusal is an error, since it says nothing about the file.
pub fn exists(path: &str) -> Result<bool> {
    match metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    }
}

/// A directory's entries, sorted by name.
pub fn list(path: &str) -> Result<Vec<Entry>> {
    Ok(files::list_directory(path)?)
}

pub fn create_dir(path: &str, attributes: &Attributes) -> Result<()> {
    Ok(files::create_directory(path, attributes)?)
}

/// Creates the directory and those above it, as far as they are missing.
pub fn create_dir_all(path: &str, attributes: &Attributes) -> Result<()> {
    let parent = path.trim_end_matches('/').rsplit_once('/');
    match (create_dir(path, attributes), parent) {
        (Err(error), Some((parent, _))) if error.kind() == ErrorKind::NotFound => {
            create_dir_all(parent, attributes)?;
            create_dir(path, attributes)
        }
        (Err(error), _) if error.kind() == ErrorKind::AlreadyExists => match metadata(path)?.kind {
            FileKind::Directory => Ok(()),
            _ => Err(error),
        },
        (outcome, _) => outcome,
    }
}

/// Removes a file, a link or an empty directory.
pub fn remove(path: &str) -> Result<()> {
    Ok(files::remove(path, false)?)
}

/// Removes whatever is at `path`, and all below it.
pub fn remove_all(path: &str) -> Result<()> {
    Ok(files::remove(path, true)?)
}

pub fn rename(source: &str, destination: &str) -> Result<()> {
    Ok(files::rename(source, destination)?)
}

pub fn symlink(target: &str, path: &str) -> Result<()> {
    Ok(files::symlink(target, path)?)
}

pub fn hard_link(existing: &str, path: &str) -> Result<()> {
    Ok(files::hard_link(existing, path)?)
}

pub fn read_link(path: &str) -> Result<String> {
    Ok(files::read_link(path)?)
}

pub fn set_attributes(path: &str, attributes: &Attributes) -> Result<()> {
    Ok(files::set_attributes(path, attributes, true)?)
}

/// Of a link itself, and not of its target.
pub fn set_link_attributes(path: &str, attributes: &Attributes) -> Result<()> {
    Ok(files::set_attributes(path, attributes, false)?)
}

/// Times are seconds since 1970.
pub fn set_times(path: &str, accessed: f64, modified: f64) -> Result<()> {
    Ok(files::set_times(path, accessed, modified)?)
}

/// Of the file system that holds `path`.
pub fn disk_usage(path: &str) -> Result<Usage> {
    Ok(files::disk_usage(path)?)
}

/// Computed by the host, so a file of any size costs the module no memory.
pub fn sha256(path: &str) -> Result<Vec<u8>> {
    Ok(files::sha256(path)?)
}

pub(crate) fn text(bytes: Vec<u8>, origin: &str) -> Result<String> {
    let problem = |_| Error::new(ErrorKind::Invalid, format!("{origin} is not UTF-8 text"));
    String::from_utf8(bytes).map_err(problem)
}

/// Each read is a call to the host: wrap it in a `BufReader` to read lines.
#[derive(Debug)]
pub struct Reader(pub(crate) files::Reader);

impl Reader {
    /// Moves to `offset` bytes from the start.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        Ok(self.0.seek(offset)?)
    }

    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        host::read_all(|limit| self.0.read(limit))
    }
}

impl io::Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        host::read_into(buffer, |limit| self.0.read(limit))
    }
}

#[derive(Debug)]
#[must_use = "call `commit` after writing"]
pub struct Writer(files::Writer);

impl Writer {
    /// Makes the content durable. A replacement that is dropped before this changes nothing.
    pub fn commit(self) -> Result<()> {
        Ok(self.0.commit()?)
    }
}

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0.write(chunk).map_err(Error::from)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Changes nothing.
#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Attributes {
    fn default() -> Self {
        Self { mode: None, user: None, group: None }
    }
}

impl Attributes {
    pub fn with_mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }
}
