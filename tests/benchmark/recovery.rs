//! A large fleet through deleted keys and a restart; large results; and the long fault trial.

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../faults/trial/mod.rs"]
mod trial;

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{BRINE, Daemon, Fleet, eventually};
use crate::{report, time};

const MINIONS: usize = 1000;
const DELETED: usize = 20;
const LARGE_RESULTS: usize = 4;

pub fn run() {
    large_fleet();
    large_results();
}

pub fn long_trial() {
    run_trial(&trial::network::TREE);
}

pub fn long_trial_of_a_cluster() {
    run_trial(&trial::network::CLUSTER);
}

fn run_trial(layout: &'static trial::network::Layout) {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    trial::Trial { layout, seed, jobs: 10_000, faults: 200 }.run();
}

/// The minions are one proxy's dummy devices, each with its own key and session.
fn large_fleet() {
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [device]}");
    fleet.write("master/srv/pillar/device.sls", "proxy: {proxytype: dummy}");
    let mut master = fleet.master("log_level: info");
    let ids: Vec<_> = (0..MINIONS).map(|number| format!("device{number}")).collect();
    let options = json!({
        "root_dir": fleet.at("proxy"),
        "master": fleet.port(crate::harness::REQUEST_PORT),
        "proxy": {"ids": ids},
    });
    fleet.write("proxy/proxy", options.to_string());
    let mut command = fleet.command(BRINE);
    let _proxy = Daemon::start(command.args(["proxy", "-c", "proxy"]), fleet.path("proxy/log"));
    let present = || fleet.brine(&["run", "manage.present"]).ok().stdout.matches("- ").count();
    eventually("all to connect", || {
        fleet.brine(&["key", "-A", "-y"]);
        present() == MINIONS
    });
    fleet.brine(&["*", "test.ping"]).ok();

    let before = master.log().len();
    let (deleted, kept) = ids.split_at(DELETED);
    deleted.iter().for_each(|id| drop(fleet.brine(&["key", "-d", id, "-y"]).ok()));
    std::thread::sleep(Duration::from_secs(5));
    fleet.brine(&["*", "test.ping"]).ok();
    let log = master.log().split_off(before);
    let ended = |id: &&String| log.contains(&format!("The session of {id} ended"));
    let (others, begun) = (kept.iter().filter(ended).count(), log.matches(" is connected").count());
    println!("{DELETED} of {MINIONS} keys deleted: {others} other sessions ended, {begun} begun");
    assert_eq!((deleted.iter().filter(ended).count(), others, begun), (DELETED, 0, 0));

    eventually("the deleted to return", || {
        fleet.brine(&["key", "-A", "-y"]);
        present() == MINIONS
    });
    master.stop(Signal::SIGKILL);
    // Long enough for the minions' pauses to have grown to their longest.
    std::thread::sleep(Duration::from_secs(15));
    let started = Instant::now();
    let _master = fleet.master("log_level: info");
    let mut commands = Vec::new();
    eventually("all to return", || {
        let asked = Instant::now();
        let count = present();
        commands.push(asked.elapsed());
        count == MINIONS
    });
    println!("{MINIONS} minions back after a master's restart: {:.1?}", started.elapsed());
    report("brine run manage.present meanwhile", commands.into_iter());
    fleet.brine(&["*", "test.ping"]).ok();
}

fn large_results() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True\nlog_level: warning");
    let minion = fleet.minion("web1", "log_level: warning");
    fleet.await_minion("web1");
    let ping = || time(&fleet, &["web1", "test.ping"], "web1:\n    True\n");
    ping();
    fleet.result("web1", &["cmd.run", "true"]);

    // Random, so that it does not shrink on the way.
    let print = |bytes: usize| format!("base64 -w0 /dev/urandom | head -c {bytes}");
    std::thread::scope(|scope| {
        let large = scope.spawn(|| {
            for _ in 0..LARGE_RESULTS {
                let result = fleet.result("web1", &["cmd.run_stdout", &print(50_000_000)]);
                assert_eq!(result.as_str().unwrap().len(), 50_000_000);
            }
        });
        let pings = std::iter::from_fn(|| {
            std::thread::sleep(Duration::from_millis(20));
            (!large.is_finished()).then(ping)
        });
        report(&format!("test.ping beside {LARGE_RESULTS} results of 50 MB"), pings);
    });
    let [minion, master] = [minion.megabytes("VmHWM"), master.megabytes("VmHWM")];
    println!("peak memory: minion {minion:.0} MB, master {master:.0} MB");
    let too_large = fleet.brine(&["web1", "cmd.run_stdout", &print(70_000_000)]);
    too_large.exits(1).says("larger than 64 MB (limit `output_mb`)");
}
