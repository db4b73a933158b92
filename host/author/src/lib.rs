//! Module projects: creating one from a template, and building it into a component.

mod embedded;
mod lock_file;
mod project;
mod python;
mod template;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub use brine_manifest::Kind;
pub use project::{BuildOptions, Project};
pub use template::new;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Rust,
    Python,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Name(#[from] brine_manifest::InvalidName),
    #[error("a {0} is written in Rust; the Python SDK is for execution modules")]
    OnlyInRust(Kind),
    #[error("{} exists already; choose another name", .0.display())]
    Exists(PathBuf),
    #[error("there is no module project in {} or above it; `brine module new NAME` makes one", .0.display())]
    NoProject(PathBuf),
    #[error("{}: {problem}", path.display())]
    Settings { path: PathBuf, problem: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Toolchain(#[from] brine_toolchain::Error),
    #[error("cannot run {program} ({cause}); a Python module needs {}", python::TOOLS)]
    NoPythonTool { program: String, cause: io::Error },
    #[error("{0} failed; its messages are above")]
    PythonToolFailed(String),
    #[error("a minion would refuse this module: {0}")]
    Refused(brine_registry::InvalidComponent),
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::File { path, cause }
    }
}

impl From<brine_registry::InvalidComponent> for Error {
    fn from(cause: brine_registry::InvalidComponent) -> Self {
        Self::Refused(cause)
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "rust" => Ok(Self::Rust),
            "python" => Ok(Self::Python),
            _ => Err("the languages are rust and python"),
        }
    }
}
