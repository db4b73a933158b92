//! Choosing a compiler: the current one, else one that rustup completes, else conda-forge's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::install::{self, Conda};
use crate::{Build, Error, lock};

/// Allows only one route to a compiler: `current`, `rustup` or `conda`.
pub const ROUTE_VARIABLE: &str = "BRINE_WASM_TOOLCHAIN";

/// A toolchain that has the standard library for the target.
pub struct Compiler {
    pub cargo: PathBuf,
    pub rustc: PathBuf,
    pub sysroot: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Current,
    Rustup,
    Conda,
}

impl Compiler {
    pub fn find(build: &Build) -> Result<Self, Error> {
        let routes = allowed_routes()?;
        let cache = install::cache_folder().unwrap_or_else(|| build.target_dir.to_owned());
        let conda = Conda::in_cache(&cache, build.target);
        let installed = |route: &Route| match route {
            Route::Current | Route::Rustup => Self::current(build),
            Route::Conda => conda
                .installed()
                .and_then(|bin| Self::if_able(bin.join("cargo"), bin.join("rustc"), build)),
        };
        let none = |reasons: String| Error::NoCompiler { target: build.target, reasons };
        if let Some(compiler) = routes.iter().find_map(installed) {
            return Ok(compiler);
        }
        if build.offline {
            return Err(none("offline mode is set, so nothing was installed".into()));
        }

        let _lock = lock(&cache)?;
        // Another build may have done the work while this one waited.
        if let Some(compiler) = routes.iter().find_map(installed) {
            return Ok(compiler);
        }
        let mut reasons = Vec::new();
        for route in routes {
            let outcome = match route {
                Route::Current => Err("the current toolchain lacks that target".to_owned()),
                Route::Rustup => install::with_rustup(build, &cache),
                Route::Conda => conda.install(build, &cache),
            };
            match outcome.map(|()| installed(route)) {
                Ok(Some(compiler)) => return Ok(compiler),
                Ok(None) => reasons.push("the target is still missing after installing".into()),
                Err(reason) => reasons.push(reason),
            }
        }
        Err(none(reasons.join("; ")))
    }

    fn current(build: &Build) -> Option<Self> {
        let program = |variable, name: &str| env::var_os(variable).unwrap_or(name.into()).into();
        Self::if_able(program("CARGO", "cargo"), program("RUSTC", "rustc"), build)
    }

    fn if_able(cargo: PathBuf, rustc: PathBuf, build: &Build) -> Option<Self> {
        let mut ask = Command::new(&rustc);
        // The folder can choose the toolchain, through `rust-toolchain.toml`.
        ask.current_dir(build.workspace_root);
        ask.args(["--print=sysroot", "--print=target-libdir"]);
        let answer = ask.args(["--target", build.target.triple()]).output().ok()?;
        let answer = String::from_utf8(answer.stdout).ok()?;
        let (sysroot, libraries) = answer.trim_end().split_once('\n')?;
        let mut libraries = Path::new(libraries).read_dir().ok()?.flatten();
        let has_std =
            libraries.any(|file| file.file_name().to_string_lossy().starts_with("libstd"));
        has_std.then(|| Self { cargo, rustc, sysroot: sysroot.into() })
    }
}

fn allowed_routes() -> Result<&'static [Route], Error> {
    match env::var(ROUTE_VARIABLE).unwrap_or_default().as_str() {
        "" => Ok(&[Route::Current, Route::Rustup, Route::Conda]),
        "current" => Ok(&[Route::Current]),
        "rustup" => Ok(&[Route::Rustup]),
        "conda" => Ok(&[Route::Conda]),
        other => Err(Error::UnknownRoute(other.to_owned())),
    }
}
