//! The mine: filling it, reading it, and who may.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Daemon, Fleet, eventually};

const FUNCTIONS: &str = "\u{feff}mine_functions:\r
  test.ping: []\r
  rack: {mine_function: grains.get, key: rack}\r
  private:\r
    - mine_function: test.echo\r
    - for-web\r
    - allow_tgt: 'role:web'\r
    - allow_tgt_type: grain";

fn start(options: &str) -> (Fleet, Daemon, [Daemon; 2]) {
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [mine], db1: [db]}");
    fleet.write("master/srv/pillar/mine.sls", FUNCTIONS);
    fleet.write("master/srv/pillar/db.sls", "engine: postgres");
    let master = fleet.master(&format!("auto_accept: True\n{options}"));
    let minions = [
        fleet.minion("web1", "grains: {role: web, rack: 1}\nmine_functions: {test.ping: {mine_function: test.echo, text: own}}"),
        fleet.minion("db1", "grains: {role: db, rack: 2}"),
    ];
    eventually("the minions to fill the mine by themselves", || {
        runner(&fleet, &["mine.get", "*", "rack"]) == json!({"db1": 2, "web1": 1})
    });
    (fleet, master, minions)
}

fn runner(fleet: &Fleet, words: &[&str]) -> Value {
    fleet.brine(&[&["run", "--out=json"], words].concat()).ok().json()
}

#[test]
fn entries_come_from_config_and_pillar_and_are_read_by_any_target() {
    let (fleet, _master, _minions) = start("nodegroups: {data: 'db*'}");
    let get = |id, words: &[&str]| fleet.result(id, &[&["mine.get"], words].concat());
    assert_eq!(get("db1", &["*", "test.ping"]), json!({"db1": true, "web1": "own"}));
    for (target, kind) in [
        ("d.1", "pcre"),
        ("[db1, nope]", "list"),
        ("role:db", "grain"),
        ("role:d.", "grain_pcre"),
        ("engine:postgres", "pillar"),
        ("data", "nodegroup"),
        ("I@engine:postgres and not web*", "compound"),
    ] {
        assert_eq!(get("web1", &[target, "rack", kind]), json!({"db1": 2}), "{kind}");
    }
    assert_eq!(get("web1", &["*", "rack", "exclude_minion=True"]), json!({"db1": 2}));
    assert_eq!(get("web1", &["db1", "rack,nope"]), json!({"rack": {"db1": 2}}));
    assert_eq!(get("web1", &["nobody", "rack"]), json!({}));
    fleet.brine(&["web1", "mine.get", "a and", "rack", "compound"]).exits(1);
    for (target, kind) in
        [("engine:p*", "pillar"), ("engine:p", "pillar_pcre"), ("I@engine:p*", "compound")]
    {
        fleet
            .brine(&["web1", "mine.get", target, "rack", kind])
            .exits(1)
            .says("minion_pillar_patterns");
    }

    assert_eq!(get("web1", &["db1", "private"]), json!({"db1": "for-web"}));
    assert_eq!(get("db1", &["*", "private"]), json!({}));
    assert_eq!(runner(&fleet, &["mine.get", "db1", "private"]), json!({"db1": "for-web"}));
    assert_eq!(
        fleet.result("db1", &["mine.valid"])["rack"],
        json!({"grains.get": [{"key": "rack"}]})
    );
}

#[test]
fn entries_have_an_age_outlast_a_restart_and_go_with_the_key() {
    let (fleet, mut master, [_web1, db1]) = start("");
    let names = |id: &str| -> Vec<String> {
        let ages = runner(&fleet, &["mine.age"]);
        ages[id].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect()
    };
    fleet.result("web1", &["mine.send", "test.echo", "hi"]);
    fleet.result("web1", &["mine.delete", "private"]);
    assert_eq!(names("web1"), ["rack", "test.echo", "test.ping"]);
    fleet
        .brine(&["web1", "mine.send", "test.ping", "allow_tgt=(", "allow_tgt_type=pcre"])
        .exits(1)
        .says("allow_tgt");
    fleet.brine(&["web1", "mine.send", "cmd.run", "seq 700000"]).exits(1).says("bytes in the mine");
    fleet
        .brine(&["web1", "mine.update", "True", "[test.ping, test.pong]"])
        .exits(1)
        .says("'test.pong' is not available");
    assert_eq!(names("web1"), ["test.ping"]);
    fleet.result("web1", &["mine.flush"]);
    assert!(names("web1").is_empty());
    assert_eq!(runner(&fleet, &["mine.update", "web1"]), json!({"web1": true}));
    assert_eq!(names("web1").len(), 3);

    drop(db1);
    master.stop(Signal::SIGKILL);
    assert_eq!(fleet.call(&["mine.get", "*", "rack"]).ok().json()["local"], json!({}));
    fleet.brine(&["call", "-c", "web1", "mine.get", "*", "rack"]).exits(1).says("no session");
    let _master = fleet.master("");
    eventually("an entry to age", || {
        runner(&fleet, &["mine.age"])["db1"]["rack"].as_u64() > Some(0)
    });
    fleet.brine(&["key", "-d", "db1", "-y"]).ok();
    let _again = fleet.minion("db1", "mine_enabled: False");
    eventually("its key", || {
        fleet.brine(&["key", "-a", "db1", "-y"]).stdout.ends_with("accepted.\n")
    });
    fleet.await_minion("db1");
    assert_eq!(runner(&fleet, &["mine.get", "*", "rack"]), json!({"web1": 1}));
}

#[test]
fn the_master_can_narrow_and_widen_what_minions_read() {
    let (fleet, _master, _minions) =
        start("mine_get: {'web.*': [rack]}\nminion_pillar_patterns: True");
    assert_eq!(
        fleet.result("web1", &["mine.get", "engine:p", "rack", "pillar_pcre"]),
        json!({"db1": 2})
    );
    fleet.brine(&["web1", "mine.get", "*", "test.ping"]).exits(1).says("see `mine_get`");
    fleet.brine(&["db1", "mine.get", "*", "rack"]).exits(1).says("db1 may not read 'rack'");
}
