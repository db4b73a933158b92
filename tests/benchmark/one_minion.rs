//! One master and one minion: commands, memory, and a large file.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use crate::harness::{self, BRINE, Daemon, Fleet, eventually};
use crate::{report, time};

const RUNS: usize = 200;

pub fn run() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True\nlog_level: warning");
    // As a real one starts: with empty caches, which it fills ahead of need.
    let options = format!(
        "module_prefetch: True\ncompiled_cache_dir: {}\nlog_level: warning",
        fleet.at("compiled")
    );
    let started = Instant::now();
    let minion = fleet.minion("web1", &options);
    fleet.await_minion("web1");
    fleet.result("web1", &["test.ping"]);
    println!("a new minion's first answer: {:.2?}", started.elapsed());
    let file = format!("{}:\n  file.managed: [contents: {{{{ grains.id }}}}]", fleet.at("first"));
    fleet.write("master/srv/salt/first.sls", file);
    fleet.brine(&["web1", "state.apply", "first"]).ok().says("Succeeded: 1 (changed=1)");
    println!("its first state.apply: {:.1?}", started.elapsed());
    let is_ready = |status: &str| status.lines().skip(1).all(|line| line.ends_with("ready"));
    eventually("all modules to be ready", || {
        is_ready(&fleet.brine(&["module", "status"]).ok().stdout)
    });
    println!("all its modules compiled: {:.1?}", started.elapsed());

    let ping = || time(&fleet, &["web1", "test.ping"], "web1:\n    True\n");
    report("brine web1 test.ping", (0..RUNS).map(|_| ping()));
    report(
        "brine web1 cmd.run 'echo hi'",
        (0..RUNS).map(|_| time(&fleet, &["web1", "cmd.run", "echo hi"], "web1:\n    hi\n")),
    );
    let call = ["call", "-c", "web1", "--local", "test.ping"];
    report(
        "brine call --local test.ping",
        (0..RUNS).map(|_| time(&fleet, &call, "local:\n    True\n")),
    );
    fleet.result("web1", &["grains.items"]);
    std::thread::sleep(Duration::from_secs(15));
    println!("idle minion, resident: {:.1} MB", minion.megabytes("VmRSS"));
    println!("idle master, resident: {:.1} MB", master.megabytes("VmRSS"));

    fleet.write("master/srv/salt/large", "");
    let (mut file, mut block) =
        (File::create(fleet.path("master/srv/salt/large")).unwrap(), vec![0; 1 << 20]);
    for _ in 0..1024 {
        fastrand::fill(&mut block);
        file.write_all(&block).unwrap();
    }
    file.sync_all().unwrap();
    let started = Instant::now();
    let copy = ["web1", "cp.get_file", "salt://large", &fleet.at("copy")];
    let mut copying = Daemon::start(fleet.command(BRINE).args(copy), fleet.path("out"));
    let pings = std::iter::from_fn(|| {
        std::thread::sleep(Duration::from_millis(20));
        copying.log().is_empty().then(ping)
    });
    report("test.ping during a 1 GiB cp.get_file", pings);
    assert!(copying.wait().success());
    println!("that copy: {:.1?}", started.elapsed());
    harness::run(fleet.command("cmp").args(["copy", "master/srv/salt/large"]), "").ok();
    println!(
        "peak memory: minion {:.1} MB, master {:.1} MB",
        minion.megabytes("VmHWM"),
        master.megabytes("VmHWM")
    );
}
