//! From `brine module new` to the fleet, in folders outside the checkout.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use crate::harness::{BRINE, Fleet, Ran, checkout, from_venv, kept, run};

/// Projects share a target folder, so that the SDK is compiled once. Its files go by name.
static BUILDING: Mutex<()> = Mutex::new(());

fn in_folder(fleet: &Fleet, program: &str, folder: &str) -> Command {
    let mut command = fleet.command(program);
    command.current_dir(fleet.path(folder)).env("CARGO_TARGET_DIR", kept("authors"));
    command
}

fn module(fleet: &Fleet, folder: &str, words: &[&str]) -> Ran {
    run(in_folder(fleet, BRINE, folder).arg("module").args(words), "")
}

fn edit(fleet: &Fleet, file: &str, from: &str, to: &str) {
    assert!(fleet.read(file).contains(from));
    fleet.write(file, fleet.read(file).replacen(from, to, 1));
}

/// `module run` reads the minion's config of the folder that the commands use.
fn author_on(fleet: &Fleet) {
    fleet.write(
        "master/minion",
        format!(
            "root_dir: {}\ncompiled_cache_dir: {}",
            fleet.at("author"),
            kept("compiled").display()
        ),
    );
}

#[test]
fn a_module_goes_from_nothing_to_half_the_fleet_and_back() {
    let _alone = BUILDING.lock();
    let (fleet, _master, _minions) = Fleet::of(["web1", "web2"]);
    let greetings = || {
        let results = fleet.brine(&["*", "demo.hello", "--out=newline_values_only"]).ok().stdout;
        let mut lines: Vec<_> = results.lines().map(str::to_owned).collect();
        lines.sort();
        lines.join(" ")
    };
    module(&fleet, "", &["new", "demo"]).ok();
    run(in_folder(&fleet, "cargo", "demo").arg("test"), "").ok().says("2 passed");
    module(&fleet, "demo", &["build"]).ok();
    module(&fleet, "demo/src", &["push", "--yes"]).ok();
    assert_eq!(greetings(), "Hello, world! Hello, world!");

    edit(&fleet, "demo/src/lib.rs", "Hello, {name}", "Howdy, {name}");
    edit(&fleet, "demo/Cargo.toml", "0.1.0", "0.2.0");
    module(&fleet, "demo", &["push", "--yes"]).exits(1).says("run `brine module build`");
    module(&fleet, "demo", &["build"]).ok();
    let staged = module(&fleet, "demo", &["push", "--yes", "--stage"]).ok().stdout;
    let digest = staged.rsplit(['(', ')']).nth(1).unwrap();
    assert_eq!(greetings(), "Hello, world! Hello, world!");

    module(&fleet, "", &["rollout", "demo@0.2.0", "50%"]).ok();
    assert_eq!(greetings(), "Hello, world! Howdy, world!");
    module(&fleet, "", &["status", "demo"]).ok().says("0.1.0").says("0.2.0");
    module(&fleet, "", &["rollback", "demo"]).ok();
    assert_eq!(greetings(), "Hello, world! Hello, world!");

    module(&fleet, "", &["rollout", "demo@0.2.0", "-G", "id:web2"]).ok();
    let jid = fleet.start_job(&["web2", "demo.hello"]);
    fleet.await_state(&jid, "web2", "done");
    fleet.brine(&["run", "jobs.list_job", &jid]).ok().says("Howdy").says(digest);
    module(&fleet, "", &["promote", "demo"]).ok();
    assert_eq!(greetings(), "Howdy, world! Howdy, world!");

    module(&fleet, "", &["revoke", digest]).ok();
    assert_eq!(greetings(), "Hello, world! Hello, world!");
    module(&fleet, "", &["promote", "demo@0.2.0"]).exits(1).says("has been revoked");
    module(&fleet, "", &["history", "demo"])
        .ok()
        .says("Rolled demo@0.2.0 out to 50% of the fleet")
        .says("Revoked demo@0.2.0");
    module(&fleet, "", &["revoke", "demo@0.1.0"]).ok();
    fleet.brine(&["web1", "demo.hello"]).exits(1).says("'demo.hello' is not available");
}

#[test]
fn the_tutorial_does_what_it_shows() {
    let _alone = BUILDING.lock();
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    author_on(&fleet);
    let page = std::fs::read_to_string(checkout().join("docs/writing-modules.md")).unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let (mut folder, mut commands) = (PathBuf::new(), 0);
    for step in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        match &shlex::split(line).unwrap()[..] {
            [cd, into] if cd == "cd" => folder.push(into),
            [_brine, words @ ..] => {
                let printed =
                    run(in_folder(&fleet, BRINE, folder.to_str().unwrap()).args(words), "")
                        .ok()
                        .stdout;
                let pattern = brine_value::glob::escape(shown.trim_end()).replace("...", "*");
                assert!(
                    brine_value::glob::matches(&pattern, printed.trim_end()),
                    "`{line}` printed:\n{printed}"
                );
                commands += 1;
            }
            [] => panic!("a prompt without a command"),
        }
    }
    assert!(commands >= 5);
}

#[test]
#[ignore = "needs Rust's wasm32-wasip2 target"]
fn a_wasip2_component_runs_within_its_grants() {
    let _alone = BUILDING.lock();
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.write("data/note", "through std");
    module(&fleet, "", &["new", "plain"]).ok();
    let source = format!(
        "#[brine_sdk::module(requests = [\"read:{}\"])]
         mod plain {{
             /// Read a file.
             pub fn read(path: &str) -> std::io::Result<String> {{ std::fs::read_to_string(path) }}
         }}",
        fleet.at("data")
    );
    fleet.write("plain/src/lib.rs", source);
    module(&fleet, "plain", &["build", "--wasi"]).ok();
    module(&fleet, "plain", &["push", "--yes"]).ok();
    assert_eq!(fleet.result("web1", &["plain.read", &fleet.at("data/note")]), "through std");
    fleet.brine(&["web1", "plain.read", &fleet.at("data/../master/master")]).exits(1);
}

#[test]
#[ignore = "needs componentize-py"]
fn a_python_module_runs_on_a_minion() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    module(&fleet, "", &["new", "snake", "--lang", "python"]).ok();
    std::os::unix::fs::symlink(from_venv("").parent().unwrap(), fleet.path("snake/.venv")).unwrap();
    module(&fleet, "snake", &["build"]).ok();
    module(&fleet, "snake", &["push", "--yes"]).ok();
    assert_eq!(fleet.result("web1", &["snake.hello", "name=żółw"]), "Hello, żółw!");
    assert_eq!(
        fleet.result("web1", &["snake.hostname"]),
        std::fs::read_to_string("/etc/hostname").unwrap().trim()
    );
    module(&fleet, "", &["grant", "snake", "--none", "read"]).ok();
    fleet.brine(&["web1", "snake.hostname"]).exits(1).says("may not read /etc/hostname");
}
