//! The files that the test has put on the master.

use std::collections::BTreeSet;

use brine_manifest::{Access, Capability, Rule};
use sha2::{Digest, Sha256};

use super::files::Reader;
pub use super::generated::fileserver::fileserver::{Description, Listing};
use super::{Outcome, fail};
use crate::host::types::ErrorKind;
use crate::testing::State;
use crate::testing::tree::Node;

const CACHE: &str = "/var/cache/brine/files";

/// Any rule lets a module list, and it sees what its rules cover.
pub fn list_files(environment: &str, prefix: &str) -> Outcome<Listing> {
    State::with(|state| {
        state.permit_by(Access::Fileserver(""), is_about_files)?;
        let shows = |path: &str| path.starts_with(prefix) && state.allows(Access::Fileserver(path));
        let (mut files, mut directories) = (Vec::new(), BTreeSet::new());
        for (_, path) in state.served.keys().filter(|name| name.0 == environment) {
            files.extend(shows(path).then(|| path.clone()));
            for (slash, _) in path.match_indices('/') {
                if shows(&path[..slash]) || shows(&path[..=slash]) {
                    directories.insert(path[..slash].to_owned());
                }
            }
        }
        let directories = directories.into_iter().collect();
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

/// The options are those of the test's config.
pub fn settings() -> Outcome<Vec<u8>> {
    State::with(|state| {
        state.permit_by(Access::Fileserver(""), is_about_files)?;
        let environments: BTreeSet<_> = state.served.keys().map(|name| &name.0).collect();
        let mut settings = state.config.clone();
        settings.insert("environments".into(), environments.into_iter().collect());
        super::encode(&settings)
    })
}

fn is_about_files(rule: &Rule) -> bool {
    rule.capability() == Capability::Fileserver
}

fn content(environment: &str, path: &str) -> Outcome<Vec<u8>> {
    State::guarded(Access::Fileserver(path), |state| {
        match state.served.get(&(environment.to_owned(), path.to_owned())) {
            Some(content) => Ok(content.clone()),
            None => fail(ErrorKind::NotFound, format!("salt://{path} is not in {environment}")),
        }
    })
}
