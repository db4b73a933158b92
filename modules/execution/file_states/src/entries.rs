//! States that remove or touch what is at a path, or only look for it.

use brine_files::path::normpath;
use brine_files::walk::probe;
use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes, FileKind};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Result, ensure, function, map};

use crate::{absolute, provide_parent};

/// Remove a file, a link, or a folder with all in it.
#[function(state)]
pub fn absent(name: &str, run: Run, _force: Option<bool>) -> Result<Outcome> {
    let path = absolute(name)?;
    ensure!(!normpath(&path).trim_matches('/').is_empty(), "Refusing to make \"/\" absent");
    let kind = match probe(&path, false)?.map(|found| found.kind) {
        None => return Ok(Outcome::unchanged(format!("File {name} is not present"))),
        Some(FileKind::Directory) => "Directory",
        Some(_) => "File",
    };
    let changes = map! { "removed" => name };
    if run.test {
        return Ok(Outcome::would_change(format!("{kind} {name} is set for removal"), changes));
    }
    files::remove_all(&path)?;
    Ok(Outcome::changed(format!("Removed {} {name}", kind.to_lowercase()), changes))
}

/// Fail unless a path exists.
#[function(state)]
pub fn exists(name: &str) -> Result<Outcome> {
    ensure!(probe(&absolute(name)?, true)?.is_some(), "Specified path {name} does not exist");
    Ok(Outcome::unchanged(format!("Path {name} exists")))
}

/// Fail if a path exists.
#[function(state)]
pub fn missing(name: &str) -> Result<Outcome> {
    ensure!(probe(&absolute(name)?, true)?.is_none(), "Specified path {name} exists");
    Ok(Outcome::unchanged(format!("Path {name} is missing")))
}

/// Create a file if it is missing, and set its times: to seconds since 1970, or on every run to now.
#[function(state)]
pub fn touch(
    name: &str,
    run: Run,
    atime: Option<f64>,
    mtime: Option<f64>,
    #[default(false)] makedirs: bool,
) -> Result<Outcome> {
    let path = absolute(name)?;
    let (forecast, comment, key) = match probe(&path, true)? {
        None => (format!("File {path} is set to be created"), "Created empty file", "new"),
        Some(found) => {
            let is_set =
                |time: Option<f64>, found: f64| time.is_none_or(|it| (it - found).abs() < 1e-3);
            if atime.or(mtime).is_some()
                && is_set(atime, found.accessed)
                && is_set(mtime, found.modified)
            {
                return Ok(Outcome::unchanged(format!(
                    "File {path} exists and has the correct times"
                )));
            }
            let comment = match found.kind {
                FileKind::Directory => "Updated times on directory",
                _ => "Updated times on file",
            };
            (format!("Times set to be updated on file {path}"), comment, "touched")
        }
    };
    let changes = map! { key => &*path };
    if run.test {
        return Ok(Outcome::would_change(forecast, changes));
    }
    let has_parent = provide_parent(&path, makedirs, &Attributes::default())?;
    ensure!(has_parent, "Directory not present to touch file {path}");
    Call::new("file.touch").arg(&*path).arg(atime).arg(mtime).run::<bool>()?;
    Ok(Outcome::changed(format!("{comment} {path}"), changes))
}
