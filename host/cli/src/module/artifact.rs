//! A built module on this machine: `NAME.wasm`, and its signatures beside it.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use brine_author::Project;
use brine_registry::{Component, MAX_MODULE_BYTES, Signature, SignatureFile};

pub struct Artifact {
    pub path: PathBuf,
    pub component: Component,
    pub signatures: Vec<Signature>,
}

impl Artifact {
    /// The named file; or the build of the named project, or of the one that we are in.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        match named {
            Some(file) if !file.is_dir() => Self::read(file),
            folder => {
                let project =
                    Project::find(&std::path::absolute(folder.unwrap_or(Path::new(".")))?)?;
                ensure!(
                    is_built(&project),
                    "{} is not built from its current sources; run `brine module build`",
                    project.name()
                );
                Self::read(&project.artifact())
            }
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read_component = || {
            let mut bytes = Vec::new();
            File::open(path)?.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            anyhow::Ok(Component::inspect(bytes)?)
        };
        let component = read_component().with_context(|| path.display().to_string())?;
        let beside = SignatureFile::path_beside(path);
        let read_signatures = || match fs::read(&beside) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                anyhow::Ok(SignatureFile::default())
            }
            json => Ok(serde_json::from_str(&brine_yaml::decode(&json?)?)?),
        };
        let signatures =
            read_signatures().with_context(|| beside.display().to_string())?.signatures;
        Ok(Self { path: path.to_owned(), component, signatures })
    }

    /// `NAME@VERSION`.
    pub fn label(&self) -> String {
        let manifest = self.component.manifest();
        format!("{}@{}", manifest.name, manifest.version)
    }

    pub fn save_signatures(&self) -> Result<()> {
        let path = SignatureFile::path_beside(&self.path);
        let json =
            serde_json::to_string_pretty(&SignatureFile { signatures: self.signatures.clone() })?;
        fs::write(&path, json + "\n").with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Whether the project's component is newer than all of its sources.
pub fn is_built(project: &Project) -> bool {
    let built = project.artifact().metadata().and_then(|file| file.modified());
    built.is_ok_and(|built| !has_source_newer_than(built, project.root()))
}

fn has_source_newer_than(time: SystemTime, folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        let (name, path) = (entry.file_name(), entry.path());
        let is_source = path
            .extension()
            .is_some_and(|ending| ending == "rs" || ending == "py" || ending == "toml");
        match entry.metadata() {
            _ if name == "target" || name.as_encoded_bytes().starts_with(b".") => false,
            Ok(found) if found.is_dir() => has_source_newer_than(time, &path),
            found => {
                is_source
                    && found.and_then(|found| found.modified()).is_ok_and(|changed| changed > time)
            }
        }
    })
}
