//! Embeds the SDK and the templates, so that a project needs nothing but the `brine` program.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const EMBEDDED: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "sdk/macro",
    "sdk/manifest",
    "sdk/python/brine",
    "sdk/runtime",
    "sdk/templates",
    "sdk/value",
    "wit",
];

/// Whatever else is there was left by an editor or a tool.
const EXTENSIONS: &[&str] = &["in", "lock", "py", "rs", "toml", "typed", "wit"];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let mut files = Vec::new();
    for path in EMBEDDED {
        println!("cargo::rerun-if-changed=../../{path}");
        collect(&root, Path::new(path), &mut files)?;
    }
    files.sort();
    let list = Path::new(&env::var("OUT_DIR")?).join("files.rs");
    Ok(fs::write(list, format!("&[{}]", files.join(",")))?)
}

fn collect(root: &Path, path: &Path, files: &mut Vec<String>) -> std::io::Result<()> {
    let source = root.join(path);
    let extension = path.extension().unwrap_or_default();
    if source.is_dir() {
        for entry in source.read_dir()? {
            collect(root, &path.join(entry?.file_name()), files)?;
        }
    } else if EXTENSIONS.iter().any(|wanted| extension == *wanted) {
        files.push(format!("({path:?}, include_str!({source:?}))"));
    }
    Ok(())
}
