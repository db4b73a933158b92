//! The job cache, killing jobs, and who may publish them.

use std::os::unix::process::CommandExt;
use std::path::Path;

use serde_json::json;

use crate::harness::{Fleet, eventually, run};

fn stored_jids(fleet: &Fleet) -> Vec<String> {
    fleet
        .brine(&["run", "jobs.list_jobs", "--out=json"])
        .ok()
        .json()
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

#[test]
fn killing_a_job_kills_its_children() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    let script = format!("sh -c '{}' & wait", fleet.gated_command());
    let jid = fleet.start_job(&["web1", "cmd.run", &script]);
    fleet.await_runs(1);
    fleet.await_state(&jid, "web1", "still running");
    assert_eq!(fleet.result("web1", &["saltutil.running"])[0]["jid"], jid);
    assert_eq!(
        fleet.brine(&["run", "jobs.active", "--out=json"]).ok().json()[&jid]["Function"],
        "cmd.run"
    );

    fleet.result("web1", &["saltutil.kill_job", &jid]);
    fleet.await_state(&jid, "web1", "cancelled");
    let grandchild = Path::new("/proc").join(fleet.read("runs").trim()).join("stat");
    eventually("the grandchild to die", || {
        std::fs::read_to_string(&grandchild).map_or(true, |stat| stat.contains(") Z "))
    });
    assert_eq!(
        fleet.brine(&["run", "jobs.exit_success", &jid, "--out=json"]).ok().json(),
        json!({"web1": false})
    );
}

#[test]
fn old_jobs_are_cleared_out_but_not_running_ones() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nloop_interval: 0.1\nkeep_jobs_seconds: 2");
    let minion = fleet.minion("web1", "");
    fleet.await_minion("web1");
    let running = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.result("web1", &["test.ping"]);
    eventually("the ping to be cleared out", || stored_jids(&fleet) == [running.clone()]);
    drop(minion);
    eventually("a gone minion's job to be cleared out", || stored_jids(&fleet).is_empty());
}

#[test]
fn the_job_cache_keeps_to_its_size() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nloop_interval: 0.1\njob_cache_mb: 2");
    let _minion = fleet.minion("web1", "");
    fleet.await_minion("web1");
    for _ in 0..3 {
        let output = fleet.result("web1", &["cmd.run", "head -c 900000 /dev/zero | tr '\\0' x"]);
        assert_eq!(output.as_str().unwrap().len(), 900_000);
    }
    let latest = fleet.start_job(&["web1", "test.ping"]);
    eventually("the oldest to be cleared out", || stored_jids(&fleet).len() < 4);
    assert!(stored_jids(&fleet).contains(&latest));
}

#[test]
fn versions_are_reported_beside_the_masters() {
    let (fleet, _master, [_web1, web2]) = Fleet::of(["web1", "web2"]);
    drop(web2);
    eventually("web2 to be missed", || !fleet.is_connected("web2"));
    let release = env!("CARGO_PKG_VERSION");
    let expected = json!({"Up to date": {"web1": release}, "Minion offline": {"web2": false}, "Master": release});
    assert_eq!(fleet.brine(&["run", "manage.versions", "--out=json"]).ok().json(), expected);
    assert_eq!(
        fleet.brine(&["run", "cache.grains", "web2", "--out=json"]).ok().json()["web2"]["id"],
        "web2"
    );
}

#[test]
#[ignore = "needs root, to run commands as another user"]
fn the_acl_is_checked_on_the_resolved_targets_and_refusals_are_audited() {
    let fleet = Fleet::new();
    let _master = fleet
        .master("auto_accept: True\npublisher_acl:\n  nobody: [test.ping, {'web*': [cmd.run]}]");
    let _minions = ["web1", "db1"].map(|id| fleet.minion(id, "grains: {site: ams}"));
    ["web1", "db1"].iter().for_each(|id| fleet.await_minion(id));
    let brine = fleet.program_for_anyone();
    let as_user = |uid, words: &[&str]| run(fleet.command(&brine).args(words).uid(uid), "");
    let nobody = |words: &[&str]| {
        as_user(nix::unistd::User::from_name("nobody").unwrap().unwrap().uid.as_raw(), words)
    };

    nobody(&["*", "test.ping"]).ok();
    nobody(&["-E", "w.*", "cmd.run", "echo fine"]).ok();
    let touch = format!("touch {}", fleet.at("ran"));
    nobody(&["-G", "site:ams", "cmd.run", &touch])
        .exits(1)
        .says("nobody may not run cmd.run on grain 'site:ams'");
    nobody(&["db1", "test.ping,cmd.run", ",", &touch]).exits(1);
    nobody(&["-I", "password:a*", "--preview-target"]).exits(1).says("may not target by pillar");
    nobody(&["key", "-D", "-y"]).exits(1).says("may not");
    nobody(&["run", "pillar.show_pillar", "db1"]).exits(1).says("may not");
    nobody(&["run", "jobs.lookup_jid", &fleet.start_job(&["db1", "test.ping"])])
        .exits(1)
        .says("may not");
    as_user(54321, &["*", "test.ping"]).exits(1).says("54321 may not");
    assert!(!fleet.path("ran").exists());

    let audit = fleet
        .brine(&["run", "audit.list"])
        .ok()
        .says("nobody: Published job")
        .says("cmd.run on pcre 'w.*'");
    audit
        .says("nobody: Tried to run cmd.run on grain 'site:ams' (refused)")
        .says("54321: Tried to run test.ping");
}
