//! A file system in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::fake::{Outcome, fail};
use crate::files::{Attributes, FileKind, Metadata};
use crate::host::types::ErrorKind;

const MAX_LINKS: usize = 40;

/// By paths in which no step but the last is a link.
pub struct Tree(BTreeMap<PathBuf, Shared>);

/// Hard links share their node.
pub type Shared = Rc<RefCell<Node>>;

pub struct Node {
    pub metadata: Metadata,
    /// For a link, its target.
    pub content: Vec<u8>,
}

impl Default for Tree {
    fn default() -> Self {
        Self([("/".into(), Node::directory())].into())
    }
}

impl Tree {
    /// Puts `node` at `path`, below whatever directories that takes.
    pub fn plant(&mut self, path: &str, node: Shared) {
        let path = self.resolve(path, false);
        let path = path.unwrap_or_else(|error| panic!("{}", error.message));
        for parent in path.ancestors().skip(1) {
            self.0.entry(parent.into()).or_insert_with(Node::directory);
        }
        self.0.insert(path, node);
    }

    /// `path` without links and `..`. It need not exist.
    pub fn resolve(&self, path: &str, follow_last: bool) -> Outcome<PathBuf> {
        if !path.starts_with('/') {
            return fail(ErrorKind::Invalid, format!("{path} is not absolute"));
        }
        let (mut done, mut left, mut links) = (PathBuf::new(), PathBuf::from(path), 0);
        while links <= MAX_LINKS {
            let mut steps = left.components();
            match steps.next() {
                None => return Ok(done),
                Some(Component::ParentDir) => drop(done.pop()),
                Some(Component::CurDir) => {}
                Some(step) => done.push(step),
            }
            left = steps.as_path().to_owned();
            let follows = follow_last || !left.as_os_str().is_empty();
            if let (true, Ok(target)) = (follows, self.target(&done)) {
                done.pop();
                (left, links) = (Path::new(&target).join(left), links + 1);
            }
        }
        fail(ErrorKind::Other, format!("{path}: too many links"))
    }

    pub fn get(&self, path: &Path) -> Outcome<Shared> {
        match self.0.get(path) {
            Some(node) => Ok(node.clone()),
            None => fail(ErrorKind::NotFound, format!("{} does not exist", path.display())),
        }
    }

    pub fn get_of_kind(&self, path: &Path, kind: FileKind) -> Outcome<Shared> {
        let node = self.get(path)?;
        let found = node.borrow().metadata.kind;
        match found == kind {
            true => Ok(node),
            false => fail(ErrorKind::Invalid, format!("{} is a {found:?}", path.display())),
        }
    }

    pub fn read(&self, path: &Path) -> Outcome<Vec<u8>> {
        let file = self.get_of_kind(path, FileKind::File)?;
        Ok(file.borrow().content.clone())
    }

    pub fn target(&self, path: &Path) -> Outcome<String> {
        let link = self.get_of_kind(path, FileKind::Link)?;
        Ok(String::from_utf8_lossy(&link.borrow().content).into_owned())
    }

    /// `path` and all below it, in order.
    pub fn walk<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Shared)> {
        let later = self.0.range(path.to_owned()..);
        later.take_while(move |(found, _)| found.starts_with(path))
    }

    pub fn check_parent(&self, path: &Path) -> Outcome<()> {
        let parent = path.parent().unwrap_or(path);
        self.get_of_kind(parent, FileKind::Directory).map(drop)
    }

    pub fn put(&mut self, path: &Path, node: Shared) -> Outcome<()> {
        self.check_parent(path)?;
        self.0.insert(path.to_owned(), node);
        Ok(())
    }

    pub fn create(&mut self, path: &Path, node: Shared) -> Outcome<()> {
        match self.0.contains_key(path) {
            true => fail(ErrorKind::AlreadyExists, format!("{} exists", path.display())),
            false => self.put(path, node),
        }
    }

    pub fn remove(&mut self, path: &Path, recursive: bool) -> Outcome<()> {
        self.get(path)?;
        if !recursive && self.walk(path).count() > 1 {
            return fail(ErrorKind::Other, format!("{} is not empty", path.display()));
        }
        self.0.retain(|found, _| !found.starts_with(path));
        Ok(())
    }

    pub fn rename(&mut self, source: &Path, destination: &Path) -> Outcome<()> {
        self.get(source)?;
        self.check_parent(destination)?;
        if destination == source {
            return Ok(());
        }
        if destination.starts_with(source) {
            return fail(ErrorKind::Invalid, "a directory cannot move into itself");
        }
        if self.0.contains_key(destination) {
            self.remove(destination, false)?;
        }
        let moved = |(path, node): (PathBuf, Shared)| match path.strip_prefix(source) {
            Ok(below) => (destination.iter().chain(below).collect(), node),
            Err(_) => (path, node),
        };
        self.0 = std::mem::take(&mut self.0).into_iter().map(moved).collect();
        Ok(())
    }
}

impl Node {
    pub fn file(content: Vec<u8>) -> Shared {
        Self::shared(FileKind::File, 0o644, content)
    }

    pub fn directory() -> Shared {
        Self::shared(FileKind::Directory, 0o755, Vec::new())
    }

    pub fn link(target: &str) -> Shared {
        Self::shared(FileKind::Link, 0o777, target.into())
    }

    /// Owners' names and ids are independent here: the fake has no user database.
    pub fn apply(&mut self, Attributes { mode, user, group }: &Attributes) {
        let set = |owner: &Option<String>, id: &mut u32, name: &mut Option<String>| {
            let Some(owner) = owner else { return };
            match owner.parse() {
                Ok(number) => (*id, *name) = (number, None),
                Err(_) => *name = Some(owner.clone()),
            }
        };
        let own = &mut self.metadata;
        own.mode = mode.unwrap_or(own.mode);
        set(user, &mut own.uid, &mut own.user);
        set(group, &mut own.gid, &mut own.group);
    }

    fn shared(kind: FileKind, mode: u32, content: Vec<u8>) -> Shared {
        let metadata = Metadata {
            kind,
            size: 0,
            mode,
            uid: 0,
            gid: 0,
            user: Some("root".to_owned()),
            group: Some("root".to_owned()),
            inode: 0,
            accessed: 0.0,
            modified: 0.0,
            changed: 0.0,
        };
        Rc::new(RefCell::new(Self { metadata, content }))
    }
}
