//! Copying and moving files, folders and links.

use std::io::{self, BufReader, Read};

use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::{Result, bail, ensure, random};

use crate::path::{self, child, dirname};
use crate::permissions::owners_of;
use crate::walk::probe;

const PIECE_BYTES: usize = 1 << 20;
/// The deepest tree that is copied.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Times {
    Fresh,
    Kept,
}

/// Copies what is at `src`, which `source` describes, with its mode and owners.
pub fn copy_entry(src: &str, dst: &str, source: &Metadata, times: Times) -> Result<()> {
    copy_at_depth(src, dst, source, times, 0)
}

fn copy_at_depth(
    src: &str,
    dst: &str,
    source: &Metadata,
    times: Times,
    depth: usize,
) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "{src} is more than {MAX_DEPTH} folders deep");
    match source.kind {
        FileKind::File => {
            // Anything else, such as a device, would be given the source's mode and owners.
            let is_file = probe(dst, true)?.is_none_or(|found| found.kind == FileKind::File);
            ensure!(is_file, "{dst} exists, and is no regular file");
            // Setuid and setgid wait until the copy has its owners.
            copy_content(src, dst, &Attributes::with_mode(source.mode & 0o777))?;
        }
        FileKind::Directory => {
            files::create_dir_all(dst, &Attributes::with_mode(0o700))?;
            for entry in files::list(src)? {
                let (src, dst) = (child(src, &entry.name), child(dst, &entry.name));
                copy_at_depth(&src, &dst, &files::link_metadata(&src)?, times, depth + 1)?;
            }
        }
        FileKind::Link => {
            replace_with_link(&files::read_link(src)?, dst)?;
            files::set_link_attributes(dst, &owners_of(source)).ok();
            return Ok(());
        }
        _ => bail!("{src} is no regular file, folder or link"),
    }
    // Only root can give a file away; anyone else keeps the copy, as with `cp -p`.
    let mode = match files::set_attributes(dst, &owners_of(source)) {
        Ok(()) => source.mode,
        Err(_) => source.mode & 0o1777,
    };
    files::set_attributes(dst, &Attributes::with_mode(mode))?;
    match times {
        Times::Kept => files::set_times(dst, source.accessed, source.modified),
        Times::Fresh => Ok(()),
    }
}

pub fn refuse_nesting(outer: &str, inner: &str) -> Result<()> {
    let is_nested = path::lies_in(&path::real(inner)?, &path::real(outer)?);
    ensure!(!is_nested, "{inner} is {outer}, or lies in it");
    Ok(())
}

/// Replaces `dst` atomically.
pub fn copy_content(src: &str, dst: &str, attributes: &Attributes) -> Result<()> {
    write_from(files::open(src)?, dst, attributes)
}

/// Replaces `dst` atomically, with content of any size.
pub fn write_from(content: impl Read, dst: &str, attributes: &Attributes) -> Result<()> {
    let mut writer = files::replace(dst, attributes)?;
    io::copy(&mut BufReader::with_capacity(PIECE_BYTES, content), &mut writer)?;
    writer.commit()
}

/// Also to another file system.
pub fn move_entry(src: &str, dst: &str) -> Result<()> {
    let source = files::link_metadata(src)?;
    match files::rename(src, dst) {
        // The contract has no kind of error for EXDEV.
        Err(error) if error.to_string().contains("ross-device link") => {
            refuse_nesting(src, dst)?;
            copy_entry(src, dst, &source, Times::Kept)?;
            files::remove_all(src)
        }
        outcome => outcome,
    }
}

pub fn replace_with_link(target: &str, path: &str) -> Result<()> {
    replace_with(path, |draft| files::symlink(target, draft))
}

/// Has `make` create something beside `path`, and renames that into its place.
pub fn replace_with(path: &str, make: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let draft = draft_in(&dirname(path.trim_end_matches('/')));
    let replaced = make(&draft).and_then(|()| files::rename(&draft, path));
    replaced.inspect_err(|_| drop(files::remove_all(&draft)))
}

/// A path that nobody can guess.
pub fn draft_in(folder: &str) -> String {
    child(folder, &format!(".brine-{:016x}", random::up_to(u64::MAX)))
}
