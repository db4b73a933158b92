//! A job runs at most once, never late, and its result is not lost.

use std::time::Duration;

use brine_model::BootTime;
use brine_protocol::State;
use nix::sys::signal::Signal;

use crate::harness::relay::Relay;
use crate::harness::stand_in::{StandIn, job};
use crate::harness::{BRINE, Daemon, Fleet, PATIENCE, REQUEST_PORT, eventually};

#[test]
fn a_master_restart_needs_no_action_and_loses_no_result() {
    let (fleet, mut master, _minion) = Fleet::of(["web1"]);
    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_runs(1);
    fleet.await_state(&jid, "web1", "still running");
    master.stop(Signal::SIGKILL);
    fleet.write("go", "");

    let _master = fleet.master("");
    fleet.await_state(&jid, "web1", "done");
    assert_eq!(fleet.brine(&["run", "jobs.lookup_jid", &jid]).ok().stdout, "web1:\n    through\n");
    fleet.result("web1", &["test.ping"]);
    fleet.await_runs(1);
}

#[test]
fn a_minion_killed_in_mid_job_reports_interrupted_and_does_not_run_it_again() {
    let (fleet, _master, [mut minion]) = Fleet::of(["web1"]);
    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command(), "--ttl", "1h"]);
    fleet.await_runs(1);
    minion.stop(Signal::SIGKILL);
    fleet.await_state(&jid, "web1", "contact lost");
    fleet.write("go", "");

    let _minion = fleet.minion("web1", "");
    fleet.await_state(&jid, "web1", "interrupted");
    fleet.result("web1", &["cmd.run", "true"]);
    fleet.await_runs(1);
}

#[test]
fn a_lost_acknowledgement_repeats_nothing() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True\nheartbeat_interval: 1");
    let relay = Relay::to(fleet.port(REQUEST_PORT));
    let _minion = fleet.minion("web1", &format!("master: {}", relay.address));
    fleet.await_minion("web1");
    fleet.result("web1", &["cmd.run", "true"]);
    fleet.write("go", "");

    relay.to_master.lose(true);
    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command(), "--ttl", "1h"]);
    master.await_log("The session of web1 ended");
    relay.to_master.lose(false);
    fleet.await_state(&jid, "web1", "done");
    fleet.result("web1", &["cmd.run", "true"]);
    fleet.await_runs(1);
}

#[test]
fn a_job_waits_for_an_absent_minion_until_its_ttl_and_no_longer() {
    let (fleet, mut master, [minion]) = Fleet::of(["web1"]);
    drop(minion);
    eventually("web1 to be missed", || !fleet.is_connected("web1"));
    let touch = |name| format!("touch {}", fleet.at(name));
    fleet.brine(&["web1", "cmd.run", &touch("late"), "-t", "0.2"]).exits(1).says("not delivered: ");
    let held = fleet.start_job(&["web1", "cmd.run", &touch("held"), "--ttl", "1h"]);
    master.stop(Signal::SIGKILL);

    let _master = fleet.master("");
    let _minion = fleet.minion("web1", "");
    fleet.await_state(&held, "web1", "done");
    assert!(fleet.path("held").exists() && !fleet.path("late").exists());
}

#[test]
#[ignore = "needs root, to shift a clock in a namespace"]
fn a_ttl_holds_whatever_the_minions_clock_says() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    fleet.configure_minion("web1", "");
    let boot = |days: u32| {
        let mut unshare = fleet.command("unshare");
        unshare.args(["--time", &format!("--boottime={}", days * 86_400), "--kill-child"]);
        Daemon::start(unshare.args([BRINE, "minion", "-c", "web1"]), fleet.path("web1/log"))
    };
    let mut minion = boot(10);
    for days in [20, 0] {
        fleet.await_minion("web1");
        drop(minion);
        eventually("web1 to be missed", || !fleet.is_connected("web1"));
        let [late, held] = [("late", "0.2"), ("held", "1h")].map(|(word, ttl)| {
            let note = format!("echo {word} >> {}", fleet.at("runs"));
            fleet.start_job(&["web1", "cmd.run", &note, "-t", "0.1", "--ttl", ttl])
        });
        fleet.await_state(&late, "web1", "not delivered");
        minion = boot(days);
        fleet.await_state(&held, "web1", "done");
    }
    assert_eq!(fleet.read("runs"), "held\nheld\n");
}

#[test]
fn a_frozen_minion_refuses_the_job_that_expired_meanwhile() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    fleet.result("web1", &["cmd.run", "true"]);
    minion.signal(Signal::SIGSTOP);
    let sent = fleet
        .brine(&["web1", "cmd.run", &fleet.gated_command(), "-t", "2", "--show-jid"])
        .exits(1)
        .says("contact lost: ");
    minion.signal(Signal::SIGCONT);
    fleet.await_state(&sent.jid(), "web1", "not delivered");
    assert_eq!(fleet.read("runs"), "");
}

#[test]
fn a_running_job_is_waited_for_until_its_minion_goes_silent() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    let mut command = Daemon::start(
        fleet.command(BRINE).args(["web1", "cmd.run", &fleet.gated_command(), "-t", "2"]),
        fleet.path("out"),
    );
    fleet.await_runs(1);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(command.log(), "");
    drop(minion);
    assert_eq!(command.wait().code(), Some(1));
    assert!(
        command.log().contains("contact lost: the minion accepted the job and then went silent")
    );
}

#[tokio::test]
async fn a_minion_runs_a_job_once_however_often_it_is_sent() {
    let fleet = Fleet::new();
    fleet.write("go", "");
    let is_cmd = |bytes: &&&[u8]| String::from_utf8_lossy(bytes).contains(r#"{"name":"cmd","#);
    let cmd = brine_bundled::MODULES.iter().find(is_cmd).unwrap();
    let (repeated, marker) = (job("cmd.run", &[&fleet.gated_command()]), job("cmd.run", &["true"]));
    let in_time = BootTime::now() + 4 * PATIENCE;

    let minion = fleet.minion("web1", "");
    let mut master = StandIn::meet(&fleet).await;
    master.offer(5, "cmd", cmd).await;
    master.send(&repeated, 5, in_time).await;
    master.send(&repeated, 5, in_time).await;
    let (_, first) = master.outcome(false).await;
    let journal =
        fleet.path("web1/var/lib/brine/minion/journal").join(repeated.record.id.to_string());
    eventually("the result to be in the journal", || {
        crate::harness::guests::contains(&std::fs::read(&journal).unwrap(), "through")
    });
    drop((minion, master));

    // Unconfirmed, the result outlives the process.
    let _minion = fleet.minion("web1", "");
    let mut master = StandIn::meet(&fleet).await;
    master.send(&repeated, 5, in_time).await;
    assert_eq!(master.outcome(true).await, (repeated.record.id, first));
    master.send(&repeated, 5, in_time).await;
    master.send(&marker, 5, in_time).await;
    assert_eq!(master.outcome(true).await.0, marker.record.id);

    master.send(&job("cmd.run", &[&fleet.gated_command()]), 5, BootTime::now()).await;
    assert_eq!(master.outcome(true).await.1.state, State::NotDelivered);
    master.offer(4, "cmd", cmd).await;
    master.send(&job("cmd.run", &[&fleet.gated_command()]), 4, in_time).await;
    assert_eq!(master.outcome(true).await.1.state, State::NotDelivered);
    assert_eq!(fleet.read("runs").lines().count(), 1);
}

#[test]
fn a_held_job_is_not_called_undelivered_and_can_be_withdrawn() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    drop(minion);
    eventually("web1 to be missed", || !fleet.is_connected("web1"));
    let held = fleet.brine(&[
        "web1",
        "cmd.run",
        &fleet.gated_command(),
        "-t",
        "0.2",
        "--ttl",
        "1h",
        "--show-jid",
    ]);
    let jid = held.exits(1).says("still running: the job waits up to 35").jid();
    assert_eq!(fleet.state(&jid, "web1"), "still running");
    assert_eq!(fleet.brine(&["run", "jobs.withdraw", &jid]).ok().stdout, "- web1\n");
    assert_eq!(fleet.state(&jid, "web1"), "cancelled");

    let _minion = fleet.minion("web1", "");
    fleet.result("web1", &["cmd.run", "true"]);
    assert_eq!(fleet.read("runs"), "");
}

#[test]
fn taking_a_key_away_ends_the_wait_for_its_job_and_its_place_in_a_batch() {
    let (fleet, _master, _minions) = Fleet::of(["web1", "web2"]);
    let mut command = fleet.command(BRINE);
    command.args(["*", "-b", "1", "cmd.run", &fleet.gated_command()]);
    let mut command = Daemon::start(&mut command, fleet.path("out"));
    fleet.await_runs(1);
    fleet.brine(&["key", "-r", "*", "--include-accepted", "-y"]).ok();
    assert_eq!(command.wait().code(), Some(1));
    for state in ["contact lost: its key was taken away", "not delivered: it has no accepted key"] {
        assert!(command.log().contains(state), "{}", command.log());
    }
}

#[test]
fn four_minions_show_four_states_in_text_and_json_and_late_results_can_be_looked_up() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True");
    let ids = ["busy", "cut", "healthy", "stopped"];
    let [_busy, cut, _healthy, stopped] = ids.map(|id| fleet.minion(id, ""));
    ids.iter().for_each(|id| fleet.await_minion(id));
    fleet.brine(&["*", "cmd.run", "true"]).ok();
    drop(stopped);
    eventually("one to be missed", || !fleet.is_connected("stopped"));

    let script = format!("grep -qa healthy /proc/$PPID/cmdline && exit; {}", fleet.gated_command());
    let jid = fleet.start_job(&["*", "cmd.run", &script, "python_shell=True", "-t", "5"]);
    fleet.await_runs(2);
    // Frozen and deprived of its session, it is cut off with the job in hand.
    cut.signal(Signal::SIGSTOP);
    drop(master);
    let _master = fleet.master("");
    let expected = ["still running", "contact lost", "done", "not delivered"];
    ids.iter().zip(expected).for_each(|(id, state)| fleet.await_state(&jid, id, state));
    let lookup = ["run", "jobs.lookup_jid", &jid, "missing=True"];
    let (text, json) =
        (fleet.brine(&lookup), fleet.brine(&[&lookup[..], &["--out=json"]].concat()));
    for (id, state) in ids.iter().zip(expected).filter(|(_, state)| *state != "done") {
        assert!(json.json()[id].as_str().unwrap().contains(state), "{json:?}");
        let shown = format!("{id}:\n    Minion did not return. [No response]\n    {state}: ");
        assert!(text.stdout.contains(&shown), "{text:?}");
    }
    assert_eq!(json.json()["healthy"], "");

    fleet.write("go", "");
    cut.signal(Signal::SIGCONT);
    for late in ["busy", "cut"] {
        fleet.await_state(&jid, late, "done");
        assert_eq!(fleet.brine(&[&lookup[..], &["--out=json"]].concat()).json()[late], "through");
    }
    assert_eq!(fleet.state(&jid, "stopped"), "not delivered");
}

#[test]
fn a_job_that_restarts_its_own_minion_still_gets_a_result() {
    let (fleet, _master, [mut minion]) = Fleet::of(["web1"]);
    // As a service manager that does not wait for the stop, and as one that does.
    let waits = "; while kill -0 $PPID; do sleep 0.05; done";
    for (then, state) in [("", "done"), (waits, "interrupted")] {
        let script = format!("echo >> {}; kill -TERM $PPID{then}", fleet.at("runs"));
        let jid = fleet.start_job(&["web1", "cmd.run", &script, "python_shell=True"]);
        assert!(minion.wait().success());
        eventually("web1 to be missed", || !fleet.is_connected("web1"));
        minion = fleet.minion("web1", "stop_timeout: 1");
        fleet.await_state(&jid, "web1", state);
        fleet.await_minion("web1");
    }
    fleet.await_runs(2);
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_on_a_minion_is_a_plain_error_until_there_is_room() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let (_minion, disk) = fleet.minion_with_disk("web1", "web1/var/lib");
    let filler = disk.join("filler");

    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_runs(1);
    assert!(std::fs::write(&filler, vec![1; 2 << 20]).is_err());
    let refused = fleet.brine(&["web1", "cmd.run", &fleet.gated_command()]).exits(1);
    refused.says("not delivered: the minion's journal failed").says("No space left on device");
    fleet.result("web1", &["test.ping"]);
    fleet.write("go", "");
    fleet.await_state(&jid, "web1", "done");

    std::fs::remove_file(filler).unwrap();
    assert_eq!(fleet.result("web1", &["cmd.run", &fleet.gated_command()]), "through");
    fleet.await_runs(2);
}
