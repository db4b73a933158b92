//! Copying and moving.

use std::io::{self, BufReader};

use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::{Map, Result, Value, bail, ensure, function, map};

use crate::path::{self, Path, basename, child};
use crate::tree::replace_with_link;
use crate::walk::{is, probe};

const PIECE_BYTES: usize = 1 << 20;
/// The deepest tree that is copied.
const MAX_DEPTH: usize = 256;

/// Copy a file, or with recurse=True a folder, with its modes and owners. A folder is merged into
/// `dst`, unless remove_existing=True.
///
///     brine '*' file.copy /etc/nginx /root/nginx.old recurse=True
#[function]
pub fn copy(
    src: Path,
    dst: Path,
    #[default(false)] recurse: bool,
    #[default(false)] remove_existing: bool,
) -> Result<bool> {
    let source = files::metadata(&src)?;
    refuse_nesting(&src, &dst)?;
    if source.kind == FileKind::Directory {
        ensure!(recurse, "{src} is a folder; recurse=True copies it");
        if remove_existing && probe(&dst, false)?.is_some() {
            refuse_nesting(&dst, &src)?;
            files::remove_all(&dst)?;
        }
        files::create_dir_all(&path::dirname(dst.trim_end_matches('/')), &Attributes::default())?;
    }
    copy_entry(&src, &dst, &source, Times::Fresh, 0).map(|()| true)
}

/// Rename a file or a folder, within one file system.
#[function]
pub fn rename(src: Path, dst: Path) -> Result<bool> {
    files::rename(&src, &dst).map(|()| true)
}

/// Move a file or a folder, also to another file system. If `dst` is a folder, move it into that.
#[function]
pub fn r#move(
    src: Path,
    dst: Path,
    #[default(false)] disallow_copy_and_unlink: bool,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(src, dst).map(Value::from);
    }
    let source = files::link_metadata(&src)?;
    let mut place = dst.to_string();
    if is(FileKind::Directory, &dst)? {
        place = child(&dst, &basename(src.trim_end_matches('/')));
        ensure!(probe(&place, false)?.is_none(), "{place} exists already");
    }
    match files::rename(&src, &place) {
        // The contract has no kind of error for EXDEV.
        Err(error) if error.to_string().contains("ross-device link") => {
            refuse_nesting(&src, &place)?;
            copy_entry(&src, &place, &source, Times::Kept, 0)?;
            files::remove_all(&src)?;
        }
        outcome => outcome?,
    }
    let report: Map = map! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") };
    Ok(report.into())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Times {
    Fresh,
    Kept,
}

pub fn copy_entry(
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
            let mut writer = files::replace(dst, &Attributes::with_mode(source.mode & 0o777))?;
            io::copy(&mut BufReader::with_capacity(PIECE_BYTES, files::open(src)?), &mut writer)?;
            writer.commit()?;
        }
        FileKind::Directory => {
            files::create_dir_all(dst, &Attributes::with_mode(0o700))?;
            for entry in files::list(src)? {
                let (src, dst) = (child(src, &entry.name), child(dst, &entry.name));
                copy_entry(&src, &dst, &files::link_metadata(&src)?, times, depth + 1)?;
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

fn owners_of(file: &Metadata) -> Attributes {
    Attributes { mode: None, user: Some(file.uid.to_string()), group: Some(file.gid.to_string()) }
}

fn refuse_nesting(outer: &str, inner: &str) -> Result<()> {
    let [real_outer, real_inner] =
        [outer, inner].map(|path| path::real(path).map(|real| child(&real, "")));
    ensure!(!real_inner?.starts_with(&real_outer?), "{inner} is {outer}, or lies in it");
    Ok(())
}
