//! The files to write, worked out before any is touched.

use brine_files::listing::Listing;
use brine_files::path::{child, dirname};
use brine_files::walk;
use brine_sdk::files::{self, Attributes};
use brine_sdk::{Map, Result, Value, ensure, map};

#[derive(Default)]
pub struct Plan {
    /// A file with no content is removed.
    writes: Vec<(String, Vec<u8>)>,
    /// How a repository that exists already changes.
    changes: Map,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn write(&mut self, path: &str, content: Vec<u8>) {
        self.writes.push((path.to_owned(), content));
    }

    /// Does nothing unless its lines were edited.
    pub fn save(&mut self, listing: &Listing) {
        if listing.is_edited() {
            let is_blank = listing.lines.iter().all(|line| line.trim().is_empty());
            self.write(&listing.path, if is_blank { Vec::new() } else { listing.content() });
        }
    }

    pub fn note(&mut self, key: &str, old: impl Into<Value>, new: impl Into<Value>) {
        self.changes.extend(map! { key => map! { "old" => old.into(), "new" => new.into() } });
    }

    pub fn changes(&self, name: &str) -> Map {
        if self.changes.is_empty() {
            map! { "repo" => name }
        } else {
            self.changes.clone()
        }
    }

    pub fn carry_out(&self) -> Result<()> {
        // A key is planned last, and must be there before its repository is.
        for (path, content) in self.writes.iter().rev() {
            if content.is_empty() {
                files::remove(path)?;
                continue;
            }
            files::create_dir_all(&dirname(path), &Attributes::with_mode(0o755))?;
            // apt reads keys as a user of its own.
            let mode = (!files::exists(path)?).then_some(0o644);
            files::write_with(path, content, &Attributes { mode, ..Attributes::default() })?;
        }
        Ok(())
    }
}

/// The file `first`, which need not exist, and then the others that match `pattern` in `folder`.
pub fn open_all(first: &str, folder: &str, pattern: &str) -> Result<Vec<Listing>> {
    ensure!(first.starts_with('/'), "file must be an absolute path");
    let others = walk::expand(&child(folder, pattern))?;
    let others = others.iter().map(String::as_str).filter(|path| *path != first);
    [first].into_iter().chain(others).map(Listing::open).collect()
}
