//! The `file` states. Many share a name with a function of the `file` module, so they are apart.

mod append;
mod clean;
mod content;
mod directory;
mod edits;
mod entries;
mod managed;
mod placement;
mod recurse;
mod selection;
mod serialize;
mod symlink;
mod template;
#[cfg(test)]
mod tests;
mod transfer;

use brine_files::path::{Path, dirname};
use brine_files::walk::is;
use brine_sdk::files::{self, Attributes, FileKind};
use brine_sdk::{Result, ensure};

/// The states `file.*`: files, folders and links, and edits of text.
#[brine_sdk::module(requests = [
    "write:/",
    "fileserver:*",
    "pillar:*",
    "grains:*",
    "config:cachedir",
    "run:getent passwd <user>",
    "run:getent group <group>",
    "call:cmd.run_all",
    "call:cp.get_url",
    "call:file.*",
    "call:hashutil.digest_file",
    "call:template.render",
])]
mod file_states {
    pub use crate::append::append;
    pub use crate::directory::directory;
    pub use crate::edits::{blockreplace, comment, line, replace, uncomment};
    pub use crate::entries::{absent, exists, missing, touch};
    pub use crate::managed::managed;
    pub use crate::recurse::recurse;
    pub use crate::serialize::serialize;
    pub use crate::symlink::symlink;
    pub use crate::transfer::{copy, rename};
}

/// A state's name as a path, with no slash at its end.
fn absolute(name: &str) -> Result<Path> {
    ensure!(name.starts_with(['/', '~']), "Specified file {name} is not an absolute path");
    let trimmed = name.trim_end_matches('/');
    Path::try_from(if trimmed.is_empty() { "/" } else { trimmed }.to_owned())
}

/// Whether the folder above `path` exists, after creating it if `makedirs` says so.
fn provide_parent(path: &str, makedirs: bool, attributes: &Attributes) -> Result<bool> {
    let parent = dirname(path);
    match is(FileKind::Directory, &parent)? {
        false if makedirs => files::create_dir_all(&parent, attributes).map(|()| true),
        exists => Ok(exists),
    }
}
