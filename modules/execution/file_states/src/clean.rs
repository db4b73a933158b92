//! `clean: True`: removing from a folder what no state has put there.

use std::collections::BTreeSet;

use brine_common::arguments::items;
use brine_files::path::{child, dirname, normpath};
use brine_files::walk::{self, is};
use brine_sdk::files::{self, FileKind};
use brine_sdk::state::Run;
use brine_sdk::{Result, Value, ensure};

use crate::absolute;
use crate::selection::{Selection, select};

pub struct Cleaner {
    root: String,
    test: bool,
    /// With the folders above them.
    kept: BTreeSet<String>,
    /// Folders in which everything stays.
    untouched: BTreeSet<String>,
}

impl Cleaner {
    /// Spares what the `file` states among `required` manage.
    pub fn new(root: &str, required: &Value, run: &Run) -> Result<Self> {
        let (root, test) = (normpath(root), run.test);
        ensure!(root != "/", "Refusing to clean \"/\"");
        let mut cleaner = Self { root, test, kept: BTreeSet::new(), untouched: BTreeSet::new() };
        for state in items(required) {
            let text = |key| state.get(key).and_then(Value::as_str);
            let (Some("file"), Some(name)) = (text("state"), text("name")) else {
                continue;
            };
            let path = normpath(&absolute(name)?);
            if text("fun") == Some("recurse") {
                let saltenv = text("saltenv").unwrap_or(&run.saltenv);
                Selection::of_state(state)
                    .list(&path, saltenv)?
                    .paths()
                    .for_each(|it| cleaner.keep(it));
            } else if is(FileKind::Directory, &path)? {
                cleaner.untouched.insert(path.clone());
            }
            cleaner.keep(&path);
        }
        Ok(cleaner)
    }

    pub fn keep(&mut self, path: &str) {
        let mut path = normpath(path);
        while self.kept.insert(path.clone()) {
            path = dirname(&path);
        }
    }

    /// Returns what it has removed, or in a test would remove: of a folder, only that itself.
    pub fn clean(mut self, exclude_pat: &Value) -> Result<Vec<String>> {
        if self.untouched.contains(&self.root) {
            return Ok(Vec::new());
        }
        let (prefix, mut strays) = (child(&self.root, ""), Vec::new());
        walk::walk(&self.root, &mut |found| {
            if !self.kept.contains(&found.path) {
                strays.extend(found.path.strip_prefix(&prefix).map(str::to_owned));
            }
            Ok(!self.untouched.contains(&found.path))
        })?;
        let unexcused = BTreeSet::from_iter(select(strays.clone(), &Value::Null, exclude_pat)?);
        for excused in strays.iter().filter(|name| !unexcused.contains(*name)) {
            self.keep(&child(&prefix, excused));
        }

        let paths = unexcused.iter().map(|name| child(&prefix, name));
        let doomed: BTreeSet<_> = paths.filter(|path| !self.kept.contains(path)).collect();
        let topmost = doomed.iter().filter(|path| !doomed.contains(&dirname(path)));
        let removed: Vec<_> = topmost.cloned().collect();
        if !self.test {
            removed.iter().try_for_each(|path| files::remove_all(path))?;
        }
        Ok(removed)
    }
}
