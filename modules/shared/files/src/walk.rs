//! Looking for what may not be there: one path, a tree, or a glob.

use brine_sdk::files::{self, FileKind, Metadata};
use brine_sdk::value::glob;
use brine_sdk::{ErrorKind, Result};

use crate::path::child;

pub struct Found {
    pub path: String,
    /// Of a link, `Link`.
    pub kind: FileKind,
    /// 1 for what is directly in the root.
    pub depth: usize,
}

/// Visits all below `root`, a folder before its entries, and follows no link below it.
/// `visit` says whether to enter a folder. One that cannot be listed is passed over.
pub fn walk(root: &str, visit: &mut dyn FnMut(&Found) -> Result<bool>) -> Result<()> {
    let mut folders = vec![(root.to_owned(), 1)];
    while let Some((folder, depth)) = folders.pop() {
        for entry in if_readable(files::list(&folder))?.unwrap_or_default() {
            let found = Found { path: child(&folder, &entry.name), kind: entry.kind, depth };
            if visit(&found)? && found.kind == FileKind::Directory {
                folders.push((found.path, depth + 1));
            }
        }
    }
    Ok(())
}

/// The paths that [`walk`] visits.
pub fn all_below(root: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    walk(root, &mut |found| {
        paths.push(found.path.clone());
        Ok(true)
    })?;
    Ok(paths)
}

/// The existing paths that match an absolute glob.
pub fn expand(pattern: &str) -> Result<Vec<String>> {
    let Some(relative) = pattern.strip_prefix('/') else {
        return Ok(Vec::new());
    };
    Ok(expand_in("/", relative)?.iter().map(|path| child("/", path)).collect())
}

/// As [`expand`], with the glob and the paths relative to `base`. As in a shell, a wildcard matches
/// no leading dot.
pub fn expand_in(base: &str, pattern: &str) -> Result<Vec<String>> {
    let mut paths = vec![String::new()];
    for step in pattern.split('/') {
        let mut next = Vec::new();
        for folder in &paths {
            if !is_glob(step) {
                let path = child(folder, step);
                next.extend(probe(&child(base, &path), false)?.map(|_| path));
                continue;
            }
            for entry in if_readable(files::list(&child(base, folder)))?.unwrap_or_default() {
                let is_hidden = entry.name.starts_with('.') && !step.starts_with('.');
                if !is_hidden && glob::matches(step, &entry.name) {
                    next.push(child(folder, &entry.name));
                }
            }
        }
        paths = next;
    }
    Ok(paths)
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// What is at `path`, if anything can be seen there.
pub fn probe(path: &str, follow_link: bool) -> Result<Option<Metadata>> {
    match path {
        "" => Ok(None),
        path => if_readable(metadata(path, follow_link)),
    }
}

pub fn is(kind: FileKind, path: &str) -> Result<bool> {
    Ok(probe(path, kind != FileKind::Link)?.is_some_and(|found| found.kind == kind))
}

pub fn metadata(path: &str, follow_link: bool) -> Result<Metadata> {
    match follow_link {
        true => files::metadata(path),
        false => files::link_metadata(path),
    }
}

/// A refusal or a limit says nothing about the file, so it stays an error.
pub fn if_readable<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::TooLarge) => Err(error),
        outcome => Ok(outcome.ok()),
    }
}
