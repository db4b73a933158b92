//! The files of Brine's repository that projects need, and their copy in each project.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Language};

/// The folder of a project that holds the SDK, in the repository's own layout.
const SDK_FOLDER: &str = ".brine";

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The files whose paths start with `prefix`: the rest of each path, and the content.
pub fn under(prefix: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let shorten =
        move |&(path, content): &(&'static str, _)| Some((path.strip_prefix(prefix)?, content));
    FILES.iter().filter_map(shorten)
}

pub fn file(path: &str) -> &'static str {
    let found = FILES.iter().find(|file| file.0 == path);
    found.expect("the build script embeds this file").1
}

/// Brings the project's copy of the SDK to this program's version, and returns its folder.
pub fn restore_sdk(project: &Path, language: Language) -> Result<PathBuf, Error> {
    let sdk = project.join(SDK_FOLDER);
    let folders: &[_] = match language {
        Language::Python => &["wit/", "sdk/python/"],
        Language::Rust => {
            write(&sdk.join("Cargo.toml"), &workspace())?;
            &["wit/", "sdk/macro/", "sdk/manifest/", "sdk/runtime/", "sdk/value/"]
        }
    };
    for folder in folders {
        for (path, content) in under(folder) {
            write(&sdk.join(folder).join(path), content)?;
        }
    }
    Ok(sdk)
}

/// Our workspace, from which the SDK's crates inherit, with only those as members.
fn workspace() -> String {
    let ours = file("Cargo.toml").parse::<toml::Table>();
    let mut ours = ours.expect("cargo has read this file");
    ours.remove("profile");
    ours["workspace"]["members"] = vec!["sdk/*"].into();
    ours.to_string()
}

/// Leaves a file alone if it is right already, so that cargo rebuilds nothing.
pub fn write(path: &Path, content: &str) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
        return Ok(());
    }
    let parent = fs::create_dir_all(path.parent().unwrap_or(path));
    let written = parent.and_then(|()| fs::write(path, content));
    written.map_err(Error::at(path))
}
