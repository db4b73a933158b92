//! Copying a running master, restoring it, and what it does when its disk is full.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::harness::guests::{GREETER, second_greeter};
use crate::harness::{BRINE, Daemon, Fleet, eventually};

#[test]
fn a_restored_master_has_its_keys_and_registry_and_repeats_no_job() {
    let (fleet, mut master, [_web1, away]) = Fleet::of(["web1", "db1"]);
    fleet.push(GREETER, &[]).ok();
    let before = fleet.brine(&["--show-jid", "web1", "greeter.hello"]).ok().jid();
    drop(away);
    eventually("db1 to be missed", || !fleet.is_connected("db1"));
    fleet.write("go", "");
    let held = fleet.start_job(&["db1", "cmd.run", &fleet.gated_command(), "--ttl", "1h"]);

    // While it writes.
    std::thread::scope(|scope| {
        let jobs = scope.spawn(|| (0..5).for_each(|_| drop(fleet.result("web1", &["test.ping"]))));
        fleet.brine(&["run", "backup", "saved/monday"]).ok().says(&fleet.at("saved/monday"));
        jobs.join().unwrap();
    });
    assert_eq!(fleet.path("saved/monday").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    fleet.brine(&["run", "backup", "saved/monday"]).exits(1).says("exists already");
    fleet.brine(&["run", "backup.restore", "saved/monday"]).exits(1).says("stop it first");

    // Life goes on: the held job runs, and web1 sees later sets of modules.
    let _db1 = fleet.minion("db1", "");
    fleet.await_state(&held, "db1", "done");
    fleet.push(&second_greeter(), &[]).ok();
    assert_eq!(fleet.result("web1", &["greeter.hello"]), "Howdy, world!");
    master.stop(Signal::SIGKILL);
    fleet.brine(&["run", "backup.restore", "saved/monday"]).exits(1).says("has a database already");
    fleet.brine(&["run", "backup.restore", "saved"]).exits(1).says("is no backup");

    fs::remove_dir_all(fleet.path("master")).unwrap();
    fleet.configure_master("");
    fleet.brine(&["run", "backup.restore", "saved/monday"]).ok();
    let _master = fleet.master("");
    ["web1", "db1"].iter().for_each(|id| fleet.await_minion(id));
    fleet
        .brine(&["*", "greeter.hello"])
        .ok()
        .says("web1:\n    Hello, world!")
        .says("db1:\n    Hello");
    assert_eq!(fleet.state(&before, "web1"), "done");
    assert_eq!(fleet.state(&held, "db1"), "contact lost");
    assert_eq!(fleet.read("runs").lines().count(), 1);
}

#[test]
#[ignore = "needs root, to mount a small disk in a namespace"]
fn a_full_disk_is_a_plain_error_and_loses_nothing() {
    let fleet = Fleet::new();
    fleet.configure_master("auto_accept: True\nstate_dir: disk/state");
    fs::create_dir(fleet.path("master/disk")).unwrap();
    let script = "mount --no-mtab -t tmpfs -o size=96m none master/disk; exec \"$0\" master";
    let mut unshare = fleet.command("unshare");
    unshare.args(["--mount", "--propagation=private", "sh", "-ec", script, BRINE]);
    let master = Daemon::start(&mut unshare, fleet.path("master/log"));
    let _web1 = fleet.minion("web1", "");
    fleet.await_minion("web1");
    let running = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_runs(1);
    fleet.await_state(&running, "web1", "still running");

    // The mount is the master's alone, so it is reached through the master's own root.
    let filler = format!("/proc/{}/root{}", master.pid(), fleet.at("master/disk/filler"));
    assert!(
        fs::write(&filler, vec![1; 96 << 20]).is_err()
            && !fleet.path("master/disk/filler").exists()
    );
    let touch = format!("touch {}", fleet.at("ran"));
    fleet.brine(&["web1", "cmd.run", &touch]).exits(1).says("disk is full");
    fleet.brine(&["key", "-d", "web1", "-y"]).exits(1).says("disk is full");
    fleet.push(GREETER, &[]).exits(1).says("No space left");
    fleet.write("go", "");
    eventually("the result to be turned away", || fleet.read("web1/log").contains("disk is full"));
    assert_eq!(fleet.state(&running, "web1"), "still running");
    fleet.brine(&["run", "backup", "saved"]).ok();

    fs::remove_file(filler).unwrap();
    fleet.await_state(&running, "web1", "done");
    fleet.push(GREETER, &[]).ok();
    assert_eq!(fleet.result("web1", &["greeter.hello"]), "Hello, world!");
    assert!(fleet.read("runs").lines().count() == 1 && !fleet.path("ran").exists());
}
