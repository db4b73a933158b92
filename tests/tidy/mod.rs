//! The repository against its own manual.

mod code_map;
mod manual;

use std::path::{Path, PathBuf};

use crate::harness::checkout;

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(checkout().join(path)).unwrap()
}

/// Those with this extension, at any depth, but for build output.
fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let find = |path: PathBuf| match path.is_dir() {
        _ if path.ends_with("target") && path.join("CACHEDIR.TAG").exists() => Vec::new(),
        true => files_in(&path, extension),
        false => Vec::from_iter(path.extension().is_some_and(|it| it == extension).then_some(path)),
    };
    paths.filter(|path| !path.ends_with(".git")).flat_map(find).collect()
}
