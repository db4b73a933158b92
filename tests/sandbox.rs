//! What a module can and cannot do to a minion. The engine's own tests cover each guard.

use serde_json::json;

use crate::harness::{BRINE, Fleet, eventually, run};

#[test]
fn a_guest_that_runs_wild_fails_its_job_and_the_minion_answers_the_next() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    fleet.push_probe();
    fleet
        .brine(&[
            "module",
            "limit",
            "probe",
            "--compute-seconds=1",
            "--memory-mb=32",
            "--output-mb=1",
        ])
        .ok();
    for (call, expected) in [
        (&["probe.spin"][..], "computed for more than 1 s"),
        (&["probe.overflow"], "the module crashed"),
        (&["probe.hog"], "more than 32 MB of memory"),
        (&["probe.flood", "2000000"], "larger than 1 MB"),
        (&["probe.panic", "out of cheese"], "out of cheese"),
        (&["probe.recurse"], "calls between modules go deeper than 8"),
    ] {
        fleet.brine(&[&["web1"], call].concat()).exits(1).says(expected);
        fleet.result("web1", &["test.ping"]);
    }
    assert!(!minion.log().contains("No session"));
}

#[test]
fn a_busy_minion_queues_jobs_visibly_and_still_answers() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nheartbeat_interval: 1");
    let minion = fleet.minion("web1", "process_count_max: 1");
    fleet.await_minion("web1");
    fleet.push_probe();
    fleet.result("web1", &["probe.echo", "compiled"]);
    let spinning = fleet.start_job(&["web1", "probe.spin"]);
    fleet.await_state(&spinning, "web1", "still running");
    let waiting = fleet.start_job(&["web1", "probe.echo", "later"]);
    eventually("the queue to show", || {
        fleet.result("web1", &["saltutil.find_job", &waiting])["queued"] == true
    });

    // Longer than three heartbeats.
    std::thread::sleep(std::time::Duration::from_secs(4));
    fleet.result("web1", &["test.ping"]);
    assert_eq!(fleet.state(&waiting, "web1"), "still running");
    fleet.result("web1", &["saltutil.kill_job", &spinning]);
    fleet.await_state(&spinning, "web1", "cancelled");
    fleet.await_state(&waiting, "web1", "done");
    assert!(!minion.log().contains("No session"));
}

#[test]
fn a_module_is_allowed_on_one_minion_and_the_refusal_on_another_prints_its_cure() {
    let (fleet, _master, _minions) = Fleet::of(["web1", "db1"]);
    fleet.push_probe();
    fleet.write("it's data", "content");
    let read = ["probe.read", &fleet.at("it's data")];
    fleet.brine(&["module", "grant", "probe", "--none", "write", "--target", "db*"]).ok();
    assert_eq!(fleet.result("web1", &read), "content");
    let refused = fleet.brine(&[&["db1"], &read[..]].concat()).exits(1).says("may not read");

    let (_, cure) = refused.stdout.split_once("brine ").unwrap();
    run(fleet.command("sh").args(["-c", &format!("{BRINE} {cure}")]), "").ok();
    assert_eq!(fleet.result("db1", &read), "content");
    fleet.brine(&["db1", "probe.read", &fleet.at("master/master")]).exits(1).says("may not read");

    fleet.brine(&["module", "grant", "probe", "--none", "run", "--target", "dv1"]).exits(2);
    fleet.brine(&["module", "grant", "probe", "--reset"]).ok();
    fleet.result("db1", &["probe.read", &fleet.at("master/master")]);
}

#[test]
fn calling_a_stronger_module_is_itself_a_grant_and_the_minions_cap_binds_the_callee() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let _minions =
        [fleet.minion("web1", ""), fleet.minion("capped", "module_cap: ['call:*', 'grains:*']")];
    ["web1", "capped"].iter().for_each(|id| fleet.await_minion(id));
    fleet.push_probe();
    let through_cmd = |id| fleet.brine(&[id, "probe.call", "cmd.run", "echo reached"]);

    fleet.brine(&["module", "grant", "probe", "--none", "run", "--only", "call:test.*"]).ok();
    through_cmd("web1").exits(1).says("brine module grant probe 'call:cmd.run' --target web1");
    fleet.brine(&["module", "grant", "probe", "call:cmd.run"]).ok();
    through_cmd("web1").ok().says("reached");
    through_cmd("capped").exits(1).says("module_cap");
}

#[test]
fn grants_follow_grains_and_pillar_and_reach_only_their_keys() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [data]}");
    fleet.write(
        "master/srv/pillar/data.sls",
        "app: {port: 80}\ndb: {password: x}\ntier: {{ grains.get('tier', 'none') }}",
    );
    fleet.push_probe();
    fleet.result("web1", &["grains.setval", "tier", "open"]);
    fleet
        .brine(&["module", "grant", "probe", "--only", "pillar:app", "-I", "--target", "tier:open"])
        .ok();
    assert_eq!(fleet.result("web1", &["probe.pillar", "app"]), json!({"port": 80}));
    fleet.brine(&["web1", "probe.pillar", "db:password"]).exits(1).says("pillar:db:password");

    fleet.result("web1", &["grains.setval", "tier", "other"]);
    assert_eq!(fleet.result("web1", &["probe.pillar", "db:password"]), "x");
}

#[test]
fn what_systemd_tells_brine_reaches_no_program_of_a_module_or_of_pillar() {
    let fleet = Fleet::new();
    let script =
        "echo $OTHER:$NOTIFY_SOCKET$LISTEN_FDS$WATCHDOG_USEC$INVOCATION_ID$JOURNAL_STREAM:";
    fleet.configure_minion("local", "");
    fleet.write("local/srv/pillar/top.sls", "base: {'*': [seen]}");
    fleet.write("local/srv/pillar/seen.sls", format!("seen: '{{{{ salt.cmd.run('{script}') }}}}'"));
    for call in [["cmd.run", script], ["pillar.get", "seen"]] {
        let mut brine = fleet.command(BRINE);
        brine.args(["call", "-c", "local", "--local", "--out=json"]).args(call);
        brine.env("NOTIFY_SOCKET", fleet.path("notify")).env("OTHER", "kept");
        for name in ["LISTEN_FDS", "WATCHDOG_USEC", "INVOCATION_ID", "JOURNAL_STREAM"] {
            brine.env(name, "0");
        }
        assert_eq!(run(&mut brine, "").ok().json(), json!({"local": "kept::"}));
    }
}
