//! Starting and stopping, and what is said when a start cannot work.

use std::net::TcpListener;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::{BRINE_MINION, Fleet, REQUEST_PORT, eventually, run};

#[test]
fn a_start_that_cannot_work_says_why() {
    let fleet = Fleet::new();
    for (options, expected) in [
        ("ret_port: lots", "master.d/test.conf: ret_port: expected a port"),
        ("file_roots:\n\tbase: [/srv]", "master.d/test.conf: line 2"),
        ("gitfs_remotes: [x]", "test.conf: gitfs_remotes: Brine does not support this"),
    ] {
        fleet.configure_master(options);
        fleet.brine(&["master"]).exits(1).says(expected);
    }
    fleet.configure_minion("web1", "id: ../../etc/passwd");
    fleet
        .brine(&["minion", "-c", "web1"])
        .exits(1)
        .says("test.conf: id: \"../../etc/passwd\" is no minion id");

    fleet.configure_master("");
    fleet.brine(&["*", "test.ping"]).exits(1).says("no master is running");
    let taken = TcpListener::bind(fleet.port(REQUEST_PORT)).unwrap();
    for start in [&["master"][..], &["master", "-d"]] {
        fleet
            .brine(start)
            .exits(1)
            .says("is in use by another program; stop that, or set `ret_port`");
    }
    drop(taken);
    let master = fleet.master("auto_acept: True");
    assert_eq!(
        master
            .log()
            .matches("auto_acept: Brine does not know this option (did you mean auto_accept?)")
            .count(),
        1
    );
    fleet.brine(&["master"]).exits(1).says("another master is already running");
}

#[test]
fn sigterm_is_a_clean_stop() {
    let (fleet, mut master, [mut minion]) = Fleet::of(["web1"]);
    assert_eq!(minion.stop(Signal::SIGTERM).code(), Some(0));
    assert_eq!(master.stop(Signal::SIGTERM).code(), Some(0));
    assert_eq!(fleet.path("master/var/run/brine/master").read_dir().unwrap().count(), 0);
}

/// Stops the daemon behind a pid file, also when the test fails.
struct Detached<'a>(&'a Path);

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        let pid = std::fs::read_to_string(self.0).unwrap().trim().parse().unwrap();
        kill(Pid::from_raw(pid), Signal::SIGTERM).unwrap();
        eventually("the pid file to go", || !self.0.exists());
    }
}

#[test]
fn daemons_detach_under_salts_names() {
    let fleet = Fleet::new();
    fleet.configure_master("auto_accept: True");
    fleet.configure_minion("web1", "");
    fleet.brine(&["links", "bin"]).ok();
    let (master_pid, minion_pid) =
        (fleet.path("master.pid"), fleet.path("web1/var/run/brine/minion.pid"));
    run(
        fleet.command(fleet.path("bin/salt-master")).args([
            "-d",
            "-l",
            "info",
            "--pid-file",
            "master.pid",
        ]),
        "",
    )
    .ok();
    let _master = Detached(&master_pid);
    run(fleet.command(BRINE_MINION).args(["-d", "-c", "web1"]), "").ok();
    let _minion = Detached(&minion_pid);
    fleet.await_minion("web1");
    run(fleet.command(fleet.path("bin/salt")).args(["*", "test.ping"]), "").ok().says("True");
    assert!(fleet.read("master/var/log/brine/master").contains("web1 is connected"));
}

#[test]
fn links_never_replace_another_program() {
    let fleet = Fleet::new();
    fleet.write("bin/salt-key", "the real one");
    fleet.brine(&["links", "bin"]).exits(1).says("salt-key exists and is not Brine");
    assert_eq!(fleet.path("bin").read_dir().unwrap().count(), 1);
}

#[test]
fn a_deep_root_dir_is_no_obstacle() {
    let fleet = Fleet::new();
    let _master = fleet.master(&format!("root_dir: {}", fleet.at(&"deep/".repeat(30))));
    fleet.brine(&["run", "manage.up"]).ok();
}

#[test]
fn a_user_without_root_gets_folders_of_their_own() {
    let fleet = Fleet::new();
    let mut call = fleet.command(fleet.program_for_anyone());
    call.args(["call", "--local", "test.ping"]).env_clear().env("HOME", fleet.path("home"));
    std::fs::create_dir_all(fleet.path("home/.config/brine")).unwrap();
    if nix::unistd::geteuid().is_root() {
        std::os::unix::fs::chown(fleet.path("home"), Some(65534), None).unwrap();
        std::os::unix::process::CommandExt::uid(&mut call, 65534);
    }
    run(&mut call, "").ok().says("True");
    assert!(fleet.path("home/.cache/brine/minion/compiled").is_dir());
}
