//! The `cp` module.

mod fetch;
mod listing;
mod origin;
mod receive;

use brine_files::path::{child, leads_down};
use brine_files::walk::is;
use brine_sdk::files::FileKind;
use brine_sdk::{Result, Value, config, ensure, fileserver};

/// Copy files from the master, and from the web, to a minion.
#[brine_sdk::module(requests = [
    "fileserver:*",
    "write:/",
    "net:http://*:*",
    "net:https://*:*",
    "config:saltenv",
    "config:cachedir",
    "grains:id",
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
    ensure!(leads_down(name), "'{name}' is no name for a file below {folder}");
    Ok(child(folder, name))
}

fn means_folder(dest: &str) -> Result<bool> {
    Ok(dest.ends_with('/') || is(FileKind::Directory, dest)?)
}
