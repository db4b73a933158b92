//! SIGHUP, the log, and what a stop does to jobs.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Daemon, Fleet, eventually};

/// Returns once the daemon has said `text` one more time.
fn hang_up(daemon: &Daemon, text: &str) {
    let before = daemon.log().matches(text).count();
    daemon.signal(Signal::SIGHUP);
    eventually(text, || daemon.log().matches(text).count() > before);
}

#[test]
fn a_master_takes_up_a_changed_config_and_keeps_its_sessions() {
    let (fleet, master, [_minion]) = Fleet::of(["web1"]);
    fleet.write("other/top.sls", "base: {'*': [site]}");
    fleet.write("other/site.sls", "place: other");
    fleet.brine(&["-I", "place:other", "test.ping"]).exits(2);
    fleet.brine(&["web1", "publish.publish", "web1", "test.ping"]).exits(1);

    let roots = format!("{{base: [{}]}}", fleet.at("other"));
    fleet.configure_master(&format!(
        "nodegroups: {{front: 'web*'}}\nfile_roots: {roots}\npillar_roots: {roots}\n\
         peer: {{web1: [test.ping]}}\nheartbeat_interval: 3\nlog_level: debug"
    ));
    hang_up(&master, "these take a restart: heartbeat_interval\n");
    fleet.brine(&["-N", "front", "test.ping"]).ok();
    fleet.brine(&["-I", "place:other", "test.ping"]).ok();
    assert_eq!(fleet.result("web1", &["cp.list_master"]), json!(["site.sls", "top.sls"]));
    assert_eq!(
        fleet.result("web1", &["publish.publish", "web1", "test.ping"]),
        json!({"web1": true})
    );
    fleet.minion("web2", "").await_log("not accepted yet");

    for (broken, why) in [("nodegroups: [", "line 2"), ("gitfs_remotes: [x]", "does not support")] {
        fleet.configure_master(broken);
        hang_up(&master, "The config stays as it is");
        assert!(master.log().contains(why));
    }
    fleet.configure_master("");
    fleet.brine(&["-N", "front", "test.ping"]).ok();
    assert_eq!(master.log().matches("web1 is connected").count(), 1);
}

#[test]
fn a_minion_takes_up_a_changed_config_once_its_jobs_have_ended() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    hang_up(&minion, "Read the config again");
    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_runs(1);
    fleet.configure_minion("web1", "grains: {rack: 7}\nmodule_cap: []");
    hang_up(&minion, "waits for running jobs: 1");
    fleet.brine(&["web1", "cmd.run", "true"]).ok();

    fleet.write("go", "");
    fleet.await_state(&jid, "web1", "done");
    eventually("the new grain", || fleet.brine(&["-G", "rack:7", "test.ping"]).code == 0);
    fleet.brine(&["web1", "cmd.run", "true"]).exits(1).says("module_cap");

    fleet.write("web1/in-the-way", "");
    fleet.configure_minion("web1", "state_dir: in-the-way/state");
    hang_up(&minion, "The config stays as it is");
    fleet.brine(&["web1", "cmd.run", "true"]).exits(1).says("module_cap");
    assert_eq!(fleet.read("runs").lines().count(), 1);
}

#[test]
fn a_rotated_log_is_opened_again_and_can_be_json() {
    let fleet = Fleet::new();
    let master = fleet.master("log_file: own.log\nlog_format: json\n\"bad\\n\\\"name\": 1");
    let minion = fleet.minion("web1", "log_file: own.log\nlog_format: json");
    minion.await_log("not accepted yet");
    for (daemon, file) in [(&master, "master/own.log"), (&minion, "web1/own.log")] {
        fs::rename(fleet.path(file), fleet.path("rotated")).unwrap();
        hang_up(daemon, "Read the config again");
        eventually("the new file", || fleet.read(file).contains("Read the config again"));
        let rotated = fleet.read("rotated");
        assert!(!rotated.is_empty() && !rotated.contains("Read the config again"));
        for line in rotated.lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            assert!(["timestamp", "level", "message"].iter().all(|field| entry[field].is_string()));
        }
    }
}

#[test]
fn a_stopping_minion_lets_its_jobs_finish() {
    let (fleet, _master, [mut minion]) = Fleet::of(["web1"]);
    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_runs(1);
    minion.signal(Signal::SIGTERM);
    minion.await_log("running jobs have 60 s to finish: 1");
    let later = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.write("go", "");
    assert_eq!(minion.wait().code(), Some(0));
    assert_eq!(fleet.state(&jid, "web1"), "done");
    assert_eq!(fleet.read("runs").lines().count(), 1);

    let _minion = fleet.minion("web1", "");
    fleet.await_state(&later, "web1", "done");
}

#[test]
fn programs_outlive_a_minion_that_cannot_wait_for_them() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let mut minion = fleet.minion("web1", "stop_timeout: 0");
    fleet.await_minion("web1");
    // Each prints more than a pipe holds, once the minion is gone.
    let program =
        format!("{} && seq 100000 && echo alive >> {}", fleet.gated_command(), fleet.at("ends"));
    fleet.brine(&["web1", "cmd.run", &format!("({program}) &")]).ok();
    let jid = fleet.start_job(&["web1", "cmd.run", &program]);
    fleet.await_runs(2);
    assert_eq!(minion.stop(Signal::SIGTERM).code(), Some(0));

    fleet.write("go", "");
    eventually("both programs to finish", || fleet.read("ends") == "alive\nalive\n");
    let _minion = fleet.minion("web1", "");
    fleet.await_state(&jid, "web1", "interrupted");
}
