//! `file.symlink`.

use brine_files::copy::{move_entry, replace_with_link};
use brine_files::path::{child, dirname, lies_in, normpath};
use brine_files::permissions::{
    attributes, check_owners, differences, names_of, with_default_owners, with_mode,
};
use brine_files::walk::probe;
use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, ensure, function, map};

use crate::{absolute, provide_parent};

/// Keep a symbolic link to `target`. A file or folder in its place goes to `backupname`, or with
/// `force` is removed. `mode` is for the folders that `makedirs` creates.
#[function(state)]
pub fn symlink(
    name: &str,
    run: Run,
    target: &str,
    #[default(false)] force: bool,
    backupname: Option<&str>,
    #[default(false)] makedirs: bool,
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
    #[default(false)] atomic: bool,
    #[default(false)] inherit_user_and_group: bool,
    _follow_symlinks: Option<bool>,
) -> Result<Outcome> {
    let path = absolute(name)?;
    let found = probe(&path, false)?;
    let link = found.as_ref().filter(|found| found.kind == FileKind::Link);
    let mut wanted = attributes(user, group, mode)?;
    if let Some((user, group)) = link.filter(|_| inherit_user_and_group).map(names_of) {
        wanted.user.get_or_insert(user);
        wanted.group.get_or_insert(group);
    }
    let wanted = with_default_owners(wanted)?;
    if let Some(link) = link
        && normpath(&files::read_link(&path)?) == normpath(target)
    {
        return keep_owners(&path, link, &wanted, &run);
    }

    let obstacle = found.as_ref().filter(|_| link.is_none()).map(|found| found.kind);
    let is_folder = obstacle == Some(FileKind::Directory);
    let may_replace = obstacle.is_none() || force || backupname.is_some() || (atomic && !is_folder);
    if run.test {
        ensure!(
            may_replace,
            "File or directory exists where the symlink {path} should be. Did you mean to use force?"
        );
        let mut outcome = forecast(&path, target, found.as_ref());
        if makedirs && probe(&dirname(&path), true)?.is_none() {
            outcome.comment += &format!("\n{} will be created", dirname(&path));
        }
        return Ok(outcome);
    }
    let kind = if is_folder { "Directory" } else { "File" };
    ensure!(may_replace, "{kind} exists where the symlink {path} should be");
    check_owners(&wanted)?;
    let has_parent = provide_parent(&path, makedirs, &wanted)?;
    ensure!(has_parent, "Directory {} for symlink is not present", dirname(&path));
    match backupname.filter(|_| obstacle.is_some()) {
        Some(backup) => move_aside(&path, backup, force)?,
        None if is_folder => files::remove_all(&path)?,
        None => {}
    }
    replace_with_link(target, &path)?;
    files::set_link_attributes(&path, &with_mode(&wanted, None))?;
    Ok(Outcome::changed(
        format!("Created new symlink {path} -> {target}"),
        map! { "new" => &*path },
    ))
}

fn keep_owners(path: &str, link: &Metadata, wanted: &Attributes, run: &Run) -> Result<Outcome> {
    let (user, group) = names_of(link);
    let old = format!("{user}:{group}");
    let new = format!(
        "{}:{}",
        wanted.user.as_ref().unwrap_or(&user),
        wanted.group.as_ref().unwrap_or(&group)
    );
    Ok(match (differences(wanted, link).is_empty(), run.test) {
        (true, true) => Outcome::unchanged(format!("The symlink {path} is present")),
        (true, false) => {
            Outcome::unchanged(format!("Symlink {path} is present and owned by {new}"))
        }
        (false, true) => {
            let change =
                format!("the ownership of the symlink would be changed from {old} to {new}");
            let comment = format!("The symlink {path} is present, but {change}");
            Outcome::would_change(comment, map! { "ownership" => old })
        }
        (false, false) => {
            check_owners(wanted)?;
            files::set_link_attributes(path, &with_mode(wanted, None))?;
            let comment = format!("Set ownership of symlink {path} to {new}");
            Outcome::changed(comment, map! { "ownership" => new })
        }
    })
}

fn forecast(path: &str, target: &str, found: Option<&Metadata>) -> Outcome {
    let (comment, changes) = match found.map(|found| found.kind) {
        None => (format!("Symlink {path} to {target} is set for creation"), map! { "new" => path }),
        Some(FileKind::Link) => (
            format!("Link {path} target is set to be changed to {target}"),
            map! { "change" => path },
        ),
        Some(_) => {
            let purpose = format!("to make way for a new symlink targeting {target}");
            (format!("The file or directory {path} is set for removal {purpose}"), Map::new())
        }
    };
    Outcome::would_change(comment, changes)
}

fn move_aside(path: &str, backupname: &str, force: bool) -> Result<()> {
    let is_usable = backupname.starts_with('/') || !backupname.contains('/');
    let backup = normpath(&child(&dirname(path), backupname));
    let is_apart = !lies_in(path, &backup);
    ensure!(
        is_usable && is_apart,
        "Backupname must be an absolute path or a file name: {backupname}"
    );
    if probe(&backup, false)?.is_some() {
        ensure!(force, "Symlink & backup dest exists and Force not set. {path} - backup: {backup}");
        files::remove_all(&backup)?;
    }
    move_entry(path, &backup)
}
