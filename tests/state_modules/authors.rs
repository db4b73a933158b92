//! The state function that docs/state-modules.md shows, from its source to a minion.

use serde_json::json;

use super::{assert_failed, outcomes};
use crate::harness::{BRINE, Fleet, checkout, kept, run};

#[test]
fn the_documented_state_runs_on_a_minion() {
    let (fleet, _master, _minions) = Fleet::of(["web1"]);
    let page = std::fs::read_to_string(checkout().join("docs/state-modules.md")).unwrap();
    let (_, example) = page.split_once("## Adding a state").unwrap();
    let block = |language: &str| {
        let (_, rest) = example.split_once(&format!("```{language}\n")).unwrap();
        rest.split("```").next().unwrap().replace("/srv/flags", &fleet.at("flags"))
    };
    fleet.brine(&["module", "new", "flag"]).ok();
    fleet.write("flag/src/lib.rs", block("rust"));
    for words in [&["build"][..], &["push", "--yes"]] {
        let mut brine = fleet.command(BRINE);
        brine.current_dir(fleet.path("flag")).env("CARGO_TARGET_DIR", kept("authors"));
        run(brine.arg("module").args(words), "").ok();
    }
    fleet.write("flags/beta", "off");
    fleet.write("master/srv/salt/it.sls", block("yaml"));
    fleet.write("master/srv/salt/slip.sls", block("yaml").replace("value", "valeu"));
    let apply = |sls, test| {
        outcomes(&fleet.brine(&["--out=json", "web1", "state.apply", sls, test]))["beta"].take()
    };

    let changes = json!({"old": "off", "new": "half"});
    assert_eq!(apply("it", "test=True"), json!([null, "beta would be set", changes]));
    assert_failed(&apply("slip", "test=False"), "did you mean 'value'");
    assert_eq!(fleet.read("flags/beta"), "off");
    assert_eq!(apply("it", "test=False"), json!([true, "beta was set", changes]));
    assert_eq!(apply("it", "test=False"), json!([true, "beta is already set", {}]));
    assert_eq!(fleet.read("flags/beta"), "half");
}
