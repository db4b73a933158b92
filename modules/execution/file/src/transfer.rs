//! Copying and moving.

use brine_files::copy::{Times, copy_entry, move_entry, refuse_nesting};
use brine_files::path::{self, Path, basename, child};
use brine_files::walk::{is, probe};
use brine_sdk::files::{self, Attributes, FileKind};
use brine_sdk::{Map, Result, Value, ensure, function, map};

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
    copy_entry(&src, &dst, &source, Times::Fresh).map(|()| true)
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
    let mut place = dst.to_string();
    if is(FileKind::Directory, &dst)? {
        place = child(&dst, &basename(src.trim_end_matches('/')));
        ensure!(probe(&place, false)?.is_none(), "{place} exists already");
    }
    move_entry(&src, &place)?;
    let report: Map = map! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") };
    Ok(report.into())
}
