//! A new project's `Cargo.lock`, cut from Brine's own.
//!
//! The project starts on the versions that the SDK was tested with, and resolves without a network.

use serde::{Deserialize, Serialize};

use crate::embedded;

/// As in the template's `Cargo.toml`.
const DEPENDENCIES: [&str; 2] = ["brine-sdk", "serde"];
const FIRST_VERSION: &str = "0.1.0";

#[derive(Serialize, Deserialize)]
struct LockFile {
    version: u32,
    package: Vec<Package>,
}

#[derive(Default, Serialize, Deserialize)]
struct Package {
    name: String,
    version: String,
    source: Option<String>,
    checksum: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

/// It lists a little more than the project uses; cargo drops that at its first run.
pub fn for_package(name: &str) -> String {
    let ours = toml::from_str::<LockFile>(embedded::file("Cargo.lock"));
    let mut lock = ours.expect("cargo has read this file");
    let mut others = std::mem::take(&mut lock.package);
    let mut pending = vec![Package {
        name: name.to_owned(),
        version: FIRST_VERSION.to_owned(),
        dependencies: DEPENDENCIES.map(String::from).into(),
        ..Package::default()
    }];
    while let Some(package) = pending.pop() {
        let is_needed = |other: &mut Package| package.dependencies.iter().any(|id| other.is(id));
        pending.extend(others.extract_if(.., is_needed));
        lock.package.push(package);
    }
    toml::to_string(&lock).expect("it is all text and lists")
}

impl Package {
    /// `id` is a name, followed by a version where the name is ambiguous.
    fn is(&self, id: &str) -> bool {
        let mut words = id.split(' ');
        words.next() == Some(&self.name) && words.next().is_none_or(|word| word == self.version)
    }
}
