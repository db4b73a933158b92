//! The `read:` and `write:` rules of one call, as the places that they really name.
//!
//! Links in a rule's own path are followed, so that `read:/var/run` works. Two things keep a module
//! from redirecting a rule: it can make or remove a link only in a folder that it may write, and a
//! rule never follows a link in such a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_manifest::{Access, Capability};
use cap_std::fs::Dir;

use super::place::{Place, open_folder};
use super::resolve::{LastLink, MAX_LINKS, resolve};
use crate::HostError;
use crate::capabilities::Result;
use crate::policy::{List, Policy};

const MAX_PATH_BYTES: usize = 4096;
/// In /proc, these hold the secrets of every process, the host included.
const PROCESS_SECRETS: [&str; 3] = ["environ", "kcore", "mem"];

pub struct Grants(Vec<(List, Vec<Root>)>);

/// A file, or a folder and all below it.
struct Root {
    as_written: PathBuf,
    path: PathBuf,
    writable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Read,
    Write,
    /// To change a link, or to put there something that may be one.
    WriteFolderAbove,
}

/// A folder that all three lists cover.
pub struct Folder<'a> {
    pub name: &'a Path,
    pub handle: Dir,
    pub writable: bool,
}

impl Grants {
    pub fn new(policy: &Policy) -> Self {
        let trusting = Self::following(policy, |_| true);
        Self::following(policy, |link| !trusting.allows(folder_above(link), true))
    }

    /// The only way from a module's path to a [`Place`].
    pub fn permit(&self, policy: &Policy, text: &str, need: Need, last: LastLink) -> Result<Place> {
        let path = absolute(text)?;
        let write = need != Need::Read;
        let looping = || HostError::invalid(format!("{text}: more than {MAX_LINKS} links"));
        // What the module could work out for itself; a message must tell it no more.
        let apparent = || resolve(path, last, |link| self.allows(link, false)).ok_or_else(looping);
        let real = resolve(path, last, |_| true).map_or_else(apparent, Ok)?;

        let changes_link = write && self.allows(&real, false) && real.is_symlink();
        let need = if changes_link { Need::WriteFolderAbove } else { need };
        let mut lacking = self.lacking(subject(&real, need), write);
        let mut wanted = None;
        if is_process_secret(&real) && !self.allows(Path::new("/"), write) {
            lacking = self.lacking(Path::new("/"), write);
            wanted = Some(PathBuf::from("/"));
        }
        if lacking.is_empty() {
            return Place::open(text, &real).map_err(|error| HostError::io(text, error));
        }
        let wanted = wanted.map_or_else(apparent, Ok)?;
        let access = match write {
            true => Access::Write(subject(&wanted, need)),
            false => Access::Read(&wanted),
        };
        Err(policy.refusal(access, &lacking))
    }

    /// Each folder under its real name, and under the name that a rule gave it.
    pub fn folders(&self) -> impl Iterator<Item = Folder<'_>> {
        let mut by_name = BTreeMap::new();
        for root in self.0.iter().flat_map(|(_, roots)| roots) {
            by_name.insert(&root.path, &root.path);
            by_name.insert(&root.as_written, &root.path);
        }
        by_name.into_iter().filter_map(|(name, path)| {
            // A whole folder cannot be handed over without the process secrets in it.
            (self.allows(path, false) && !path.starts_with("/proc")).then_some(())?;
            Some(Folder {
                name,
                handle: open_folder(path).ok()?,
                writable: self.allows(path, true),
            })
        })
    }

    fn following(policy: &Policy, may_follow: impl Fn(&Path) -> bool) -> Self {
        let lists = policy.lists().map(|(list, rules)| {
            let mut roots = Vec::new();
            for rule in rules {
                let writable = rule.capability() == Capability::Write;
                if writable || rule.capability() == Capability::Read {
                    let as_written = Path::new(rule.pattern());
                    // A rule that names a link covers what it leads to, and reading the link.
                    let paths = [LastLink::Keep, LastLink::Follow]
                        .map(|last| resolve(as_written, last, &may_follow));
                    roots.extend(paths.into_iter().flatten().map(|path| Root {
                        as_written: as_written.to_owned(),
                        writable: writable && !path.is_symlink(),
                        path,
                    }));
                }
            }
            (list, roots)
        });
        Self(lists.collect())
    }

    fn allows(&self, path: &Path, write: bool) -> bool {
        self.lacking(path, write).is_empty()
    }

    fn lacking(&self, path: &Path, write: bool) -> Vec<List> {
        let covers = |root: &Root| path.starts_with(&root.path) && (root.writable || !write);
        let lacking = self.0.iter().filter(|(_, roots)| !roots.iter().any(covers));
        lacking.map(|(list, _)| *list).collect()
    }
}

fn absolute(text: &str) -> Result<&Path> {
    if text.len() > MAX_PATH_BYTES {
        let problem = format!("a path has at most {MAX_PATH_BYTES} bytes");
        return Err(HostError::invalid(problem));
    }
    match text.starts_with('/') && !text.contains('\0') {
        true => Ok(Path::new(text)),
        false => Err(HostError::invalid(format!("{text:?} is no absolute path"))),
    }
}

fn subject(path: &Path, need: Need) -> &Path {
    match need {
        Need::WriteFolderAbove => folder_above(path),
        Need::Read | Need::Write => path,
    }
}

fn folder_above(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn is_process_secret(path: &Path) -> bool {
    path.starts_with("/proc") && PROCESS_SECRETS.iter().any(|name| path.ends_with(name))
}
