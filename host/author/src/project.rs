//! Finding a project, and building it.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use brine_manifest::ModuleName;
use brine_registry::Component;
use brine_toolchain::{Build, Target};
use toml::Value;

use crate::{Error, Language, embedded, python};

/// Keeps a module named `log` or `serde` apart from the crate of that name.
pub const PACKAGE_PREFIX: &str = "brine-module-";

/// A folder with a module's source.
#[derive(Debug)]
pub struct Project {
    root: PathBuf,
    language: Language,
    name: ModuleName,
    /// As Cargo.toml or pyproject.toml spells it.
    package: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BuildOptions {
    /// Build Rust for `wasm32-wasip2`. A Python module always uses WASI.
    pub wasi: bool,
}

impl Project {
    /// The project in `folder`, or in the nearest folder above it.
    pub fn find(folder: &Path) -> Result<Self, Error> {
        let folder = fs::canonicalize(folder).map_err(Error::at(folder))?;
        for root in folder.ancestors() {
            for language in [Language::Rust, Language::Python] {
                if let Some(project) = Self::open(root, language)? {
                    return Ok(project);
                }
            }
        }
        Err(Error::NoProject(folder))
    }

    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where [`Self::build`] puts the component.
    pub fn artifact(&self) -> PathBuf {
        self.root.join(format!("{}.wasm", self.name))
    }

    /// Builds the component, checks it as a minion would, and only then replaces the artifact.
    pub fn build(&self, options: &BuildOptions) -> Result<PathBuf, Error> {
        let sdk = embedded::restore_sdk(&self.root, self.language)?;
        let component = Component::inspect(match self.language {
            Language::Rust => self.build_rust(options)?,
            Language::Python => python::build(&self.root, &sdk, &self.name)?,
        })?;
        component.validate()?;
        let artifact = self.artifact();
        let replace = || {
            let readable = fs::Permissions::from_mode(0o666);
            let mut file =
                tempfile::Builder::new().permissions(readable).tempfile_in(&self.root)?;
            file.write_all(component.bytes())?;
            file.persist(&artifact).map_err(io::Error::from)
        };
        replace().map_err(Error::at(&artifact))?;
        Ok(artifact)
    }

    fn build_rust(&self, options: &BuildOptions) -> Result<Vec<u8>, Error> {
        let configured = env::var_os("CARGO_TARGET_DIR").filter(|folder| !folder.is_empty());
        let target_dir = configured.map_or_else(|| self.root.join("target"), PathBuf::from);
        let mut build = Build::new(&self.root, &target_dir);
        if options.wasi {
            build.target = Target::Wasi;
        }
        Ok(build.run(&[&self.package])?.remove(0).1)
    }

    fn open(root: &Path, language: Language) -> Result<Option<Self>, Error> {
        let (file, marker, name_key) = match language {
            Language::Rust => ("Cargo.toml", "package.metadata.brine", "package.name"),
            Language::Python => (python::SETTINGS, "tool.brine", "project.name"),
        };
        let path = root.join(file);
        if !path.is_file() {
            return Ok(None);
        }
        let settings: Value = read_settings(&path)?;
        let at = |key: &str| key.split('.').try_fold(&settings, Value::get);
        if at(marker).is_none() {
            return Ok(None);
        }
        let Some(package) = at(name_key).and_then(Value::as_str) else {
            let problem = format!("{name_key} is missing");
            return Err(Error::Settings { path, problem });
        };
        let name = package.strip_prefix(PACKAGE_PREFIX).unwrap_or(package);
        Ok(Some(Self {
            root: root.to_owned(),
            language,
            name: name.replace('-', "_").parse()?,
            package: package.to_owned(),
        }))
    }
}

pub fn read_settings<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let text = fs::read_to_string(path).map_err(Error::at(path))?;
    toml::from_str(&text).map_err(|problem| Error::Settings {
        path: path.to_owned(),
        problem: problem.to_string().trim_end().to_owned(),
    })
}
