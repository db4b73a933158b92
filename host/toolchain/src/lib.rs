//! Finds a Rust compiler for WebAssembly, and builds crates into components with it.

mod build;
mod compiler;
mod install;

use std::fmt::{self, Display, Formatter};
use std::io;
use std::path::{Path, PathBuf};

pub use build::Build;
pub use compiler::ROUTE_VARIABLE;

/// Builds `packages` of a workspace for [`Target::Bare`], and returns each one's component.
pub fn build_packages(
    workspace_root: &Path,
    packages: &[&str],
    target_dir: &Path,
) -> Result<Vec<(String, Vec<u8>)>, Error> {
    Build::new(workspace_root, target_dir).run(packages)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// No system interface, so a component imports exactly the capabilities that it uses.
    Bare,
    /// WASI 0.2, for code that needs `std`'s files, clocks or sockets.
    Wasi,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no Rust compiler here can build for {target} ({reasons}); run `rustup target add {target}`"
    )]
    NoCompiler { target: Target, reasons: String },
    #[error("{ROUTE_VARIABLE} is {0:?}; it can be `current`, `rustup` or `conda`")]
    UnknownRoute(String),
    #[error("cannot run {}: {cause}; modules in Rust need Rust's tools installed", program.display())]
    NoProgram { program: PathBuf, cause: io::Error },
    #[error("the build failed; cargo's messages are above")]
    Failed,
    #[error("cargo made no {}; the package needs `crate-type = [\"cdylib\"]` under [lib], and no `name` there", .0.display())]
    NoOutput(PathBuf),
    #[error("cannot make a component of {package}: {problem}")]
    Component { package: String, problem: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl Target {
    pub fn triple(self) -> &'static str {
        match self {
            Self::Bare => "wasm32-unknown-unknown",
            Self::Wasi => "wasm32-wasip2",
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.triple())
    }
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::File { path, cause }
    }
}

/// Waits until no other build works in `folder`, and keeps them out until the result is dropped.
fn lock(folder: &Path) -> Result<std::fs::File, Error> {
    let locked = std::fs::create_dir_all(folder).and_then(|()| {
        let file = std::fs::File::create(folder.join(".brine-lock"))?;
        file.lock().map(|()| file)
    });
    locked.map_err(Error::at(folder))
}
