//! Creating and removing folders and links.

use brine_files::copy::replace_with_link;
use brine_files::path::{Path, dirname, normpath};
use brine_files::permissions::attributes;
use brine_files::walk::{self, is, probe};
use brine_sdk::files::{self, FileKind};
use brine_sdk::{ErrorKind, Result, Value, bail, ensure, function, map, set_retcode};

/// Create a folder, and those above it. Only new ones get the owners and the mode.
///
///     brine '*' file.mkdir /srv/app/logs user=app mode=0750
#[function]
pub fn mkdir(
    dir_path: Path,
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
) -> Result<bool> {
    files::create_dir_all(&dir_path, &attributes(user, group, mode)?).map(|()| true)
}

/// Create the folder that would hold a path. End the path in a slash to create it too.
#[function]
pub fn makedirs(
    path: Path,
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
) -> Result<Option<String>> {
    let folder = normpath(&dirname(&path));
    if is(FileKind::Directory, &folder)? {
        return Ok(Some(format!("Directory '{folder}' already exists")));
    }
    files::create_dir_all(&folder, &attributes(user, group, mode)?).map(|()| None)
}

/// Remove a file, a link, or a folder with all in it. Return False if there was nothing.
#[function]
pub fn remove(path: Path) -> Result<bool> {
    match files::remove_all(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound && probe(&path, false)?.is_none() => {
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}

/// Remove an empty folder. With recurse=True, first remove the empty folders below it.
#[function]
pub fn rmdir(
    path: Path,
    #[default(false)] recurse: bool,
    #[default(false)] verbose: bool,
) -> Result<Value> {
    ensure!(files::link_metadata(&path)?.kind == FileKind::Directory, "{path} is no folder");
    let mut folders = vec![path.to_string()];
    if recurse {
        walk::walk(&path, &mut |found| {
            folders.extend((found.kind == FileKind::Directory).then(|| found.path.clone()));
            Ok(true)
        })?;
    }
    let (mut deleted, mut errors) = (Vec::new(), Vec::new());
    for folder in folders.into_iter().rev() {
        match files::remove(&folder) {
            Ok(()) => deleted.push(folder),
            Err(error) if error.kind() == ErrorKind::Denied => return Err(error),
            Err(error) => errors.push(vec![folder, error.to_string()]),
        }
    }
    let result = errors.is_empty();
    set_retcode((!result).into());
    Ok(match verbose {
        true => map! { "deleted" => deleted, "errors" => errors, "result" => result }.into(),
        false => result.into(),
    })
}

/// Make `path` a hard link to the file `src`.
#[function]
pub fn link(src: Path, path: Path) -> Result<bool> {
    files::hard_link(&src, &path).map(|()| true)
}

/// Make `path` a symbolic link to `src`. With force or atomic, what is there is replaced atomically.
///
///     brine '*' file.symlink /srv/app/v2 /srv/app/current force=True
#[function]
pub fn symlink(
    src: &str,
    path: Path,
    #[default(false)] force: bool,
    #[default(false)] atomic: bool,
    #[default(true)] _follow_symlinks: bool,
) -> Result<bool> {
    match probe(&path, false)?.map(|found| found.kind) {
        None => files::symlink(src, &path)?,
        Some(FileKind::Link) if normpath(&files::read_link(&path)?) == normpath(src) => {}
        Some(FileKind::Directory) => bail!("{path} is a folder"),
        Some(_) if force || atomic => replace_with_link(src, &path)?,
        Some(_) => bail!("{path} exists; force=True replaces it"),
    }
    Ok(true)
}
