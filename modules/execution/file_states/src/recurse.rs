//! `file.recurse`.

use std::collections::{BTreeMap, BTreeSet};

use brine_files::path::{child, dirname};
use brine_files::permissions::{attributes, check_owners};
use brine_files::source::Request;
use brine_files::texts;
use brine_files::walk::{is, probe};
use brine_sdk::files::{self, FileKind};
use brine_sdk::fileserver::{self, Source};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, Value, ensure, function, map};

use crate::absolute;
use crate::clean::{Cleaner, select};
use crate::content::Template;
use crate::directory::Folder;
use crate::managed::{Copier, hidden_diff, mode_or_keep};
use crate::placement::{Placement, inspect};

/// Keep a copy of a folder on the master. Of a list of sources the first that exists counts, or
/// with `merge` all do. A pattern is a glob, or a regex after `E@`.
#[function(state)]
pub fn recurse(
    name: &str,
    run: Run,
    source: &Value,
    #[default(true)] _keep_source: bool,
    #[default(false)] clean: bool,
    #[default(None)] require: &Value,
    user: Option<&str>,
    group: Option<&str>,
    dir_mode: Option<&str>,
    file_mode: Option<&str>,
    template: Option<&str>,
    #[sensitive] context: Option<Map>,
    #[default(true)] replace: bool,
    #[sensitive] defaults: Option<Map>,
    #[default(false)] include_empty: bool,
    #[default(None)] backup: &Value,
    #[default(None)] include_pat: &Value,
    #[default(None)] exclude_pat: &Value,
    maxdepth: Option<usize>,
    #[default(false)] merge: bool,
    show_changes: Option<bool>,
    _makedirs: Option<bool>,
    #[default(false)] keep_symlinks: bool,
    _force_symlinks: Option<bool>,
    _sym_mode: Option<&str>,
) -> Result<Outcome> {
    ensure!(!keep_symlinks, "Salt has keep_symlinks: True, but Brine copies what a link leads to");
    let root = absolute(name)?;
    let folders = attributes(user, group, dir_mode)?;
    let (file_mode, keeps_mode) = mode_or_keep(file_mode);
    let placement = Placement {
        test: run.test,
        attributes: attributes(user, group, file_mode)?,
        makedirs: true,
        dir_mode: folders.mode,
        hidden_diff: hidden_diff(show_changes, false),
        backup: backup.is_truthy(),
        ..Placement::default()
    };
    let template = Template::new(template, defaults, context, &run)?;
    let copier = Copier { placement, template, keeps_mode };
    let selection = Selection { source, include_pat, exclude_pat, maxdepth, include_empty, merge };
    let tree = selection.list(&root, &run.saltenv).context("Recurse failed")?;

    if !is(FileKind::Directory, &root)? {
        ensure!(probe(&root, true)?.is_none(), "The path {root} exists and is not a directory");
        if !run.test {
            check_owners(&folders)?;
            files::create_dir_all(&root, &folders)?;
        }
    }
    let mut report = Report::default();
    for path in &tree.folders {
        if !clean || report.make_way(path, FileKind::Directory, &run)? {
            report.add(path, Folder::new(path, &folders, &run).provide());
        }
    }
    for (path, url) in &tree.files {
        let copy = || match inspect(path, true)? {
            Some(found) if !replace => copier.placement.adjust(path, &found),
            found => {
                let source = Request::unverified(url, &run.saltenv).find(path)?;
                copier.copy(&source, path, found.as_ref())
            }
        };
        if !(clean && replace) || report.make_way(path, FileKind::File, &run)? {
            report.add(path, copy());
        }
    }
    if clean {
        let mut cleaner = Cleaner::new(&root, require, &run)?;
        tree.paths().for_each(|path| cleaner.keep(path));
        match cleaner.clean(exclude_pat)? {
            removed if removed.is_empty() => {}
            removed if run.test => {
                report.add("removed", Ok(Outcome::would_change(removed.join("\n"), Map::new())));
            }
            removed => report.changes.extend(map! { "removed" => removed }),
        }
    }
    Ok(report.outcome(&root))
}

/// The arguments that say which files to copy.
pub struct Selection<'a> {
    source: &'a Value,
    include_pat: &'a Value,
    exclude_pat: &'a Value,
    maxdepth: Option<usize>,
    include_empty: bool,
    merge: bool,
}

/// By their paths on the minion.
#[derive(Default)]
pub struct Tree {
    /// Each with its URL.
    files: BTreeMap<String, Value>,
    folders: BTreeSet<String>,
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
            name.split('/').all(|step| !matches!(step, "" | "." | ".."))
                && self.maxdepth.is_none_or(|most| name.matches('/').count() <= most)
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

/// The outcomes for all paths, as one.
#[derive(Default)]
struct Report {
    has_failed: bool,
    comments: Vec<String>,
    changes: Map,
}

impl Report {
    fn add(&mut self, path: &str, outcome: Result<Outcome>) {
        let outcome = outcome.unwrap_or_else(|error| Outcome::failed(error.to_string()));
        self.has_failed |= outcome.result == Some(false);
        if outcome.result != Some(true) {
            self.comments.push(format!("#### {path} ####\n{}", outcome.comment));
        }
        if !outcome.changes.is_empty() {
            self.changes.insert(path.into(), outcome.changes.into());
        }
    }

    /// Removes a file where a folder belongs, or the reverse. False if a test leaves it in the way.
    fn make_way(&mut self, path: &str, wanted: FileKind, run: &Run) -> Result<bool> {
        let wants_folder = wanted == FileKind::Directory;
        if probe(path, true)?
            .is_none_or(|found| (found.kind == FileKind::Directory) == wants_folder)
        {
            return Ok(true);
        }
        if !run.test {
            return files::remove_all(path).map(|()| true);
        }
        let comment = match wants_folder {
            true => format!("Replacing {path} with a directory"),
            false => format!("Replacing directory {path} with a file"),
        };
        self.add(path, Ok(Outcome::would_change(comment, Map::new())));
        Ok(false)
    }

    fn outcome(self, root: &str) -> Outcome {
        let Self { has_failed, comments, changes } = self;
        let comment = comments.join("\n\n").trim().to_owned();
        match (comments.is_empty(), changes.is_empty()) {
            _ if has_failed => Outcome { changes, ..Outcome::failed(comment) },
            (false, _) => Outcome::would_change(comment, changes),
            (true, false) => Outcome::changed(format!("Recursively updated {root}"), changes),
            (true, true) => {
                Outcome::unchanged(format!("The directory {root} is in the correct state"))
            }
        }
    }
}
