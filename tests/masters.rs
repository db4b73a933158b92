//! One minion, and two masters that know nothing of each other.

use brine_model::BootTime;
use brine_protocol::State;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::guests::{GREETER, contains, second_greeter};
use crate::harness::stand_in::{StandIn, job};
use crate::harness::{Daemon, Fleet, PATIENCE, REQUEST_PORT, eventually};

const OPEN: &str = "auto_accept: True";
const WATCHFUL: &str = "auto_accept: True\nheartbeat_interval: 1";
const FAILOVER: &str = "master_type: failover";

/// The minion's folder is in the first fleet.
fn minion_of([a, b]: [&Fleet; 2], options: &str) -> Daemon {
    let masters = format!("master: ['{}', '{}']", a.port(REQUEST_PORT), b.port(REQUEST_PORT));
    a.minion("web1", &format!("{masters}\n{options}"))
}

fn await_loss(fleet: &Fleet) {
    eventually("web1 to be missed", || !fleet.is_connected("web1"));
}

#[test]
fn each_master_has_its_own_pillar_modules_and_pinned_key() {
    let (a, b) = (Fleet::new(), Fleet::new());
    for (fleet, name) in [(&a, "a"), (&b, "b")] {
        fleet.write("master/srv/pillar/top.sls", "base: {'*': [own]}");
        fleet.write("master/srv/pillar/own.sls", format!("from: {name}"));
    }
    let (_a, master_b, minion) = (a.master(OPEN), b.master(OPEN), minion_of([&a, &b], ""));
    a.await_minion("web1");
    b.await_minion("web1");
    a.push(GREETER, &[]).ok();
    b.brine(&["web1", "greeter.hello"]).exits(1).says("is not available");
    b.push(&second_greeter(), &[]).ok();
    for (fleet, name, greeting) in [(&a, "a", "Hello"), (&b, "b", "Howdy")] {
        assert_eq!(fleet.result("web1", &["pillar.get", "from"]), name);
        fleet.brine(&["web1", "greeter.hello"]).ok().says(greeting);
    }

    a.result("web1", &["grains.setval", "rack", "r7"]);
    eventually("b to learn the grain", || b.brine(&["-G", "rack:r7", "test.ping"]).code == 0);

    // Even the key of its other master is a changed key.
    drop(master_b);
    let key = "master/etc/brine/pki/master/master.key";
    b.write(key, a.read(key));
    let _impostor = b.master(OPEN);
    minion.await_log("its key has changed");
    assert!(!b.is_connected("web1"));
    a.result("web1", &["test.ping"]);
}

#[test]
fn a_result_waits_across_restarts_for_the_master_that_asked() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let (_a, mut master_b) = (a.master(OPEN), b.master(OPEN));
    let mut minion = minion_of([&a, &b], "");
    b.await_minion("web1");
    let jid = b.start_job(&["web1", "cmd.run", &b.gated_command()]);
    b.await_runs(1);
    master_b.stop(Signal::SIGKILL);
    b.write("go", "");
    eventually("the result to be in the journal", || {
        let files = a.path("web1/var/lib/brine/minion/journal").read_dir().unwrap().flatten();
        let is_entry = |file: &std::fs::DirEntry| file.file_name().len() == 32;
        let mut entries = files.filter(is_entry).filter_map(|file| std::fs::read(file.path()).ok());
        entries.any(|entry| contains(&entry, "through"))
    });
    minion.stop(Signal::SIGKILL);
    await_loss(&a);

    let _minion = minion_of([&a, &b], "");
    a.await_minion("web1");
    a.result("web1", &["cmd.run", "true"]);
    let _b = b.master(OPEN);
    b.await_state(&jid, "web1", "done");
    assert_eq!(b.brine(&["run", "jobs.lookup_jid", &jid]).ok().stdout, "web1:\n    through\n");
    b.await_runs(1);
}

#[tokio::test]
async fn one_job_from_two_masters_runs_once_and_both_get_its_result() {
    let (a, b) = (Fleet::new(), Fleet::new());
    a.write("go", "");
    let is_cmd = |bytes: &&&[u8]| contains(bytes, r#"{"name":"cmd","#);
    let cmd = brine_bundled::MODULES.iter().find(is_cmd).unwrap();
    let [together, later, refused] = [(); 3].map(|()| job("cmd.run", &[&a.gated_command()]));
    let in_time = BootTime::now() + 4 * PATIENCE;

    let mut minion = minion_of([&a, &b], "");
    let (mut first, mut second) = tokio::join!(StandIn::meet(&a), StandIn::meet(&b));
    for master in [&mut first, &mut second] {
        master.offer(1, "cmd", cmd).await;
        master.send(&together, 1, in_time).await;
    }
    let (one, other) = tokio::join!(first.outcome(true), second.outcome(true));
    assert_eq!((&one, one.1.state), (&other, State::Done));

    // What one master was told never ran must not run through the other.
    first.send(&refused, 1, BootTime::now()).await;
    assert_eq!(first.outcome(true).await.1.state, State::NotDelivered);
    second.send(&refused, 1, in_time).await;
    assert_eq!(second.outcome(true).await.1.state, State::NotDelivered);

    first.send(&later, 1, in_time).await;
    let stored = first.outcome(true).await;
    minion.stop(Signal::SIGTERM);
    let _minion = minion_of([&a, &b], "");
    let mut second = StandIn::meet(&b).await;
    second.send(&later, 1, in_time).await;
    let mut returned = second.outcome(true).await;
    while returned.0 != later.record.id {
        returned = second.outcome(true).await;
    }
    assert_eq!(returned, stored);
    assert_eq!(a.read("runs").lines().count(), 2);
}

#[test]
fn failover_leaves_a_silent_master_again_and_again() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let masters = [a.master(WATCHFUL), b.master(WATCHFUL)];
    let _minion = minion_of([&a, &b], FAILOVER);
    let fleets = [&a, &b];
    a.await_minion("web1");
    for round in 0..3 {
        let (used, spare) = (round % 2, (round + 1) % 2);
        masters[used].signal(Signal::SIGSTOP);
        fleets[spare].await_minion("web1");
        fleets[spare].result("web1", &["test.ping"]);
        masters[used].signal(Signal::SIGCONT);
        await_loss(fleets[used]);
    }
}

#[test]
fn after_failover_a_result_still_goes_to_the_master_that_asked() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let (mut master_a, _b) = (a.master(OPEN), b.master(OPEN));
    let _minion = minion_of([&a, &b], FAILOVER);
    a.await_minion("web1");
    assert!(!b.is_connected("web1"));
    let jid = a.start_job(&["web1", "cmd.run", &a.gated_command()]);
    a.await_runs(1);
    master_a.stop(Signal::SIGKILL);
    b.await_minion("web1");
    a.write("go", "");

    let _a = a.master(OPEN);
    a.await_state(&jid, "web1", "done");
    assert!(b.is_connected("web1") && !a.is_connected("web1"));
}

#[test]
fn failback_returns_to_the_first_master_and_a_minion_outlives_having_none() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let options = format!("{FAILOVER}\nmaster_failback: True\nmaster_failback_interval: 0.2");
    let minion = minion_of([&a, &b], &options);
    minion.await_log(&format!("No session with the master {}", b.address));
    let _b = b.master(OPEN);
    b.await_minion("web1");
    a.brine(&["call", "-c", "web1", "test.ping"]).ok();

    let _a = a.master(OPEN);
    a.await_minion("web1");
    await_loss(&b);
    a.result("web1", &["test.ping"]);
}

#[test]
#[ignore = "needs root, to give the minion names of its own in a namespace"]
fn a_masters_name_is_resolved_at_each_attempt() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let master_a = a.master(OPEN);
    let key = "master/etc/brine/pki/master/master.key";
    b.write(key, a.read(key));
    let _b = b.master(OPEN);
    a.configure_minion("web1", &format!("master: hq.test:{REQUEST_PORT}"));
    a.write("hosts", "");
    let minion =
        Daemon::start(a.with_own_hosts().args(["minion", "-c", "web1"]), a.path("web1/log"));
    minion.await_log("its name does not resolve");

    a.write("hosts", format!("{} hq.test\n", a.address));
    a.await_minion("web1");
    a.write("hosts", format!("{} hq.test\n", b.address));
    drop(master_a);
    b.await_minion("web1");
}

#[test]
fn random_master_spreads_minions_over_the_masters() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let _masters = [a.master(OPEN), b.master(OPEN)];
    let masters = format!("master: ['{}', '{}']", a.port(REQUEST_PORT), b.port(REQUEST_PORT));
    let ids: Vec<_> = (0..40).map(|number| format!("d{number}")).collect();
    let options = format!("{masters}\n{FAILOVER}\nrandom_master: True");
    let _proxy = crate::proxy::start(&a, &options, &["--proxyid", &ids.join(",")]);
    let present =
        |fleet: &Fleet| fleet.brine(&["run", "manage.present"]).stdout.matches("- d").count();
    eventually("all to connect", || present(&a) + present(&b) == ids.len());
    assert!(present(&a) > 0 && present(&b) > 0);
}

#[test]
fn mine_data_reaches_every_master_and_a_schedule_fires_once_per_tick() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let (_a, master_b) = (a.master(OPEN), b.master(OPEN));
    let stamp = format!("date +%s.%N >> {}", a.at("ticks"));
    let options = format!(
        "mine_functions: {{test.echo: [hi]}}
schedule: {{tick: {{function: cmd.run, args: ['{stamp}'], seconds: 1, maxrunning: 9}}}}"
    );
    let started = std::time::Instant::now();
    let _minion = minion_of([&a, &b], &options);
    let holds = |fleet: &Fleet, name: &str, value: &str| {
        eventually("the mine to have it", || {
            let got = fleet.brine(&["run", "mine.get", "*", name, "--out=json"]);
            got.code == 0 && got.json() == json!({"web1": value})
        });
    };
    holds(&a, "test.echo", "hi");
    holds(&b, "test.echo", "hi");
    eventually("some ticks", || a.read("ticks").lines().count() >= 4);
    assert!(a.read("ticks").lines().count() as u64 <= started.elapsed().as_secs() + 1);

    drop(master_b);
    a.result("web1", &["mine.send", "note", "mine_function=test.echo", "text=later"]);
    let _b = b.master(OPEN);
    holds(&b, "note", "later");
}
