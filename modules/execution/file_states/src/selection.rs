//! Which of the master's files `file.recurse` copies, and so which a cleaning spares.

use std::collections::{BTreeMap, BTreeSet};

use brine_common::arguments::texts;
use brine_files::path::{child, dirname, leads_down};
use brine_sdk::calls::Call;
use brine_sdk::fileserver::{self, Source};
use brine_sdk::{Result, Value, ensure};

/// The arguments that say which files to copy.
pub struct Selection<'a> {
    pub source: &'a Value,
    pub include_pat: &'a Value,
    pub exclude_pat: &'a Value,
    pub maxdepth: Option<usize>,
    pub include_empty: bool,
    pub merge: bool,
}

/// By their paths on the minion.
#[derive(Default)]
pub struct Tree {
    /// Each with its URL.
    pub files: BTreeMap<String, Value>,
    pub folders: BTreeSet<String>,
}

impl<'a> Selection<'a> {
    pub fn of_state(state: &'a Value) -> Self {
        let argument = |name| state.get(name).unwrap_or(&Value::Null);
        Self {
            source: argument("source"),
            include_pat: argument("include_pat"),
            exclude_pat: argument("exclude_pat"),
            maxdepth: argument("maxdepth").as_i64().and_then(|depth| depth.try_into().ok()),
            include_empty: argument("include_empty").is_truthy(),
            merge: argument("merge").is_truthy(),
        }
    }

    pub fn list(&self, root: &str, saltenv: &str) -> Result<Tree> {
        let (mut tree, mut is_found) = (Tree::default(), false);
        for url in texts(self.source) {
            let Source { environment, path } = Source::parse(&url, saltenv)?;
            let folder = path.trim_end_matches('/');
            let (listing, prefix) = (fileserver::list(environment, folder)?, child(folder, ""));
            let is_folder = listing.directories.iter().any(|found| found == folder)
                || listing.files.iter().any(|file| file.starts_with(&prefix));
            for name in self.below(&prefix, &listing.files)? {
                let (path, url) =
                    (child(root, &name), format!("salt://{prefix}{name}?saltenv={environment}"));
                tree.folders.insert(dirname(&path));
                tree.files.entry(path).or_insert(url.into());
            }
            if self.include_empty {
                let names = self.below(&prefix, &listing.directories)?;
                tree.folders.extend(names.iter().map(|name| child(root, name)));
            }
            is_found |= is_folder;
            if is_found && !self.merge {
                break;
            }
        }
        ensure!(is_found, "none of the specified sources were found");
        Ok(tree)
    }

    /// The wanted ones among the master's `paths`, relative to `prefix`. None leads out of it.
    fn below(&self, prefix: &str, paths: &[String]) -> Result<Vec<String>> {
        let is_wanted = |name: &&str| {
            leads_down(name) && self.maxdepth.is_none_or(|most| name.matches('/').count() <= most)
        };
        let names = paths.iter().filter_map(|path| path.strip_prefix(prefix)).filter(is_wanted);
        select(names.map(str::to_owned).collect(), self.include_pat, self.exclude_pat)
    }
}

impl Tree {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(&self.folders)
    }
}

/// The names that pass the patterns. A regex engine is large, so the `file` module has the only one.
pub fn select(names: Vec<String>, include_pat: &Value, exclude_pat: &Value) -> Result<Vec<String>> {
    match !names.is_empty() && (include_pat.is_truthy() || exclude_pat.is_truthy()) {
        true => Call::new("file.select")
            .arg(names)
            .arg(include_pat.clone())
            .arg(exclude_pat.clone())
            .run(),
        false => Ok(names),
    }
}
