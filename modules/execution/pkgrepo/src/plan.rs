//! The files to write, worked out before any is touched.

use brine_files::document::Document;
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

/// A file of repositories, which need not exist.
pub struct Listing {
    pub path: String,
    pub lines: Vec<String>,
    document: Document,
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
        if listing.lines != listing.document.lines() {
            let text = String::from_iter(listing.lines.iter().flat_map(|line| [line, "\n"]));
            let content =
                if text.trim().is_empty() { Vec::new() } else { listing.document.encode(&text) };
            self.write(&listing.path, content);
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

impl Listing {
    /// The file `first`, and then the others that match `pattern` in `folder`.
    pub fn all(first: &str, folder: &str, pattern: &str) -> Result<Vec<Self>> {
        ensure!(first.starts_with('/'), "file must be an absolute path");
        let others =
            walk::expand(&child(folder, pattern))?.into_iter().filter(|path| path != first);
        [first.to_owned()].into_iter().chain(others).map(Self::open).collect()
    }

    pub fn open(path: String) -> Result<Self> {
        let document = Document::open_or_blank(&path)?;
        Ok(Self { path, lines: document.lines(), document })
    }
}
