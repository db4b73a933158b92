//! Files in the test's tree.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use brine_manifest::Access;
use sha2::{Digest, Sha256};

use super::Outcome;
pub use super::generated::files::files::{Attributes, Entry, FileKind, Metadata, Usage};
use crate::testing::State;
use crate::testing::tree::{Node, Tree};

const FOLLOW: bool = true;
const NO_FOLLOW: bool = false;

#[derive(Debug)]
pub struct Reader {
    content: Vec<u8>,
    offset: Cell<usize>,
}

#[derive(Debug)]
pub struct Writer {
    path: PathBuf,
    /// `None` appends.
    replacement: Option<(Attributes, RefCell<Vec<u8>>)>,
}

impl Reader {
    pub fn of(content: Vec<u8>) -> Self {
        let offset = Cell::new(0);
        Self { content, offset }
    }

    pub fn read(&self, limit: u32) -> Outcome<Vec<u8>> {
        let left = self.content.get(self.offset.get()..).unwrap_or_default();
        let taken = &left[..left.len().min(limit as usize)];
        self.offset.update(|offset| offset + taken.len());
        Ok(taken.to_vec())
    }

    pub fn seek(&self, offset: u64) -> Outcome<()> {
        self.offset.set(offset.try_into().unwrap_or(usize::MAX));
        Ok(())
    }
}

impl Writer {
    pub fn write(&self, bytes: &[u8]) -> Outcome<()> {
        if let Some((_, content)) = &self.replacement {
            content.borrow_mut().extend(bytes);
            return Ok(());
        }
        let file = State::with(|state| state.tree.get(&self.path))?;
        file.borrow_mut().content.extend(bytes);
        Ok(())
    }

    pub fn commit(&self) -> Outcome<()> {
        let Some((attributes, content)) = &self.replacement else {
            return Ok(());
        };
        State::with(|state| {
            let new = Node::file(content.take());
            if state.tree.get(&self.path).is_ok() {
                let old = state.tree.get_of_kind(&self.path, FileKind::File)?;
                new.borrow_mut().metadata = old.borrow().metadata.clone();
            }
            new.borrow_mut().apply(attributes);
            state.tree.put(&self.path, new)
        })
    }
}

pub fn open(path: &str) -> Outcome<Reader> {
    reading(path, FOLLOW, Tree::read).map(Reader::of)
}

pub fn replace(path: &str, attributes: &Attributes) -> Outcome<Writer> {
    writing(path, FOLLOW, |tree, path| {
        tree.check_parent(path)?;
        Ok(Writer {
            path: path.to_owned(),
            replacement: Some((attributes.clone(), RefCell::default())),
        })
    })
}

pub fn append(path: &str) -> Outcome<Writer> {
    writing(path, FOLLOW, |tree, path| {
        match tree.get(path) {
            Ok(_) => drop(tree.get_of_kind(path, FileKind::File)?),
            Err(_) => tree.create(path, Node::file(Vec::new()))?,
        }
        Ok(Writer { path: path.to_owned(), replacement: None })
    })
}

pub fn stat(path: &str, follow_link: bool) -> Outcome<Metadata> {
    let shared = reading(path, follow_link, Tree::get)?;
    let node = shared.borrow();
    Ok(Metadata {
        size: node.content.len() as u64,
        inode: shared.as_ptr().addr() as u64,
        ..node.metadata.clone()
    })
}

pub fn list_directory(path: &str) -> Outcome<Vec<Entry>> {
    reading(path, FOLLOW, |tree, path| {
        tree.get_of_kind(path, FileKind::Directory)?;
        let children = tree.walk(path).filter(|(at, _)| at.parent() == Some(path));
        let entries = children.map(|(at, node)| Entry {
            name: at.file_name().unwrap_or_default().display().to_string(),
            kind: node.borrow().metadata.kind,
        });
        Ok(entries.collect())
    })
}

pub fn create_directory(path: &str, attributes: &Attributes) -> Outcome<()> {
    let directory = Node::directory();
    directory.borrow_mut().apply(attributes);
    writing(path, NO_FOLLOW, |tree, path| tree.create(path, directory))
}

pub fn remove(path: &str, recursive: bool) -> Outcome<()> {
    writing(path, NO_FOLLOW, |tree, path| tree.remove(path, recursive))
}

pub fn rename(source: &str, destination: &str) -> Outcome<()> {
    let source = writing(source, NO_FOLLOW, |_, path| Ok(path.to_owned()))?;
    naming(destination, |tree, path| tree.rename(&source, path))
}

pub fn symlink(target: &str, path: &str) -> Outcome<()> {
    naming(path, |tree, path| tree.create(path, Node::link(target)))
}

pub fn hard_link(existing: &str, path: &str) -> Outcome<()> {
    // A second name is a second way to write.
    let node = writing(existing, NO_FOLLOW, |tree, path| tree.get(path))?;
    naming(path, |tree, path| tree.create(path, node))
}

pub fn read_link(path: &str) -> Outcome<String> {
    reading(path, NO_FOLLOW, Tree::target)
}

pub fn set_attributes(path: &str, attributes: &Attributes, follow_link: bool) -> Outcome<()> {
    let node = writing(path, follow_link, |tree, path| tree.get(path))?;
    node.borrow_mut().apply(attributes);
    Ok(())
}

pub fn set_times(path: &str, accessed: f64, modified: f64) -> Outcome<()> {
    let node = writing(path, FOLLOW, |tree, path| tree.get(path))?;
    let metadata = &mut node.borrow_mut().metadata;
    (metadata.accessed, metadata.modified) = (accessed, modified);
    Ok(())
}

/// Every fake disk holds 4 GiB and is half full.
pub fn disk_usage(path: &str) -> Outcome<Usage> {
    reading(path, FOLLOW, Tree::get).map(|_| Usage {
        block_size: 4096,
        blocks: 1 << 20,
        blocks_free: 1 << 19,
        blocks_available: 1 << 19,
        inodes: 1 << 20,
        inodes_free: 1 << 19,
    })
}

pub fn sha256(path: &str) -> Outcome<Vec<u8>> {
    Ok(Sha256::digest(reading(path, FOLLOW, Tree::read)?).to_vec())
}

fn reading<T>(
    path: &str,
    follow: bool,
    read: impl FnOnce(&Tree, &Path) -> Outcome<T>,
) -> Outcome<T> {
    let path = State::with(|state| state.tree.resolve(path, follow))?;
    State::guarded(Access::Read(&path), |state| read(&state.tree, &path))
}

fn writing<T>(
    path: &str,
    follow: bool,
    write: impl FnOnce(&mut Tree, &Path) -> Outcome<T>,
) -> Outcome<T> {
    let path = State::with(|state| state.tree.resolve(path, follow))?;
    State::guarded(Access::Write(&path), |state| write(&mut state.tree, &path))
}

/// A link could redirect a rule for its own name, so making one takes a rule for its folder.
fn naming(path: &str, write: impl FnOnce(&mut Tree, &Path) -> Outcome<()>) -> Outcome<()> {
    let path = State::with(|state| state.tree.resolve(path, NO_FOLLOW))?;
    let folder = Access::Write(path.parent().unwrap_or(&path));
    State::guarded(folder, |state| write(&mut state.tree, &path))
}
