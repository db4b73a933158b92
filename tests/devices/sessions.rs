//! When a proxy's sessions open and close.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::{Lab, quiet_host};
use crate::harness::{BRINE, eventually, kept, run};
use crate::peers_ssh::{Asked, PASSWORD, Scripted};

#[test]
fn a_session_lasts_until_it_is_cut_changed_or_idle() {
    let (lab, server) = (Lab::new(), Scripted::start(quiet_host));
    let device = format!("proxytype: ssh, {}", server.pillar(&lab.fleet));
    lab.describe("sw1", &device);
    let master = lab.master();
    let proxy = lab.proxy(&["sw1"]);
    let logins_after_a_job = || {
        assert_eq!(lab.fleet.result("sw1", &["cmd.retcode", "true"]), 0);
        server.logins()
    };
    let change = |more: &str| {
        lab.describe("sw1", &format!("{device}, {more}"));
        lab.fleet.result("sw1", &["saltutil.refresh_pillar"]);
    };
    assert_eq!([logins_after_a_job(), logins_after_a_job()], [1, 1]);
    server.hang_up();
    assert_eq!(logins_after_a_job(), 2);
    change("");
    assert_eq!(logins_after_a_job(), 2);

    change("optional_args: {passwd: n0t-it}");
    let attempt = || lab.fleet.brine(&["sw1", "cmd.run", "true"]).exits(1).says("rejected");
    eventually("the proxy to back off", || attempt().stdout.contains("the next is in"));

    change("idle_timeout: 0.2");
    assert_eq!(logins_after_a_job(), 3);
    eventually("the idle session to close", || server.connections() == 0);
    assert_eq!(logins_after_a_job(), 4);
    assert!(
        ![master.log(), proxy.log()]
            .iter()
            .any(|log| log.contains(PASSWORD) || log.contains("n0t-it"))
    );
}

#[test]
fn jobs_take_turns_and_leave_nothing_to_the_next() {
    let waiting = Arc::new(AtomicUsize::new(0));
    let count = waiting.clone();
    let server = Scripted::start(move |mut device| {
        assert_eq!(device.asked, Asked::Shell);
        count.fetch_add(1, SeqCst);
        while device.line().is_some() {}
        count.fetch_sub(1, SeqCst);
    });
    let lab = Lab::new();
    lab.describe("sw1", &format!("proxytype: probe, {}", server.pillar(&lab.fleet)));
    let _daemons = (lab.master_with_probe(), lab.proxy(&["sw1"]));
    let settled = || lab.fleet.result("sw1", &["probe.settled"]).as_u64().unwrap();
    let before = settled();
    lab.fleet.brine(&["sw1", "probe.http", "no path"]).exits(1);
    assert_eq!(settled(), before + 2);
    lab.fleet.brine(&["sw1", "probe.crash"]).exits(1).says("as asked");
    assert_eq!(settled(), 0);

    let first = lab.fleet.start_job(&["sw1", "probe.talk", "unanswered"]);
    eventually("the job to wait for the device", || waiting.load(SeqCst) == 1);
    let second = lab.fleet.start_job(&["sw1", "probe.settled"]);
    lab.fleet.await_state(&second, "sw1", "still running");
    lab.fleet.brine(&["sw1", "saltutil.kill_job", &first]).ok();
    lab.fleet.await_state(&second, "sw1", "done");
    let job = lab.fleet.brine(&["run", "jobs.lookup_jid", &second, "--out=json"]).ok().json();
    assert_eq!(job["sw1"], 0);
    eventually("the killed job's session to end", || server.connections() == 0);
}

#[test]
fn a_driver_from_outside_the_checkout_serves_a_running_proxy() {
    let (lab, server) = (Lab::new(), Scripted::start(quiet_host));
    let fleet = &lab.fleet;
    lab.describe("sw1", &format!("proxytype: napalm, driver: acme, {}", server.pillar(fleet)));
    let _daemons = (lab.master(), lab.proxy(&["sw1"]));
    fleet.brine(&["sw1", "test.ping"]).exits(1).says("Brine lacks NAPALM's driver 'acme'");

    let in_project = |program: &str, words: &[&str]| {
        let mut command = fleet.command(program);
        command.current_dir(fleet.path("acme")).env("CARGO_TARGET_DIR", kept("authors"));
        run(command.args(words), "").ok()
    };
    let publish = || {
        in_project(BRINE, &["module", "build"]);
        in_project(BRINE, &["module", "push", "--yes"]);
    };
    fleet.brine(&["module", "new", "acme", "--kind", "driver"]).ok();
    in_project("cargo", &["test"]).says("1 passed");
    publish();
    assert_eq!(fleet.result("sw1", &["test.ping"]), true);
    assert_eq!(fleet.result("sw1", &["acme.hello"]), "Hello, sw1!");

    for (file, from, to) in
        [("acme/src/lib.rs", "Hello", "Howdy"), ("acme/Cargo.toml", "0.1.0", "0.2.0")]
    {
        fleet.write(file, fleet.read(file).replacen(from, to, 1));
    }
    publish();
    assert_eq!(fleet.result("sw1", &["acme.hello"]), "Howdy, sw1!");
    assert_eq!(server.logins(), 2);
}
