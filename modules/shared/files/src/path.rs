//! Paths, and Python's `os.path`.

use std::fmt::{self, Display, Formatter};
use std::ops::Deref;

use brine_accounts::{Account, User};
use brine_sdk::{Context, Result, bail, ensure, files};
use serde::Deserialize;

/// As in Linux.
const MAX_LINKS: usize = 40;

/// An argument that is an absolute path, with `~` or `~user` expanded. It may be empty, which
/// names nothing: templates pass what they did not find as that.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Path(String);

impl TryFrom<String> for Path {
    type Error = brine_sdk::Error;

    fn try_from(text: String) -> Result<Self> {
        let Some(rest) = text.strip_prefix('~') else {
            ensure!(text.is_empty() || text.starts_with('/'), "'{text}' is no absolute path");
            return Ok(Self(text));
        };
        let (user, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let user = match user {
            "" => crate::permissions::own_process()?.uid.to_string(),
            name => name.to_owned(),
        };
        let found = User::find(&user)?.with_context(|| format!("there is no user '{user}'"))?;
        Ok(Self(found.home + below))
    }
}

impl Deref for Path {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What follows the last slash of a path.
pub fn basename(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_owned()
}

/// What comes before the last slash of a path.
pub fn dirname(path: &str) -> String {
    let head = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    match head.trim_end_matches('/') {
        "" => head.to_owned(),
        trimmed => trimmed.to_owned(),
    }
}

/// The path without `.`, `..` and doubled slashes. Links are not looked at.
pub fn normpath(path: &str) -> String {
    // POSIX leaves the meaning of exactly two leading slashes open.
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut steps = Vec::new();
    for step in path.split('/') {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|last| *last != "..") => drop(steps.pop()),
            ".." if !root.is_empty() => {}
            step => steps.push(step),
        }
    }
    match format!("{root}{}", steps.join("/")) {
        nothing if nothing.is_empty() => ".".to_owned(),
        path => path,
    }
}

pub fn child(folder: &str, name: &str) -> String {
    match folder {
        _ if folder.is_empty() || name.starts_with('/') => name.to_owned(),
        _ if folder.ends_with('/') => format!("{folder}{name}"),
        _ => format!("{folder}/{name}"),
    }
}

/// Whether `path` is `folder` or is below it, by their names alone.
pub fn lies_in(path: &str, folder: &str) -> bool {
    child(&normpath(path), "").starts_with(&child(&normpath(folder), ""))
}

/// Whether `name` is relative, and each of its steps leads one level down.
pub fn leads_down(name: &str) -> bool {
    name.split('/').all(|step| !matches!(step, "" | "." | ".."))
}

/// The absolute `path`, with every link in it resolved. Its end need not exist.
pub fn real(path: &str) -> Result<String> {
    let in_reverse = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
    let (mut resolved, mut pending) = ("/".to_owned(), in_reverse(path));
    let mut links = 0;
    while let Some(step) = pending.pop() {
        let next = match step.as_str() {
            "" | "." => continue,
            ".." => dirname(&resolved),
            name => child(&resolved, name),
        };
        match files::read_link(&next) {
            Err(_) => resolved = next,
            Ok(_) if links == MAX_LINKS => {
                bail!("{path} leads through more than {MAX_LINKS} links")
            }
            Ok(target) => {
                links += 1;
                if target.starts_with('/') {
                    resolved = "/".to_owned();
                }
                pending.extend(in_reverse(&target));
            }
        }
    }
    Ok(resolved)
}
