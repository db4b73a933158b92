//! Writing a new project from `sdk/templates`.

use std::fs;
use std::path::Path;

use brine_manifest::ModuleName;

use crate::project::PACKAGE_PREFIX;
use crate::{Error, Kind, Language, Project, embedded, lock_file};

/// Creates the project in `parent/name`, which must be empty or missing.
pub fn new(name: &str, kind: Kind, language: Language, parent: &Path) -> Result<Project, Error> {
    let name: ModuleName = name.parse()?;
    let templates: &[_] = match (language, kind) {
        (Language::Python, Kind::Execution) => &["python"],
        (Language::Python, _) => return Err(Error::OnlyInRust(kind)),
        (Language::Rust, Kind::Execution) => &["rust", "execution"],
        (Language::Rust, Kind::Driver) => &["rust", "driver"],
        (Language::Rust, Kind::Returner) => &["rust", "returner"],
    };
    let root = parent.join(name.as_str());
    let is_empty = fs::read_dir(&root).is_ok_and(|mut entries| entries.next().is_none());
    if root.exists() && !is_empty {
        return Err(Error::Exists(root));
    }

    for template in templates {
        for (path, content) in embedded::under(&format!("sdk/templates/{template}/")) {
            // The suffix hides a template from cargo and git in our own repository.
            let path = root.join(path.strip_suffix(".in").unwrap_or(path));
            embedded::write(&path, &content.replace("{{name}}", name.as_str()))?;
        }
    }
    if language == Language::Rust {
        let lock = lock_file::for_package(&format!("{PACKAGE_PREFIX}{name}"));
        embedded::write(&root.join("Cargo.lock"), &lock)?;
    }
    embedded::restore_sdk(&root, language)?;
    Project::find(&root)
}
