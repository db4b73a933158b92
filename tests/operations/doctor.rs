//! Each trouble is brought about, named by the doctor with its remedy, and mended.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{
    BRINE, BRINE_MINION, Fleet, PUBLISH_PORT, REQUEST_PORT, Ran, eventually, run,
};

fn of_minion(fleet: &Fleet, id: &str) -> Ran {
    run(fleet.command(BRINE_MINION).args(["doctor", "-c", id]), "")
}

#[test]
fn the_doctor_follows_a_minion_from_no_master_to_a_sound_session() {
    let fleet = Fleet::new();
    fleet.configure_minion("web1", "");
    of_minion(&fleet, "web1").exits(1).says("cannot be reached").says("web1 is not running");

    let _master = fleet.master("");
    let finger = fleet.brine(&["key", "-f", "master.pub", "--out=json"]).ok().json();
    let finger = finger["local"]["master.pub"].as_str().unwrap();
    of_minion(&fleet, "web1").ok().says(finger).says("has not been to it yet");
    assert!(!fleet.path("web1/etc").exists() && !fleet.path("web1/var").exists());
    assert!(!fleet.brine(&["key", "-L"]).ok().stdout.contains("web1"));

    let minion = fleet.minion("web1", "");
    minion.await_log("not accepted yet");
    let own = fleet.brine(&["key", "-f", "web1", "--out=json"]).ok().json();
    let own = own["minions_pre"]["web1"].as_str().unwrap();
    of_minion(&fleet, "web1").exits(1).says("brine key -a web1").says(own).says("web1 is running");
    fleet.brine(&["doctor"]).ok().says("These keys wait to be accepted: web1");

    fleet.brine(&["key", "-y", "-a", "web1"]).ok();
    fleet.result("web1", &["test.ping"]);
    of_minion(&fleet, "web1").ok().says("It trusts all").says("Failures: 0. Warnings: 0.");
    fleet.brine(&["doctor"]).ok().says("connected: 1 of 1").says("Failures: 0. Warnings: 0.");

    fleet.configure_minion("web1", "publish_port: 24507");
    of_minion(&fleet, "web1").exits(1).says(&format!("no job can come from {}", fleet.port(24507)));
    fleet.configure_minion("web1", &format!("master: {}", fleet.port(PUBLISH_PORT)));
    of_minion(&fleet, "web1").exits(1).says("does not answer as a Brine master");
    fleet.configure_minion("web1", "");
    fleet.brine(&["key", "-y", "--include-accepted", "-r", "web1"]).ok();
    fleet.brine(&["doctor", "-c", "web1"]).exits(1).says("has rejected this minion's key");
}

#[test]
fn the_doctor_notices_a_master_with_another_key() {
    let (fleet, master, [minion]) = Fleet::of(["web1"]);
    drop((master, minion));
    fs::remove_dir_all(fleet.path("master/etc")).unwrap();
    fs::remove_dir_all(fleet.path("master/var")).unwrap();
    let _master = fleet.master("");
    let pin = "web1/etc/brine/pki/minion/minion_master.key.pub";
    let pinned = fleet.read(pin);
    of_minion(&fleet, "web1").exits(1).says("its key has changed to").says(&fleet.at(pin));
    fleet.configure_minion("web1", &format!("master_finger: '{}'", ["ab"; 32].join(":")));
    of_minion(&fleet, "web1").exits(1).says("which is not `master_finger`");
    assert_eq!(fleet.read(pin), pinned);
}

#[test]
fn both_ends_name_the_modules_that_a_minion_refuses() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    fleet.brine(&["module", "keygen", "own"]).ok();
    let key = fleet.read("own.pub");
    let _minion = fleet.minion("web1", &format!("module_publishers:\n  {}: ['*']", key.trim()));
    for doctor in [&["doctor", "-c", "web1"][..], &["doctor"]] {
        eventually("the refusal", || fleet.brine(doctor).stdout.contains("module_publishers`"));
        fleet.brine(doctor).exits(1).says("archive").says("no key that this host trusts");
    }
}

#[test]
fn the_doctor_says_why_a_master_would_not_start() {
    let fleet = Fleet::new();
    fleet.configure_master("file_roots:\n\tbase: [/srv]");
    fleet.brine(&["doctor"]).exits(1).says("test.conf: line 2");

    fleet.write("master/in-the-way", "");
    fleet.configure_master("cachedir: in-the-way/cache");
    fleet.brine(&["doctor"]).exits(1).says("in-the-way, for `cachedir`: it is no folder");

    fleet.configure_master(&format!("store: postgres://brine@{}/brine", fleet.port(25432)));
    fleet.brine(&["doctor"]).exits(1).says("Check `store`");

    fleet.configure_master("");
    let taken = TcpListener::bind(fleet.port(REQUEST_PORT)).unwrap();
    fleet.brine(&["doctor"]).exits(1).says("is in use by another program");
    drop(taken);
    fleet.brine(&["doctor"]).ok().says("It is not running");

    let mut limited = fleet.command("sh");
    limited.args(["-c", r#"ulimit -n 200 && exec "$0" doctor"#, BRINE]);
    run(&mut limited, "").exits(1).says("may open 200 files, and needs up to 2048");
    assert!(!fleet.path("master/var").exists());
}

#[test]
fn the_doctor_warns_of_what_is_open_to_others() {
    let fleet = Fleet::new();
    drop(fleet.master(""));
    let chmod = |path, mode| fs::set_permissions(fleet.path(path), Permissions::from_mode(mode));
    chmod("master/etc/brine/pki/master/master.key", 0o644).unwrap();
    chmod("master/var/lib/brine/master", 0o755).unwrap();
    chmod("master/master", 0o666).unwrap();
    fleet.write("master/srv/pillar/top.sls", "# G@old\r\nbase:\r\n  'G@role:db': [secrets]");
    let report = fleet.brine(&["doctor"]).ok().says("top.sls, line 3: pillar is chosen by a grain");
    report.says("chmod 600").says("chmod 700").says("chmod o-w");
}

#[test]
fn the_doctor_says_when_a_user_lacks_permission() {
    let fleet = Fleet::new();
    fleet.configure_minion("web1", "");
    fs::create_dir(fleet.path("web1/var")).unwrap();
    fs::set_permissions(fleet.path("web1/var"), Permissions::from_mode(0o555)).unwrap();
    let mut doctor = fleet.command(fleet.program_for_anyone());
    if nix::unistd::geteuid().is_root() {
        std::os::unix::process::CommandExt::uid(&mut doctor, 65534);
    }
    let report = run(doctor.args(["doctor", "-c", "web1"]), "").exits(1);
    report.says("web1/var, for `state_dir`: Permission denied");
}
