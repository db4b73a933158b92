//! Where a path really leads.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use nix::unistd::geteuid;

/// As in Linux.
pub const MAX_LINKS: usize = 40;

/// Whether a link at the end of a path stands for its target, or for itself.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

/// The absolute `path` without `..` and without the links that `may_follow`; `None` for a loop.
///
/// A step that is missing or unreadable counts as a folder, so nothing here tells what exists.
pub fn resolve(path: &Path, last: LastLink, may_follow: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let mut resolved = PathBuf::from("/");
    let mut pending: Vec<_> = steps_in_reverse(path).collect();
    let mut links_left = MAX_LINKS;
    while let Some(step) = pending.pop() {
        if step == ".." {
            resolved.pop();
            continue;
        }
        resolved.push(step);
        if (last == LastLink::Follow || !pending.is_empty())
            && let Ok(target) = fs::read_link(&resolved)
            && !is_bait(&resolved)
            && may_follow(&resolved)
        {
            links_left = links_left.checked_sub(1)?;
            resolved.pop();
            if target.is_absolute() {
                resolved = PathBuf::from("/");
            }
            pending.extend(steps_in_reverse(&target));
        }
    }
    Some(resolved)
}

fn steps_in_reverse(path: &Path) -> impl Iterator<Item = OsString> {
    let is_step = |step: &Component| matches!(step, Component::Normal(_) | Component::ParentDir);
    let steps = path.components().rev().filter(is_step);
    steps.map(|step| step.as_os_str().to_owned())
}

/// A stranger's link in a folder like /tmp. The kernel would refuse to follow it
/// (`fs.protected_symlinks`), but never sees the links that are followed here.
fn is_bait(link: &Path) -> bool {
    const STICKY_AND_PUBLIC: u32 = 0o1002;
    let folder = link.parent().unwrap_or(link).metadata();
    let (Ok(link), Ok(folder)) = (link.symlink_metadata(), folder) else {
        return true;
    };
    folder.mode() & STICKY_AND_PUBLIC == STICKY_AND_PUBLIC
        && ![folder.uid(), geteuid().as_raw()].contains(&link.uid())
}
