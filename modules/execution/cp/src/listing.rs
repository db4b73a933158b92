//! What the master serves.

use std::collections::BTreeSet;

use brine_files::permissions;
use brine_sdk::{Map, Result, Value, bail, files, fileserver, function, map};

use crate::environment;
use crate::origin::Origin;

/// The bits of `st_mode` that say "a regular file".
const REGULAR_FILE: u32 = 0o100_000;

/// List the files on the master, or those whose paths start with `prefix`.
#[function(read_only)]
pub fn list_master(saltenv: Option<&str>, #[default("")] prefix: &str) -> Result<Vec<String>> {
    Ok(starting_with(prefix, listing(saltenv, prefix)?.files))
}

/// List the folders on the master, or those whose paths start with `prefix`.
#[function(read_only)]
pub fn list_master_dirs(saltenv: Option<&str>, #[default("")] prefix: &str) -> Result<Vec<String>> {
    Ok(starting_with(prefix, listing(saltenv, prefix)?.directories))
}

/// List the SLS files on the master, by the names that include them.
#[function(read_only)]
pub fn list_states(saltenv: Option<&str>) -> Result<BTreeSet<String>> {
    let name = |path: &String| {
        let stem = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls"))?;
        Some(stem.replace('/', "."))
    };
    Ok(listing(saltenv, "")?.files.iter().filter_map(name).collect())
}

/// Return the SHA-256 of a file on the master, or of a local one.
#[function(read_only)]
pub fn hash_file(path: &str, saltenv: Option<&str>) -> Result<Map> {
    let digest = match Origin::parse(path, &environment(saltenv)?)? {
        Origin::Master(source) => source.describe()?.sha256,
        Origin::Local(path) => files::sha256(path)?,
        Origin::Web { .. } => bail!("the file must be on the master or the minion"),
    };
    Ok(map! { "hsum" => hex::encode(digest), "hash_type" => "sha256" })
}

/// Return the mode of a file on the master, or of a local one.
#[function(read_only)]
pub fn stat_file(path: &str, saltenv: Option<&str>, #[default(true)] octal: bool) -> Result<Value> {
    let mode = match Origin::parse(path, &environment(saltenv)?)? {
        Origin::Master(source) => source.describe()?.mode,
        Origin::Local(path) => files::metadata(path)?.mode,
        Origin::Web { .. } => bail!("the file must be on the master or the minion"),
    };
    Ok(match octal {
        true => permissions::octal(mode & 0o7777).into(),
        false => (mode | REGULAR_FILE).into(),
    })
}

/// At least what starts with `prefix`, which may end in the middle of a name.
fn listing(saltenv: Option<&str>, prefix: &str) -> Result<fileserver::Listing> {
    let whole_steps = prefix.trim_matches('/').rsplit_once('/').unwrap_or_default().0;
    fileserver::list(&environment(saltenv)?, whole_steps)
}

fn starting_with(prefix: &str, mut paths: Vec<String>) -> Vec<String> {
    paths.retain(|path| path.starts_with(prefix.trim_matches('/')));
    paths.sort_unstable();
    paths
}
