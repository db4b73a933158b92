//! The files that the test has put on the master.

use std::collections::BTreeSet;

use brine_manifest::Access;
use sha2::{Digest, Sha256};

use super::files::Reader;
pub use super::generated::fileserver::fileserver::{Description, Listing};
use super::{Outcome, fail};
use crate::host::types::ErrorKind;
use crate::testing::State;
use crate::testing::tree::Node;

const CACHE: &str = "/var/cache/brine/files";

pub fn list_files(environment: &str, prefix: &str) -> Outcome<Listing> {
    State::guarded(Access::Fileserver(prefix), |state| {
        let names = state.served.keys();
        let wanted = names.filter(|(home, path)| home == environment && path.starts_with(prefix));
        let files: Vec<_> = wanted.map(|(_, path)| path.clone()).collect();
        let parents = files.iter().flat_map(|path| {
            let slashes = path.match_indices('/');
            slashes.map(|(end, _)| path[..end].to_owned())
        });
        let parents: BTreeSet<_> = parents.filter(|path| path.starts_with(prefix)).collect();
        let directories = parents.into_iter().collect();
        Ok(Listing { files, directories })
    })
}

pub fn describe(environment: &str, path: &str) -> Outcome<Description> {
    content(environment, path).map(|content| Description {
        size: content.len() as u64,
        sha256: Sha256::digest(content).to_vec(),
        mode: 0o644,
    })
}

pub fn open(environment: &str, path: &str) -> Outcome<Reader> {
    content(environment, path).map(Reader::of)
}

pub fn cache(environment: &str, path: &str) -> Outcome<String> {
    let copy = Node::file(content(environment, path)?);
    let place = format!("{CACHE}/{environment}/{path}");
    State::with(|state| state.tree.plant(&place, copy));
    Ok(place)
}

fn content(environment: &str, path: &str) -> Outcome<Vec<u8>> {
    State::guarded(Access::Fileserver(path), |state| {
        match state.served.get(&(environment.to_owned(), path.to_owned())) {
            Some(content) => Ok(content.clone()),
            None => fail(
                ErrorKind::NotFound,
                format!("salt://{path} is not in {environment}"),
            ),
        }
    })
}
