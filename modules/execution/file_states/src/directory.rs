//! `file.directory`.

use brine_common::arguments::texts;
use brine_files::copy::move_entry;
use brine_files::permissions::{attributes, check_owners, differences, enforce, with_mode};
use brine_files::walk::{self, is, probe};
use brine_sdk::files::{self, Attributes, FileKind};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, Value, bail, ensure, function, map};

use crate::clean::Cleaner;
use crate::{absolute, provide_parent};

const RECURSE_WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

/// Keep a folder, with its mode and owners. `recurse` lists which of user, group and mode go for
/// all below it. `clean` removes what no required `file` state manages.
#[function(state)]
pub fn directory(
    name: &str,
    run: Run,
    user: Option<&str>,
    group: Option<&str>,
    #[default(None)] recurse: &Value,
    max_depth: Option<usize>,
    dir_mode: Option<&str>,
    mode: Option<&str>,
    file_mode: Option<&str>,
    #[default(false)] makedirs: bool,
    #[default(false)] clean: bool,
    #[default(None)] require: &Value,
    #[default(None)] exclude_pat: &Value,
    #[default(false)] follow_symlinks: bool,
    #[default(false)] force: bool,
    backupname: Option<&str>,
    #[default(true)] allow_symlink: bool,
    #[default(false)] children_only: bool,
) -> Result<Outcome> {
    let path = absolute(name)?;
    ensure!(max_depth.is_none() || !clean, "Cannot specify both max_depth and clean");
    let own = attributes(user, group, dir_mode.or(mode))?;
    let file_mode = attributes(None, None, file_mode)?.mode.or(own.mode);
    let recursion = Recursion::new(recurse, &own, file_mode, max_depth)?;
    let mut folder = Folder::new(&path, &own, &run);
    folder.follow_links = follow_symlinks;

    let is_link = is(FileKind::Link, &path)?;
    let is_file = probe(&path, true)?.is_some_and(|found| found.kind != FileKind::Directory);
    let is_in_the_way = is_file || (is_link && (force || !allow_symlink));
    if is_in_the_way {
        folder.make_way(if is_file { "File" } else { "Symlink" }, force, backupname)?;
    }
    if is_in_the_way || !is(FileKind::Directory, &path)? {
        return folder.create(makedirs);
    }
    if !children_only {
        folder.conform(&path, &own)?;
    }
    if let Some(recursion) = &recursion {
        recursion.visit(&mut folder)?;
    }
    // Salt lists the folder itself last.
    if let Some(own) = folder.changes.shift_remove(&*path) {
        folder.changes.insert((&*path).into(), own);
    }
    if clean {
        folder.clean(Cleaner::new(&path, require, &run)?, exclude_pat)?;
    }
    let mut outcome = folder.outcome();
    if !run.test && !outcome.changes.is_empty() && recursion.is_some_and(|it| it.is_silent) {
        outcome.changes = map! { "recursion" => "Changes silenced" };
    }
    Ok(outcome)
}

/// A folder that is being brought to its state, and what that has changed so far.
pub struct Folder<'a> {
    path: &'a str,
    attributes: &'a Attributes,
    test: bool,
    follow_links: bool,
    has_checked_owners: bool,
    changes: Map,
}

impl<'a> Folder<'a> {
    pub fn new(path: &'a str, attributes: &'a Attributes, run: &Run) -> Self {
        let (test, changes) = (run.test, Map::new());
        Self { path, attributes, test, follow_links: false, has_checked_owners: false, changes }
    }

    /// With nothing but its own mode and owners to keep.
    pub fn provide(mut self) -> Result<Outcome> {
        match probe(self.path, true)?.map(|found| found.kind) {
            None => self.create(true),
            Some(FileKind::Directory) => {
                self.conform(self.path, self.attributes).map(|()| self.outcome())
            }
            Some(_) => bail!("Specified location {} exists and is a file", self.path),
        }
    }

    fn make_way(&mut self, kind: &str, force: bool, backupname: Option<&str>) -> Result<()> {
        let (path, verb) = (self.path, if self.test { "would be" } else { "was" });
        let Some(backup) = backupname.map(absolute).transpose()? else {
            ensure!(force, "Specified location {path} exists and is a {}", kind.to_lowercase());
            self.changes.extend(map! { "forced" => format!("{kind} {verb} forcibly replaced") });
            return if self.test { Ok(()) } else { files::remove(path) };
        };
        let is_taken = probe(&backup, false)?.is_some();
        ensure!(force || !is_taken, "File exists where the backup target {backup} should go");
        if self.test {
            self.changes
                .extend(map! { "backup" => format!("{path} would be renamed to {backup}") });
            return Ok(());
        }
        if is_taken {
            files::remove_all(&backup)?;
        }
        move_entry(path, &backup)
    }

    fn create(mut self, makedirs: bool) -> Result<Outcome> {
        let path = self.path;
        self.changes.extend(map! { path => map! { "directory" => "new" } });
        if self.test {
            return Ok(self.outcome());
        }
        check_owners(self.attributes)?;
        ensure!(
            provide_parent(path, makedirs, self.attributes)?,
            "No directory to create {path} in"
        );
        files::create_dir(path, self.attributes)?;
        Ok(Outcome::changed("", self.changes))
    }

    fn conform(&mut self, path: &str, wanted: &Attributes) -> Result<()> {
        let Some(found) = probe(path, self.follow_links)? else {
            return Ok(());
        };
        let changes = differences(wanted, &found);
        if changes.is_empty() {
            return Ok(());
        }
        self.changes.insert(path.into(), changes.clone().into());
        if self.test {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_checked_owners, true) {
            check_owners(self.attributes)?;
        }
        // Salt says it twice: under the path, and beside the paths.
        self.changes.extend(changes);
        enforce(path, wanted, &found)
    }

    fn clean(&mut self, cleaner: Cleaner, exclude_pat: &Value) -> Result<()> {
        let removed = cleaner.clean(exclude_pat)?;
        for path in &removed {
            self.changes.insert(path.into(), map! { "removed" => "Removed due to clean" }.into());
        }
        if !self.test && !removed.is_empty() {
            self.changes.insert("removed".into(), removed.into());
        }
        Ok(())
    }

    fn outcome(self) -> Outcome {
        let Self { path, changes, .. } = self;
        if changes.is_empty() {
            return Outcome::unchanged(format!("The directory {path} is in the correct state"));
        }
        if !self.test {
            let comment = match changes.contains_key("removed") {
                true => format!("Files cleaned from directory {path}"),
                false => format!("Directory {path} updated"),
            };
            return Outcome::changed(comment, changes);
        }
        let mut comment = "The following files will be changed:\n".to_owned();
        for (path, change) in &changes {
            for (key, value) in change.as_map().into_iter().flatten() {
                comment += &format!("{path}: {key} - {value}\n");
            }
        }
        Outcome::would_change(comment, changes)
    }
}

/// What is wanted of the files and of the folders below a folder.
struct Recursion {
    files: Option<Attributes>,
    folders: Option<Attributes>,
    max_depth: Option<usize>,
    is_silent: bool,
}

impl Recursion {
    fn new(
        recurse: &Value,
        own: &Attributes,
        file_mode: Option<u32>,
        max_depth: Option<usize>,
    ) -> Result<Option<Self>> {
        if !recurse.is_truthy() {
            return Ok(None);
        }
        let words = texts(recurse);
        let are_known = words.iter().all(|word| RECURSE_WORDS.contains(&word.as_str()));
        ensure!(are_known, "\"recurse\" must be a list of some of: {}", RECURSE_WORDS.join(", "));
        let has = |wanted: &str| words.iter().any(|word| word == wanted);
        ensure!(
            !has("ignore_files") || !has("ignore_dirs"),
            "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time."
        );
        for (word, owner) in [("user", &own.user), ("group", &own.group)] {
            ensure!(
                !has(word) || owner.is_some(),
                "{word} not specified, but configured as a target for recursive ownership management"
            );
        }
        let folders = Attributes {
            user: own.user.clone().filter(|_| has("user")),
            group: own.group.clone().filter(|_| has("group")),
            mode: own.mode.filter(|_| has("mode")),
        };
        let files = with_mode(&folders, file_mode.filter(|_| has("mode")));
        Ok(Some(Self {
            files: (!has("ignore_files")).then_some(files),
            folders: (!has("ignore_dirs")).then_some(folders),
            max_depth,
            is_silent: has("silent"),
        }))
    }

    fn visit(&self, folder: &mut Folder) -> Result<()> {
        walk::walk(folder.path, &mut |found| {
            let is_folder = match found.kind {
                FileKind::Link => is(FileKind::Directory, &found.path)?,
                kind => kind == FileKind::Directory,
            };
            let wanted = if is_folder { &self.folders } else { &self.files };
            // As in Salt, the depth is that of the folder in which an entry lies.
            let is_last = self.max_depth.is_some_and(|most| found.depth > most);
            if let Some(wanted) = wanted.as_ref().filter(|_| !(is_last && is_folder)) {
                folder.conform(&found.path, wanted)?;
            }
            Ok(!is_last)
        })
    }
}
