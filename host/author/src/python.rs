//! Building a Python project with componentize-py.

use std::fs;
use std::path::Path;
use std::process::Command;

use brine_manifest::{Encoding, Function, InvalidManifest, Kind, Manifest, ModuleName};
use brine_manifest::{Rule, SECTION, Version};
use brine_registry::{Interface, InvalidComponent};
use serde::Deserialize;

use crate::project::read_settings;
use crate::{Error, embedded};

pub const SETTINGS: &str = "pyproject.toml";
pub const TOOLS: &str = "Python 3.10 or later, and `pip install componentize-py==0.25.1`";

#[derive(Deserialize)]
struct Settings {
    project: ProjectTable,
    tool: ToolTable,
}

#[derive(Deserialize)]
struct ProjectTable {
    version: Version,
}

#[derive(Deserialize)]
struct ToolTable {
    brine: BrineTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BrineTable {
    #[serde(default)]
    requests: Vec<Rule>,
}

/// What `brine._describe` finds in the source.
#[derive(Deserialize)]
struct Description {
    help: String,
    functions: Vec<Function>,
}

pub fn build(root: &Path, sdk: &Path, name: &ModuleName) -> Result<Vec<u8>, Error> {
    let manifest = manifest(root, sdk, name)?;
    embedded::write(&sdk.join("wit/requested.wit"), &world(&manifest))?;
    let mut componentize = tool(root, "componentize-py");
    componentize.args(["--quiet", "--world", "requested", "--wit-path"]);
    componentize.arg(sdk.join("wit"));
    componentize.args(["componentize", "brine._component"]);
    componentize.arg("--python-path").arg(sdk.join("sdk/python"));
    componentize.args(["--python-path", ".", "--output"]);
    let mut component = output_of(componentize, sdk)?;
    let json = serde_json::to_vec(&manifest).map_err(refused)?;
    component.extend(custom_section(SECTION, &json));
    Ok(component)
}

/// Imports the module in the machine's own Python, which is quick, to read its signatures.
pub fn manifest(root: &Path, sdk: &Path, name: &ModuleName) -> Result<Manifest, Error> {
    let settings: Settings = read_settings(&root.join(SETTINGS))?;
    let mut python = tool(root, "python3");
    // `-m` adds the project's folder.
    python.env("PYTHONPATH", sdk.join("sdk/python"));
    python.env_remove("PYTHONSAFEPATH");
    python.args(["-B", "-m", "brine._describe"]);
    let description = output_of(python, sdk)?;
    let Description { help, functions } = serde_json::from_slice(&description).map_err(refused)?;
    let manifest = Manifest {
        name: name.clone(),
        version: settings.project.version,
        kind: Kind::Execution,
        help,
        encoding: Encoding::Json,
        requests: settings.tool.brine.requests,
        functions,
    };
    manifest.validate().map_err(refused)?;
    Ok(manifest)
}

/// The execution world, with only the imports that `manifest` allows: Python would keep them all.
pub fn world(manifest: &Manifest) -> String {
    let is_allowed = |import: &&str| {
        let needs = Interface::parse(import).map_or(&[][..], |import| import.capabilities());
        needs.is_empty() || needs.iter().any(|need| manifest.requests(*need))
    };
    let execution = embedded::file("wit/execution.wit").lines();
    let imports =
        execution.filter_map(|line| line.trim().strip_prefix("import ")?.strip_suffix(';'));
    let imports = imports.filter(is_allowed).map(|name| format!("    import {name};\n"));
    let imports: String = imports.collect();
    format!("world requested {{\n{imports}    export functions;\n}}\n")
}

/// A program from the project's `.venv` if that has it, or else from `PATH`.
fn tool(root: &Path, name: &str) -> Command {
    let venv = root.join(".venv");
    let own = venv.join("bin").join(name);
    let mut tool = Command::new(if own.exists() { &*own } else { Path::new(name) });
    if venv.is_dir() {
        tool.env("VIRTUAL_ENV", venv);
    }
    tool.current_dir(root);
    tool
}

/// Runs `tool` with one more argument, a file in `scratch`, and returns what it wrote there.
fn output_of(mut tool: Command, scratch: &Path) -> Result<Vec<u8>, Error> {
    let output = tempfile::NamedTempFile::new_in(scratch).map_err(Error::at(scratch))?;
    let program = tool.get_program().display().to_string();
    match tool.arg(output.path()).status() {
        Ok(status) if status.success() => fs::read(&output).map_err(Error::at(output.path())),
        Ok(_) => Err(Error::PythonToolFailed(program)),
        Err(cause) => Err(Error::NoPythonTool { program, cause }),
    }
}

fn custom_section(name: &str, data: &[u8]) -> Vec<u8> {
    const CUSTOM: u8 = 0;
    let body = [&with_length(name.as_bytes()), data].concat();
    [vec![CUSTOM], with_length(&body)].concat()
}

/// `bytes` after their count, which is in LEB128.
fn with_length(bytes: &[u8]) -> Vec<u8> {
    let (mut encoded, mut length) = (Vec::new(), bytes.len());
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    encoded.push(length as u8);
    encoded.extend(bytes);
    encoded
}

fn refused(problem: impl Into<InvalidManifest>) -> Error {
    InvalidComponent::from(problem.into()).into()
}
