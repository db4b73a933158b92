//! `file.copy` and `file.rename`.

use brine_files::copy::{
    Times, copy_content, copy_entry, move_entry, refuse_nesting, replace_with,
};
use brine_files::path::{basename, child, dirname};
use brine_files::permissions::{
    attributes, check_owners, differences, enforce_on_all, for_folders, own_process, owners_of,
    with_default_owners, with_mode,
};
use brine_files::walk::{self, is, probe};
use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, ensure, function, map};

use crate::{absolute, provide_parent};

/// Copy a file or a folder on the minion, unless `name` exists. With `force`, a copy that differs
/// is replaced. With `preserve`, it has the source's owners.
#[function(state)]
pub fn copy(
    name: &str,
    run: Run,
    source: &str,
    #[default(false)] force: bool,
    #[default(false)] makedirs: bool,
    #[default(false)] preserve: bool,
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
    dir_mode: Option<&str>,
    #[default(false)] subdir: bool,
) -> Result<Outcome> {
    let (mut path, source) = (absolute(name)?.to_string(), absolute(source)?);
    let original = probe(&source, true)?;
    let original = original.with_context(|| format!("Source file \"{source}\" is not present"))?;
    let mut wanted = match preserve {
        true => owners_of(&original),
        false => with_default_owners(attributes(user, group, mode)?)?,
    };
    wanted.mode.get_or_insert(original.mode);
    let comment = format!("Copied \"{source}\" to \"{path}\"");
    if subdir && is(FileKind::Directory, &path)? {
        path = child(&path, &basename(&source));
    }
    let found = probe(&path, false)?;
    if found.is_some() && !force {
        return Ok(not_overwritten(&path));
    }
    let is_right = found.is_some()
        && fingerprint(&source)? == fingerprint(&path)?
        && !enforce_on_all(std::slice::from_ref(&path), &wanted, true)?;
    if is_right {
        return Ok(Outcome::unchanged(format!("\"{path}\" is already a copy of \"{source}\"")));
    }
    if run.test {
        let comment = format!("File \"{source}\" is set to be copied to \"{path}\"");
        return Ok(Outcome::would_change(comment, Map::new()));
    }

    check_owners(&wanted)?;
    refuse_nesting(&source, &path)?;
    let folders = for_folders(&wanted, attributes(None, None, dir_mode)?.mode);
    require_parent(&path, makedirs, &folders)?;
    replace_with(&path, |draft| {
        if original.kind == FileKind::Directory {
            copy_entry(&source, draft, &original, Times::Kept)?;
            enforce_on_all(&walk::all_below(draft)?, &with_mode(&wanted, None), false)?;
            files::set_attributes(draft, &wanted)?;
        } else {
            copy_content(&source, draft, &wanted)?;
        }
        clear_for(&source, &path)
    })?;
    let mut changes = map! { path => &*source };
    if !preserve {
        changes.extend(differences(&wanted, &Metadata { mode: original.mode, ..own_process()? }));
    }
    Ok(Outcome::changed(comment, changes))
}

/// Move `source` to `name`, unless it is gone, or `name` exists and `force` is not set.
#[function(state)]
pub fn rename(
    name: &str,
    run: Run,
    source: &str,
    #[default(false)] force: bool,
    #[default(false)] makedirs: bool,
) -> Result<Outcome> {
    let (path, source) = (absolute(name)?, absolute(source)?);
    if probe(&source, false)?.is_none() {
        let comment = format!("Source file \"{source}\" has already been moved out of place");
        return Ok(Outcome::unchanged(comment));
    }
    if !force && probe(&path, false)?.is_some() {
        return Ok(not_overwritten(&path));
    }
    if run.test {
        let comment = format!("File \"{source}\" is set to be moved to \"{path}\"");
        return Ok(Outcome::would_change(comment, Map::new()));
    }
    require_parent(&path, makedirs, &Attributes::default())?;
    clear_for(&source, &path)?;
    move_entry(&source, &path)?;
    Ok(Outcome::changed(format!("Moved \"{source}\" to \"{path}\""), map! { &*path => &*source }))
}

fn not_overwritten(path: &str) -> Outcome {
    Outcome::unchanged(format!("The target file \"{path}\" exists and will not be overwritten"))
}

fn require_parent(path: &str, makedirs: bool, folders: &Attributes) -> Result<()> {
    let has_parent = provide_parent(path, makedirs, folders)?;
    ensure!(has_parent, "The target directory {} is not present", dirname(path));
    Ok(())
}

/// A rename replaces a file with a file atomically. Where a folder is involved, it needs room.
fn clear_for(source: &str, path: &str) -> Result<()> {
    match probe(path, false)?.map(|found| found.kind) {
        Some(FileKind::Directory) => {
            refuse_nesting(path, source).and_then(|()| files::remove_all(path))
        }
        Some(_) if is(FileKind::Directory, source)? => files::remove(path),
        _ => Ok(()),
    }
}

/// The name and the content of a file, or of all in a folder.
fn fingerprint(root: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let describe = |path: String| {
        let content = match walk::metadata(&path, path == root).map(|found| found.kind) {
            Ok(FileKind::File) => files::sha256(&path)?,
            Ok(FileKind::Link) => files::read_link(&path)?.into(),
            _ => Vec::new(),
        };
        Ok((path[root.len()..].to_owned(), content))
    };
    [root.to_owned()].into_iter().chain(walk::all_below(root)?).map(describe).collect()
}
