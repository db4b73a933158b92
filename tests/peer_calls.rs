//! The peer system: minions that publish jobs and call runners.

use std::time::Duration;

use brine_model::{Call, JobId};
use brine_protocol::link::{PeerCall, Request};
use brine_target::{Expression, Kind};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::scripted::Scripted;
use crate::harness::{Daemon, Fleet, PATIENCE, eventually};

/// A call that ended at its timeout, and not at the last answer, would outlast the test's patience.
const LONG: &str = "timeout=3000";

fn start(rules: &str) -> (Fleet, Daemon, [Daemon; 2]) {
    let fleet = Fleet::new();
    let master = fleet.master(&format!("auto_accept: True\n{rules}"));
    let minions = ["web1", "db1"].map(|id| fleet.minion(id, ""));
    ["web1", "db1"].iter().for_each(|id| fleet.await_minion(id));
    (fleet, master, minions)
}

#[test]
fn rules_hold_for_each_target_and_a_refusal_is_no_empty_answer() {
    let (fleet, _master, [_web1, db1]) =
        start("peer: {'web.*': [test.ping, {'db*': [test.arg, cmd.run]}]}");
    let jid = fleet.start_job(&["web1", "publish.publish", "*", "test.ping", LONG]);
    fleet.await_state(&jid, "web1", "done");
    fleet
        .brine(&["run", "jobs.lookup_jid", &jid])
        .ok()
        .says("    db1:\n        True\n    web1:\n        True");
    let publish = |words: &[&str]| fleet.result("web1", &[&["publish.publish"], words].concat());
    assert_eq!(
        publish(&["db1", "test.arg", "arg=[1, 'colour=red']", "timeout=60"]),
        json!({"db1": {"args": [1], "kwargs": {"colour": "red"}}})
    );
    assert_eq!(publish(&["nobody", "test.ping"]), json!({}));
    for (id, target, function) in [
        ("web1", "*", "test.arg"),
        ("web1", "db1", "cmd.run_all"),
        ("web1", "nobody", "test.echo"),
        ("db1", "web1", "test.ping"),
    ] {
        let refused = fleet.brine(&[id, "publish.publish", target, function]).exits(1);
        refused.says(&format!("{id} may not run {function}")).says("see `peer`");
    }
    fleet.brine(&["web1", "publish.runner", "manage.up"]).exits(1).says("see `peer_run`");
    fleet
        .brine(&["run", "audit.list"])
        .ok()
        .says("peer:web1: Published job")
        .says("peer:db1: Tried to run");

    let slow = fleet.result(
        "web1",
        &["publish.full_data", "db1", "cmd.run", &fleet.gated_command(), "timeout=3"],
    );
    assert!(
        matches!(slow["db1"]["state"].as_str(), Some("still running" | "contact lost")),
        "{slow}"
    );
    drop(db1);
    eventually("db1 to be missed", || !fleet.is_connected("db1"));
    assert_eq!(publish(&["db1", "test.ping", "timeout=0.1"]), json!({}));
    let away = fleet.result("web1", &["publish.full_data", "db1", "test.ping", "timeout=0.1"]);
    assert_eq!(away["db1"]["state"], "not delivered");
}

#[test]
fn calls_that_loop_are_cut() {
    let (fleet, _master, _minions) = start("peer: {'.*': ['.*']}");
    fleet
        .brine(&["web1", "publish.publish", "db1", "publish.publish"])
        .exits(1)
        .says("cannot be a call to peers");
    for (id, other) in [("web1", "db1"), ("db1", "web1")] {
        let call = format!(
            "{{mine_function: publish.publish, tgt: {other}, fun: mine.update, timeout: 60}}"
        );
        fleet.write("master/srv/pillar/top.sls", "base: {web1: [web1], db1: [db1]}");
        let pillar = format!("mine_enabled: False\nmine_functions: {{other: {call}}}");
        fleet.write(&format!("master/srv/pillar/{id}.sls"), pillar);
        fleet.result(id, &["saltutil.refresh_pillar"]);
    }
    fleet.result("web1", &["mine.update"]);
    let updates =
        fleet.brine(&["run", "jobs.list_jobs", "search_function=mine.update", "--out=json"]);
    assert_eq!(updates.ok().json().as_object().unwrap().len(), 3);
    fleet.brine(&["run", "mine.get", "db1", "other"]).ok().says("but for other");
}

#[test]
fn a_peer_calls_runners_but_gets_no_more_than_a_minion_may_have() {
    let (fleet, _master, _minions) = start("peer_run: {web1: ['.*'], db1: [manage.present]}");
    let call =
        |id, words: &[&str]| fleet.brine(&[&[id, "publish.runner", "timeout=60"], words].concat());
    call("web1", &["manage.up"]).ok().says("- db1\n    - web1");
    call("db1", &["manage.present", "arg=[tgt=db*]"]).ok().says("db1:\n    - db1\n");
    call("db1", &["manage.up"]).exits(1).says("db1 may not call the runner manage.up");
    call("web1", &["manage.upp"]).exits(1).says("Did you mean 'manage.up'?");
    fleet.result("db1", &["mine.send", "test.ping", "allow_tgt=db*"]);
    assert!(!call("web1", &["mine.get", "[db1, test.ping]"]).ok().stdout.contains("True"));
    for words in [
        &["event.send", "salt/key"][..],
        &["state.event"],
        &["backup", &fleet.at("copy")],
        &["manage.down", "arg=[removekeys=True]"],
        &["mine.update", "arg=[db1, 'mine_functions=[test.ping]']"],
    ] {
        call("web1", words).exits(1).says("peer:web1 may not");
    }
    call("web1", &["manage.present", "['a:b*', pillar]"]).exits(1).says("exact value");
    call("web1", &["backup.restore", "copy"]).exits(1).says("not for minions");
}

#[tokio::test]
async fn a_call_that_is_repeated_after_a_restart_runs_once() {
    let options = "auto_accept: True\npeer: {web1: [cmd.run]}";
    let fleet = Fleet::new();
    let mut master = fleet.master(options);
    let _db1 = fleet.minion("db1", "");
    fleet.await_minion("db1");
    let call = Call::from_words("cmd.run", [fleet.gated_command()]);
    let call = PeerCall { id: JobId::random(), call, timeout: PATIENCE, callers: Vec::new() };
    let request = Request::Publish(Expression::new(Kind::Glob, "db1"), call);

    let mut web1 = Scripted::connect(&fleet, "web1").await;
    let started = async {
        while fleet.read("runs").is_empty() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        early = web1.ask(request.clone()) => panic!("{early:?}"),
        () = started => master.stop(Signal::SIGKILL),
    };
    let _master = fleet.master(options);
    fleet.write("go", "");
    let answer = Scripted::connect(&fleet, "web1").await.ask(request).await.unwrap();
    assert_eq!(answer.traverse("db1:ret", ":"), Some(&"through".into()));
    assert_eq!(fleet.read("runs").lines().count(), 1);
}
