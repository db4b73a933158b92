//! What is at a path.

use std::collections::BTreeSet;

use brine_files::checksum::{Checksum, digest};
use brine_files::path::{self, Path};
use brine_files::permissions::octal;
use brine_files::walk::{self, is, probe};
use brine_sdk::files::{self, FileKind};
use brine_sdk::{Map, Result, ensure, function, map};

use crate::owners;

/// Report whether a path is a regular file, or a link to one.
#[function(read_only)]
pub fn file_exists(path: Path) -> Result<bool> {
    is(FileKind::File, &path)
}

/// Report whether a path is a folder, or a link to one.
#[function(read_only)]
pub fn directory_exists(path: Path) -> Result<bool> {
    is(FileKind::Directory, &path)
}

/// Report whether a path is a symbolic link.
#[function(read_only)]
pub fn is_link(path: Path) -> Result<bool> {
    is(FileKind::Link, &path)
}

/// Report whether a path is a block device.
#[function(read_only)]
pub fn is_blkdev(name: Path) -> Result<bool> {
    is(FileKind::BlockDevice, &name)
}

/// Report whether a path is a character device.
#[function(read_only)]
pub fn is_chrdev(name: Path) -> Result<bool> {
    is(FileKind::CharacterDevice, &name)
}

/// Report whether a path is a named pipe.
#[function(read_only)]
pub fn is_fifo(name: Path) -> Result<bool> {
    is(FileKind::Fifo, &name)
}

/// Report whether anything matches a glob.
///
///     brine '*' file.path_exists_glob '/etc/nginx/conf.d/*.conf'
#[function(read_only)]
pub fn path_exists_glob(path: Path) -> Result<bool> {
    Ok(!walk::expand(&path)?.is_empty())
}

/// List the names in a folder, with `.` and `..`.
#[function(read_only)]
pub fn readdir(path: Path) -> Result<Vec<String>> {
    let names = files::list(&path)?.into_iter().map(|entry| entry.name);
    Ok([".".to_owned(), "..".to_owned()].into_iter().chain(names).collect())
}

/// Return a link's target, or with canonicalize=True the path where it leads in the end.
#[function(read_only)]
pub fn readlink(path: Path, #[default(false)] canonicalize: bool) -> Result<String> {
    ensure!(is(FileKind::Link, &path)?, "{path} is no symbolic link");
    match canonicalize {
        true => path::real(&path),
        false => files::read_link(&path),
    }
}

/// Return a file's type, size, mode, owners and times, and its digest if `hash_type` is given.
#[function(read_only)]
pub fn stats(
    path: Path,
    hash_type: Option<&str>,
    #[default(true)] follow_symlinks: bool,
) -> Result<Map> {
    let found = owners::of_file_or_broken_link(&path, follow_symlinks)?;
    let mut stats = map! {
        "inode" => found.inode,
        "uid" => found.uid,
        "gid" => found.gid,
        "group" => owners::group_of(&found),
        "user" => owners::user_of(&found),
        "atime" => found.accessed,
        "mtime" => found.modified,
        "ctime" => found.changed,
        "size" => found.size,
        "mode" => octal(found.mode),
    };
    if let Some(form) = hash_type {
        stats.insert("sum".into(), digest(&path, form)?.into());
    }
    let target = if follow_symlinks { path::real(&path)? } else { path::normpath(&path) };
    stats.extend(map! { "type" => Spelling::of(found.kind).word, "target" => target });
    Ok(stats)
}

/// Return what lstat(2) says of a path, but for `st_nlink`. The answer is empty if there is none.
#[function(read_only)]
pub fn lstat(path: Path) -> Result<Map> {
    let describe = |found: files::Metadata| {
        map! {
            "st_atime" => found.accessed,
            "st_ctime" => found.changed,
            "st_gid" => found.gid,
            "st_mode" => Spelling::of(found.kind).mode_bits | found.mode,
            "st_mtime" => found.modified,
            "st_size" => found.size,
            "st_uid" => found.uid,
        }
    };
    Ok(probe(&path, false)?.map(describe).unwrap_or_default())
}

/// Return the size in bytes of a file, or of the files below a folder, each counted once.
#[function(read_only)]
pub fn diskusage(path: Path) -> Result<u64> {
    let root = files::metadata(&path)?;
    if root.kind != FileKind::Directory {
        return Ok(root.size);
    }
    let (mut total, mut seen) = (0_u64, BTreeSet::new());
    walk::walk(&path, &mut |found| {
        if found.kind != FileKind::Directory
            && let Some(file) = probe(&found.path, true)?
            && file.kind != FileKind::Directory
            // Inodes repeat between file systems, but hardly along with the time.
            && seen.insert((file.inode, file.changed.to_bits()))
        {
            total = total.saturating_add(file.size);
        }
        Ok(true)
    })?;
    Ok(total)
}

/// Return a file's digest: md5, sha1, sha224, sha256, sha384 or sha512.
#[function(read_only, alias = "get_sum")]
pub fn get_hash(
    path: Path,
    #[default("sha256")] form: &str,
    _chunk_size: Option<u64>,
) -> Result<String> {
    digest(&path, form)
}

/// Report whether a file has this digest, given alone or as in sha256:HEX.
#[function(read_only)]
pub fn check_hash(path: Path, file_hash: &str) -> Result<bool> {
    Checksum::parse(file_hash)?.fits(&path)
}

/// A kind of file, as `file.stats`, `file.find` and `st_mode` have it.
pub struct Spelling {
    pub word: &'static str,
    pub letter: char,
    pub mode_bits: u32,
}

impl Spelling {
    pub fn of(kind: FileKind) -> Self {
        let (word, letter, mode_bits) = match kind {
            FileKind::File => ("file", 'f', 0o100_000),
            FileKind::Directory => ("dir", 'd', 0o040_000),
            FileKind::Link => ("link", 'l', 0o120_000),
            FileKind::Fifo => ("pipe", 'p', 0o010_000),
            FileKind::Socket => ("socket", 's', 0o140_000),
            FileKind::BlockDevice => ("block", 'b', 0o060_000),
            FileKind::CharacterDevice => ("char", 'c', 0o020_000),
            FileKind::Other => ("file", '?', 0),
        };
        Self { word, letter, mode_bits }
    }
}
