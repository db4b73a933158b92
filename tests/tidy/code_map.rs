//! The crates depend on each other as the code map in `docs/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use super::read;
use crate::harness::{checkout, run};

struct Crate {
    folder: String,
    /// Not those of its tests.
    dependencies: Vec<String>,
}

fn crates() -> BTreeMap<String, Crate> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(checkout()).args([
        "metadata",
        "--no-deps",
        "--offline",
        "--format-version=1",
    ]);
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let describe = |package: &serde_json::Value| {
        let manifest = text(&package["manifest_path"]);
        let folder = Path::new(&manifest).parent().unwrap().strip_prefix(checkout()).unwrap();
        let all = package["dependencies"].as_array().unwrap().iter();
        let dependencies =
            all.filter(|it| it["kind"] != "dev").map(|it| text(&it["name"])).collect();
        (text(&package["name"]), Crate { folder: folder.display().to_string(), dependencies })
    };
    run(&mut cargo, "").ok().json()["packages"].as_array().unwrap().iter().map(describe).collect()
}

/// Each row's folders. A bare name is beside the row's first.
fn rows() -> Vec<Vec<String>> {
    let page = read("docs/architecture.md");
    let map = page.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let folders = |line: &str| {
        let names: Vec<_> = line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        let parent = names[0].split('/').next().unwrap();
        let whole = |name: &&str| {
            if name.contains('/') { name.to_string() } else { format!("{parent}/{name}") }
        };
        names.iter().map(whole).collect()
    };
    map.lines().filter(|line| line.starts_with("| `")).map(folders).collect()
}

#[test]
fn each_crate_is_on_the_map_and_depends_only_on_rows_above_it_or_its_own() {
    let (crates, rows) = (crates(), rows());
    rows.iter().flatten().for_each(|folder| assert!(checkout().join(folder).is_dir(), "{folder}"));
    let row_of = |Crate { folder, .. }: &Crate| {
        let has_it =
            |row: &Vec<String>| row.iter().any(|listed| Path::new(folder).starts_with(listed));
        rows.iter().position(has_it).unwrap_or_else(|| panic!("{folder} is not on the map"))
    };
    for user in crates.values() {
        for used in user.dependencies.iter().filter_map(|name| crates.get(name)) {
            assert!(row_of(used) <= row_of(user), "{} depends on {}", user.folder, used.folder);
        }
    }
}

#[test]
fn no_crate_reaches_what_it_must_not_know() {
    let crates = crates();
    let reach = |name: &str| {
        let (mut reached, mut next) = (BTreeSet::new(), crates[name].dependencies.clone());
        while let Some(name) = next.pop() {
            if reached.insert(name.clone()) {
                next.extend(crates.get(&name).into_iter().flat_map(|it| it.dependencies.clone()));
            }
        }
        reached
    };
    assert!(
        reach("brine").is_superset(&["wasmtime", "openssl", "rusqlite"].map(String::from).into())
    );
    for (name, strangers) in [
        ("brine-engine", "brine-wire brine-protocol brine-config"),
        ("brine-wire", "brine-registry brine-engine"),
        ("brine-registry", "brine-wire brine-engine tokio rusqlite"),
        ("brine-master", "brine-engine brine-minion brine-devices openssl"),
        ("brine-minion", "brine-master brine-bundled rusqlite openssl"),
        ("brine-classic", "brine-engine brine-minion"),
    ] {
        let known: Vec<_> = strangers.split(' ').filter(|it| reach(name).contains(*it)).collect();
        assert!(known.is_empty(), "{name} reaches {known:?}");
    }
}
