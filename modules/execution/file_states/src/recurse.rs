//! `file.recurse`.

use brine_files::permissions::{attributes, check_owners};
use brine_files::source::Request;
use brine_files::walk::{is, probe};
use brine_sdk::files::{self, FileKind};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, Value, ensure, function, map};

use crate::absolute;
use crate::clean::Cleaner;
use crate::directory::Folder;
use crate::managed::{Copier, hidden_diff, mode_or_keep};
use crate::placement::{Placement, inspect};
use crate::selection::Selection;
use crate::template::Template;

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
