//! Creating and finding projects. The tests of the `brine` program build and run them.

use std::fs;
use std::path::Path;
use std::process::Command;

use brine_manifest::Manifest;
use brine_manifest::ParameterKind::{Any, Integer, Number, Text};
use tempfile::tempdir;

use crate::{Error, Kind, Language, Project, embedded, new, python};

fn create(name: &str, language: Language, parent: &Path) -> Project {
    new(name, Kind::Execution, language, parent).unwrap()
}

#[test]
fn a_project_is_found_from_any_folder_inside_it() {
    for language in [Language::Rust, Language::Python] {
        let parent = tempdir().unwrap();
        let root = create("my_app", language, parent.path()).root().to_owned();
        let found = Project::find(&root.join(".brine/wit")).unwrap();
        assert_eq!(found.name(), "my_app");
        assert_eq!(found.artifact(), root.join("my_app.wasm"));
        let outside = Project::find(parent.path());
        assert!(matches!(outside, Err(Error::NoProject(_))));
    }
}

#[test]
fn a_refusal_writes_nothing() {
    let parent = tempdir().unwrap();
    fs::create_dir_all(parent.path().join("taken/mine")).unwrap();
    for (name, kind, expected) in [
        ("../up", Kind::Execution, "is no module name"),
        ("taken", Kind::Execution, "exists already"),
        ("a", Kind::Driver, "a driver is written in Rust"),
        ("a", Kind::Returner, "a returner is written in Rust"),
    ] {
        let refusal = new(name, kind, Language::Python, parent.path()).unwrap_err();
        assert!(refusal.to_string().contains(expected), "{refusal}");
    }
    let count = |folder: &str| fs::read_dir(parent.path().join(folder)).unwrap().count();
    assert_eq!([count("."), count("taken")], [1, 1]);
}

#[test]
fn broken_settings_are_named_with_their_line() {
    let parent = tempdir().unwrap();
    let root = create("app", Language::Rust, parent.path()).root().to_owned();
    let settings = root.join("Cargo.toml");
    let text = fs::read_to_string(&settings).unwrap();
    fs::write(&settings, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(Project::find(&root).unwrap().name(), "app");
    fs::write(&settings, "[package]\nname = app").unwrap();
    let problem = Project::find(&root).unwrap_err().to_string();
    assert!(problem.contains("Cargo.toml: TOML parse error at line 2"), "{problem}");
}

#[test]
fn the_sdk_is_restored_without_touching_what_is_right() {
    let parent = tempdir().unwrap();
    let root = create("app", Language::Rust, parent.path()).root().to_owned();
    let [damaged, intact] =
        ["wit/execution.wit", "Cargo.toml"].map(|f| root.join(".brine").join(f));
    fs::write(&damaged, "").unwrap();
    let long_ago = std::time::UNIX_EPOCH;
    fs::File::open(&intact).unwrap().set_modified(long_ago).unwrap();
    embedded::restore_sdk(&root, Language::Rust).unwrap();
    assert!(fs::read_to_string(damaged).unwrap().contains("world module"));
    assert_eq!(fs::metadata(intact).unwrap().modified().unwrap(), long_ago);
}

/// `test` is also one of Brine's own packages, and so is in the lock file that projects start from.
#[test]
fn a_project_resolves_offline_to_our_own_versions() {
    let parent = tempdir().unwrap();
    let root = create("test", Language::Rust, parent.path()).root().to_owned();
    let mut cargo = Command::new(env!("CARGO"));
    let tree = cargo.args(["tree", "--offline"]).current_dir(&root).output().unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let lock = fs::read_to_string(root.join("Cargo.lock")).unwrap();
    let checksums: Vec<_> = lock.lines().filter(|l| l.starts_with("checksum")).collect();
    let ours = embedded::file("Cargo.lock");
    assert!(!checksums.is_empty() && checksums.iter().all(|line| ours.contains(line)));
}

#[test]
fn a_python_world_imports_only_what_is_requested() {
    let json = br#"{"name": "m", "version": "1", "kind": "execution", "requests": ["run:ls"], "functions": []}"#;
    let expected = "world requested {
    import brine:base/runtime@1.0.0;
    import brine:process/process@1.0.0;
    export functions;
}
";
    assert_eq!(python::world(&Manifest::from_json(json).unwrap()), expected);
}

fn python_manifest(source: &str) -> Result<Manifest, Error> {
    let parent = tempdir().unwrap();
    let root = create("app", Language::Python, parent.path()).root().to_owned();
    fs::write(root.join("module.py"), source).unwrap();
    python::manifest(&root, &root.join(".brine"), &"app".parse().unwrap())
}

#[test]
#[ignore = "needs Python 3.10 or later"]
fn a_python_manifest_comes_from_the_signatures() {
    let manifest = python_manifest(
        r#""""A sample."""
from __future__ import annotations
from os.path import join
from typing import Literal
import brine

@brine.function(name="try", aliases=["attempt"], read_only=True)
def try_(a: int, b: brine.Sensitive[str] | None = None, *c: float, d: Literal["x"] = "x", **e):
    """Do it.

        an example
    """

def _private(): ...
"#,
    );
    let manifest = manifest.unwrap();
    let [function, alias] = &manifest.functions[..] else {
        panic!("{manifest:?}");
    };
    assert_eq!(manifest.help, "A sample.");
    assert_eq!(function.to_string(), "try(a, b=None, *c, d='x', **e)");
    assert!(alias.name == "attempt" && alias.read_only && alias.help.starts_with("Do it.\n\n"));
    let parameters = function.parameters.iter();
    let (kinds, sensitive): (Vec<_>, Vec<_>) = parameters.map(|p| (p.kind, p.sensitive)).unzip();
    assert_eq!(kinds, [Integer, Text, Number, Text, Any]);
    assert_eq!(sensitive, [false, true, false, false, false]);

    for mistake in ["", "def f(", "async def f(): ...", "def f(a=object()): ..."] {
        let outcome = python_manifest(mistake);
        assert!(matches!(outcome, Err(Error::PythonToolFailed(_))), "{mistake}");
    }
}
