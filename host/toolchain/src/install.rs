//! Installing what a compiler lacks. An error here is a reason to try the next route.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use crate::{Build, Target};

const RUSTUP_TIME_LIMIT: Duration = Duration::from_secs(90);
const CONDA_TIME_LIMIT: Duration = Duration::from_secs(600);

/// conda-forge has no WebAssembly library for Rust 1.95.
const CONDA_RUST: &str = "1.96.0";

pub fn cache_folder() -> Option<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let configured = configured.filter(|folder| folder.is_absolute());
    let cache = configured.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("brine/toolchains"))
}

pub fn with_rustup(build: &Build, cache: &Path) -> Result<(), String> {
    let mut rustup = Command::new("rustup");
    rustup.current_dir(build.workspace_root);
    rustup.args(["target", "add", build.target.triple()]);
    let news = format!("Installing Rust's {} target with rustup", build.target);
    let log = cache.join("rustup.log");
    run(rustup, RUSTUP_TIME_LIMIT, &log, || (build.announce)(&news))
}

/// A whole toolchain from conda-forge, since a standard library fits only its own compiler.
pub struct Conda {
    prefix: PathBuf,
}

impl Conda {
    pub fn in_cache(cache: &Path, target: Target) -> Self {
        let prefix = cache.join(format!("rust-{CONDA_RUST}-{target}"));
        Self { prefix }
    }

    /// Its programs' folder, once the installation is complete.
    pub fn installed(&self) -> Option<PathBuf> {
        self.marker().exists().then(|| self.prefix.join("bin"))
    }

    pub fn install(&self, build: &Build, cache: &Path) -> Result<(), String> {
        // What an interrupted installation left. If it stays, micromamba says so.
        let _ = fs::remove_dir_all(&self.prefix);
        let native = match env::consts::OS {
            "macos" => format!("{}-apple-darwin", env::consts::ARCH),
            _ => format!("{}-unknown-linux-gnu", env::consts::ARCH),
        };
        let mut micromamba = Command::new("micromamba");
        micromamba
            .args(["create", "--yes", "--no-deps", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&self.prefix)
            .arg(format!("rust={CONDA_RUST}"))
            .arg(format!("rust-std-{native}={CONDA_RUST}"))
            .arg(format!("rust-std-{}={CONDA_RUST}", build.target));
        let news = format!(
            "Installing Rust {CONDA_RUST} for {} from conda-forge into {}",
            build.target,
            self.prefix.display()
        );
        let log = cache.join("micromamba.log");
        run(micromamba, CONDA_TIME_LIMIT, &log, || (build.announce)(&news))?;
        fs::write(self.marker(), "").map_err(|error| format!("{}: {error}", self.prefix.display()))
    }

    fn marker(&self) -> PathBuf {
        self.prefix.join(".complete")
    }
}

/// Runs an installer, with its output in `log`. Calls `started` if there is one.
fn run(
    mut installer: Command,
    limit: Duration,
    log: &Path,
    started: impl FnOnce(),
) -> Result<(), String> {
    let name = installer.get_program().to_string_lossy().into_owned();
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => format!("{name} is not installed"),
        _ => format!("{name}: {error}"),
    };
    let output = fs::File::create(log).map_err(failed)?;
    installer.stdin(Stdio::null());
    installer.stdout(output.try_clone().map_err(failed)?);
    let mut child = installer.stderr(output).spawn().map_err(failed)?;
    started();
    let deadline = Instant::now() + limit;
    while Instant::now() < deadline {
        match child.try_wait().map_err(failed)? {
            Some(status) if status.success() => return Ok(()),
            Some(_) => return Err(format!("{name} failed, see {}", log.display())),
            None => thread::sleep(Duration::from_millis(50)),
        }
    }
    child.kill().and_then(|()| child.wait()).map_err(failed)?;
    Err(format!("{name} took over {} s", limit.as_secs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(program: &str, arguments: &[&str], limit: Duration) -> Result<(), String> {
        let mut installer = Command::new(program);
        installer.args(arguments);
        run(installer, limit, Path::new("/dev/null"), || {})
    }

    #[test]
    fn says_why_an_installer_did_not_help() {
        let ample = Duration::from_secs(60);
        assert_eq!(outcome("true", &[], ample), Ok(()));
        let reason = outcome("false", &[], ample).unwrap_err();
        assert_eq!(reason, "false failed, see /dev/null");
        let reason = outcome("no-such-installer", &[], ample).unwrap_err();
        assert_eq!(reason, "no-such-installer is not installed");
        let reason = outcome("sleep", &["600"], Duration::ZERO).unwrap_err();
        assert_eq!(reason, "sleep took over 0 s");
    }
}
