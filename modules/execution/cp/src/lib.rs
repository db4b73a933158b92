//! The `cp` module.

mod fetch;
mod listing;
mod origin;
mod receive;

/// Copy files from the master, and from the web, to a minion.
#[brine_sdk::module(requests = [
    "fileserver:*",
    "write:/",
    "net:http://*:*",
    "net:https://*:*",
    "config:saltenv",
    "config:cachedir",
    "call:template.render",
])]
mod cp {
    pub use crate::fetch::{
        cache_dir, cache_file, cache_files, cache_master, get_dir, get_file, get_file_str,
        get_template, get_url,
    };
    pub use crate::listing::{hash_file, list_master, list_master_dirs, list_states, stat_file};
    pub use crate::receive::recv_part;
}

use brine_sdk::files::{self, FileKind};
use brine_sdk::{Result, Value, config, ensure, fileserver};

/// The environment that was asked for, else the minion's own, else `base`.
fn environment(saltenv: Option<&str>) -> Result<String> {
    if let Some(given) = saltenv.filter(|name| !name.is_empty()) {
        return Ok(given.to_owned());
    }
    let own = config::get("saltenv")?.filter(Value::is_truthy);
    Ok(own.map_or(fileserver::DEFAULT_ENVIRONMENT.to_owned(), |name| name.to_string()))
}

/// `name`, which came from elsewhere, as a path that stays below `folder`.
fn below(folder: &str, name: &str) -> Result<String> {
    let is_plain = |step| !matches!(step, "" | "." | "..");
    ensure!(name.split('/').all(is_plain), "'{name}' is no name for a file below {folder}");
    Ok(format!("{}/{name}", folder.trim_end_matches('/')))
}

fn means_folder(dest: &str) -> bool {
    dest.ends_with('/')
        || files::metadata(dest).is_ok_and(|found| found.kind == FileKind::Directory)
}

fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) | None => "/",
        Some((parent, _)) => parent,
    }
}

fn last_step(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
