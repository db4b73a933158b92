//! The nested cargo build, which must not depend on how the outer one was started.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use wit_component::ComponentEncoder;

use crate::compiler::Compiler;
use crate::{Error, Target, lock};

const PROFILE: &str = "module";

/// Variables that start like this describe the outer build, or its native target.
const INHERITED: &[&str] = &[
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_BUILD_TARGET",
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CLIPPY_",
    "RUSTFLAGS",
];

pub struct Build<'a> {
    pub workspace_root: &'a Path,
    pub target_dir: &'a Path,
    pub target: Target,
    /// Download and install nothing.
    pub offline: bool,
    /// Tells the user what is being installed.
    pub announce: fn(&str),
}

impl<'a> Build<'a> {
    pub fn new(workspace_root: &'a Path, target_dir: &'a Path) -> Self {
        Self {
            workspace_root,
            target_dir,
            target: Target::Bare,
            offline: env::var_os("CARGO_NET_OFFLINE").is_some_and(|value| value == "true"),
            announce: |message| eprintln!("{message}"),
        }
    }

    /// Builds `packages` in one cargo run, and returns each one's name and component.
    pub fn run(&self, packages: &[&str]) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let compiler = Compiler::find(self)?;
        let target_dir =
            std::path::absolute(self.target_dir).map_err(Error::at(self.target_dir))?;
        // Cargo's own lock ends before we have read what it made.
        let _lock = lock(&target_dir)?;
        let mut cargo = self.cargo(&compiler, &target_dir)?;
        cargo.args(packages.iter().flat_map(|name| ["--package", name]));
        let program = compiler.cargo;
        let status = cargo.status();
        if !status.map_err(|cause| Error::NoProgram { program, cause })?.success() {
            return Err(Error::Failed);
        }
        let outputs = target_dir.join(self.target.triple()).join(PROFILE);
        let named = |name: &&str| Ok(((*name).to_owned(), self.component(name, &outputs)?));
        packages.iter().map(named).collect()
    }

    fn cargo(&self, compiler: &Compiler, target_dir: &Path) -> Result<Command, Error> {
        let mut cargo = Command::new(&compiler.cargo);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if INHERITED.iter().any(|start| text.starts_with(start)) {
                cargo.env_remove(name);
            }
        }
        cargo
            .current_dir(self.workspace_root)
            .args(["build", "--lib", "--profile", PROFILE])
            .args(["--config", &format!("profile.{PROFILE}.inherits='release'")])
            .args(["--target", self.target.triple()])
            .args(self.offline.then_some("--offline"))
            .env("CARGO_TARGET_DIR", target_dir)
            .env("CARGO_BUILD_BUILD_DIR", target_dir)
            .env("CARGO_ENCODED_RUSTFLAGS", self.flags(compiler, target_dir)?)
            .env("RUSTC", &compiler.rustc)
            // Empty, since a wrapper in cargo's configuration would replace one that is unset.
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "");
        Ok(cargo)
    }

    fn flags(&self, compiler: &Compiler, target_dir: &Path) -> Result<String, Error> {
        let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let mut flags = Vec::new();
        if self.target == Target::Bare {
            // The SDK supplies this back end.
            flags.push("--cfg=getrandom_backend=\"custom\"".into());
        }
        // Panic messages name source files. The last matching prefix wins. The project's own are
        // relative already, and naming its folder would keep projects from sharing dependencies.
        let folders = [
            (cargo_home.as_deref(), "/cargo"),
            (Some(&compiler.sysroot), "/rust"),
            (Some(target_dir), "/target"),
        ];
        for (folder, name) in folders {
            if let Some(folder) = folder {
                flags.push(format!("--remap-path-prefix={}={name}", folder.display()));
            }
        }
        Ok(flags.join("\x1f"))
    }

    fn component(&self, package: &str, outputs: &Path) -> Result<Vec<u8>, Error> {
        let path = outputs.join(format!("{}.wasm", package.replace('-', "_")));
        if !path.exists() {
            return Err(Error::NoOutput(path));
        }
        let bytes = fs::read(&path).map_err(Error::at(&path))?;
        if self.target == Target::Wasi {
            // Its linker has made a component already.
            return Ok(bytes);
        }
        let encoder = ComponentEncoder::default().validate(true).module(&bytes);
        let component = encoder.and_then(|mut encoder| encoder.encode());
        component.map_err(|problem| Error::Component {
            package: package.to_owned(),
            problem: format!("{problem:#}"),
        })
    }
}
