//! Builds every crate of `modules/{drivers,execution,returners}` into a component, for the library to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use brine_toolchain::{Build, ROUTE_VARIABLE};
use sha2::{Digest, Sha256};

const EXAMPLE: &str = "brine-module-greeter";

fn main() {
    if let Err(error) = build_modules() {
        eprintln!("Cannot build Brine's modules: {error}");
        std::process::exit(1);
    }
}

fn build_modules() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed={ROUTE_VARIABLE}");
    let sdk_crates = crates_in(&root.join("sdk"))?.into_iter();
    let sources = sdk_crates.map(|name| format!("sdk/{name}"));
    for source in sources.chain(["modules", "wit", "Cargo.lock", "Cargo.toml"].map(str::to_owned)) {
        println!("cargo::rerun-if-changed=../../{source}");
    }

    let mut names = Vec::new();
    for kind in ["drivers", "execution", "returners"] {
        names.extend(crates_in(&root.join("modules").join(kind))?);
    }
    names.sort();
    let names = names.into_iter();
    let packages: Vec<_> = names.map(|name| format!("brine-module-{name}")).collect();
    let packages: Vec<_> = packages.iter().map(String::as_str).chain([EXAMPLE]).collect();
    let target_dir = shared_target_dir(&out_dir);
    let mut build = Build::new(&root, &target_dir);
    build.offline |= cargo_was_started_offline();
    build.announce = |message| println!("cargo::warning={message}");

    let (mut components, mut digests) = (String::new(), String::new());
    for (package, component) in build.run(&packages)? {
        store(&out_dir.join(&package), &component)?;
        if package != EXAMPLE {
            components += &format!("include_bytes!(\"{package}.wasm\"),");
            digests += &format!("*include_bytes!(\"{package}.sha256\"),");
        }
    }
    fs::write(out_dir.join("digests.rs"), format!("&[{digests}]"))?;
    Ok(fs::write(out_dir.join("modules.rs"), format!("&[{components}]"))?)
}

/// Writes a component and its digest, unless they are there: a build script hashes slowly.
fn store(stem: &Path, component: &[u8]) -> std::io::Result<()> {
    let [code, digest] = ["wasm", "sha256"].map(|extension| stem.with_extension(extension));
    if digest.exists() && fs::read(&code).is_ok_and(|stored| stored == component) {
        return Ok(());
    }
    // An interrupted build must not leave one's digest beside another's code.
    fs::write(&code, [])?;
    fs::write(digest, Sha256::digest(component))?;
    fs::write(code, component)
}

/// The names of the crates' folders in `parent`, sorted.
fn crates_in(parent: &Path) -> std::io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in parent.read_dir()? {
        let entry = entry?;
        if entry.path().join("Cargo.toml").exists() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}

/// `target/modules`, beside the profiles' folders, so that every profile and clippy share one build.
fn shared_target_dir(out_dir: &Path) -> PathBuf {
    let scripts = out_dir.ancestors().find(|folder| folder.ends_with("build"));
    let target = scripts.and_then(|scripts| scripts.parent()?.parent());
    target.unwrap_or(out_dir).join("modules")
}

/// Cargo does not tell a build script about `--offline`, but Linux does.
fn cargo_was_started_offline() -> bool {
    let cargo = std::os::unix::process::parent_id();
    let command_line = fs::read(format!("/proc/{cargo}/cmdline")).unwrap_or_default();
    let mut words = command_line.split(|byte| *byte == 0);
    words.any(|word| word == b"--offline" || word == b"--frozen")
}
