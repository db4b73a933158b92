//! The guide of docs/migration.md, with real Salt from the first step to a converted machine.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::stock::Release::{Current, Lts};
use super::stock::{Release, config};
use crate::events::peers::Watcher;
use crate::harness::{BRINE_MINION, Daemon, Fleet, checkout, eventually, kept};

const MASTER: &str = "classic_minions: True\ngather_job_timeout: 60\n\
    peer: {'.*': [test.echo]}\npeer_run: {'.*': [manage.present]}";

const EVERYONE: [&str; 3] = ["native", "new", "old"];

/// Longer than one chunk, and no text.
fn binary() -> Vec<u8> {
    (0..600_000_u32).map(|number| (number % 251) as u8).collect()
}

#[test]
#[ignore = "needs Salt 3008.4 and 3006 in BRINE_TEST_VENV and BRINE_TEST_VENV_3006"]
fn a_salt_fleet_moves_to_brine() {
    let fleet = Fleet::new();
    write_trees(&fleet);
    let salt_master = Current.master(&fleet);
    let mined = json!({"who": [{"mine_function": "grains.get"}, "id"]});
    let beacons = json!({"status": [{"interval": 3}, {"time": ["all"]}]});
    let _new = Current.minion(&fleet, "new", json!({"mine_functions": mined, "beacons": beacons}));
    let strict = json!({"mine_functions": mined, "sign_pub_messages": true,
        "encryption_algorithm": "OAEP-SHA224", "signing_algorithm": "PKCS1v15-SHA224"});
    let old = Lts.minion(&fleet, "old", strict);
    let salt_pings =
        |target| Current.run(&fleet, "salt", "salt", &["-L", target, "test.ping", "-t", "3"]);
    eventually("Salt's fleet", || salt_pings("new,old").stdout.matches("True").count() == 2);
    let ask = ["*", "key.finger,key.finger_master", ",", "--static", "--out=json", "-t", "60"];
    let salt_fingers = Current.run(&fleet, "salt", "salt", &ask).ok().json();
    drop(salt_master);

    fleet.configure_master(MASTER);
    let pki = fleet.at("salt/etc/salt/pki/master");
    fleet.brine(&["key", "import", &pki]).ok().says("Imported 2 accepted");
    let fingers = fleet.brine(&["key", "-F", "--out=json"]).ok().json();
    for id in ["new", "old"] {
        assert_eq!(fingers["minions"][id], salt_fingers[id]["key.finger"]);
        assert_eq!(fingers["local"]["classic.pub"], salt_fingers[id]["key.finger_master"]);
    }
    let mut master = fleet.master(MASTER);
    let _native = fleet.minion("native", &format!("mine_functions: {mined}"));
    eventually("its key", || {
        fleet.brine(&["key", "-a", "native", "-y"]).stdout.contains("accepted.")
    });
    EVERYONE.iter().for_each(|id| fleet.await_minion(id));
    fleet.brine(&["key", "-l", "acc"]).ok().says("native\nnew (classic)\nold (classic)\n");

    run_jobs(&fleet);
    apply_states(&fleet);
    share_data(&fleet);

    master.stop(Signal::SIGKILL);
    let master = fleet.master(MASTER);
    assert_eq!(on_all(&fleet, &["test.ping"]), json!({"native": true, "new": true, "old": true}));

    delete_and_accept_again(&fleet, &master);
    let finger = &fingers["local"]["classic.pub"];
    fleet.write("old/etc/salt/minion.d/finger.conf", format!("master_finger: {finger}"));
    let converted = convert(&fleet, &old);
    fleet.brine(&["key", "-l", "acc"]).ok().says("native\nnew (classic)\nold\n");
    assert_eq!(fleet.result("new", &["mine.get", "old", "kept"]), json!({"old": "by hand"}));
    never_falls_back(&fleet, master, converted, &pki);
}

fn write_trees(fleet: &Fleet) {
    let write = |name: &str, content: &str| fleet.write(&format!("master/srv/{name}"), content);
    write("pillar/top.sls", "base: {'*': [role]}");
    write("pillar/role.sls", "role: role of {{ grains.id }}");
    write("salt/top.sls", "base: {'*': [site]}");
    write("salt/files/motd", "{{ pillar.role }}, żółw\n");
    write("salt/files/tree/sub/empty", "");
    fleet.write("master/srv/salt/files/tree/binary", binary());
    write(
        "salt/_modules/own.py",
        "import datetime\ndef when():\n    return datetime.datetime(2026, 1, 2)\n",
    );
    let site = "OUT/motd:\n  file.managed: [source: 'salt://files/motd', template: jinja, makedirs: True]\n\
        OUT/tree:\n  file.recurse: [source: 'salt://files/tree']\n";
    write("salt/site.sls", &site.replace("OUT", &fleet.at("{{ grains.id }}/out")));
}

fn on_all(fleet: &Fleet, call: &[&str]) -> Value {
    fleet.brine(&[&["*", "--static", "--out=json"], call].concat()).ok().json()
}

fn each(value: impl Fn(&str) -> Value) -> Value {
    EVERYONE.iter().map(|id| (id.to_string(), value(id))).collect()
}

fn run_jobs(fleet: &Fleet) {
    assert_eq!(on_all(fleet, &["test.ping"]), each(|_| true.into()));
    assert_eq!(on_all(fleet, &["cmd.run", "pwd", "cwd=/usr"]), each(|_| "/usr".into()));
    let both = on_all(fleet, &["test.ping,test.echo", ",hi"]);
    assert_eq!(both, each(|_| json!({"test.ping": true, "test.echo": "hi"})));
    let failing = ["*", "cmd.run", "exit 3", "--summary"];
    fleet.brine(&failing).exits(1).says("# of minions with errors: 3");
    fleet.brine(&["new", "no.such"]).exits(1).says("'no.such' is not available");
    let by_facts = ["-C", "G@saltversion:3006* and I@role:*old", "test.ping"];
    assert_eq!(fleet.brine(&by_facts).ok().stdout, "old:\n    True\n");

    let pillar = fleet.brine(&["--show-jid", "old", "pillar.items"]).ok().says("role of old");
    fleet.brine(&["run", "jobs.lookup_jid", &pillar.jid()]).says("withheld");

    // It outlasts its timeout, since the minions say that they still run it.
    std::thread::scope(|scope| {
        let long = scope.spawn(|| on_all(fleet, &["-t", "1", "cmd.run", &fleet.gated_command()]));
        fleet.await_runs(3);
        eventually("all three to count as running", || {
            let active = fleet.brine(&["run", "jobs.active", "--out=json"]).ok().json();
            let running = |job: &Value| job["Running"].as_array().unwrap().len();
            active.as_object().unwrap().values().any(|job| running(job) == 3)
        });
        fleet.write("go", "");
        assert_eq!(long.join().unwrap(), each(|_| "through".into()));
    });
}

fn apply_states(fleet: &Fleet) {
    let ran = fleet.brine(&["*", "state.highstate"]).ok();
    assert_eq!(ran.stdout.matches("Succeeded: 2 (changed=2)").count(), 3, "{}", ran.stdout);
    for id in EVERYONE {
        assert_eq!(fleet.read(&format!("{id}/out/motd")), format!("role of {id}, żółw\n"));
        assert_eq!(fs::read(fleet.path(id).join("out/tree/binary")).unwrap(), binary());
        assert!(fleet.path(id).join("out/tree/sub/empty").is_file());
    }
    assert_eq!(fleet.result("new", &["own.when"]), "20260102T00:00:00.000000");
    fleet.brine(&["old", "state.apply", "absent"]).exits(1).says("No matching sls found");
}

fn share_data(fleet: &Fleet) {
    let events = Watcher::start(fleet, &[]);
    on_all(fleet, &["mine.update"]);
    fleet.result("old", &["mine.send", "kept", "mine_function=test.echo", "by hand"]);
    fleet.result("new", &["mine.send", "private", "mine_function=test.ping", "allow_tgt=old"]);
    eventually("the mine", || {
        on_all(fleet, &["mine.get", "*", "who"]) == each(|_| each(|id| id.into()))
    });
    let private = on_all(fleet, &["mine.get", "*", "private"]);
    assert_eq!(private, json!({"native": {}, "new": {}, "old": {"new": true}}));

    for caller in ["new", "native"] {
        let echoes =
            fleet.result(caller, &["publish.publish", "*", "test.echo", "hi", "timeout=60"]);
        assert_eq!(echoes, each(|_| "hi".into()));
    }
    assert_eq!(fleet.result("old", &["publish.publish", "*", "cmd.run", "id"]), json!({}));
    assert_eq!(fleet.result("old", &["publish.runner", "manage.present"]), json!(EVERYONE));

    fleet.result("old", &["event.send", "deploy/done", "{version: 2}"]);
    let sent = events.first("deploy/done");
    assert_eq!((&sent["id"], &sent["data"]["version"]), (&json!("old"), &json!(2)));
    eventually("a beacon", || !events.all("salt/beacon/new/status/*").is_empty());
    Lts.run(fleet, "old", "salt-call", &["test.echo", "from-salt-call"]).ok();
    fleet.brine(&["run", "jobs.list_jobs"]).ok().says("minion:old").says("from-salt-call");
}

fn delete_and_accept_again(fleet: &Fleet, master: &Daemon) {
    fleet.brine(&["key", "-d", "new", "-y"]).ok();
    assert_eq!(on_all(fleet, &["test.ping"]), json!({"native": true, "old": true}));
    master.await_log("Classic minions get a new key");
    eventually("it to ask again", || {
        fleet.brine(&["key", "-l", "un"]).stdout.contains("new (classic)")
    });
    fleet.brine(&["key", "-a", "new", "-y"]).ok();
    assert_eq!(fleet.result("new", &["test.ping"]), true);
}

/// A `brine-minion` that went into the background. It is killed when this is dropped.
struct Detached(std::path::PathBuf);

impl Drop for Detached {
    fn drop(&mut self) {
        if let Ok(pid) = fs::read_to_string(&self.0) {
            let _ = kill(Pid::from_raw(pid.trim().parse().unwrap()), Signal::SIGKILL);
        }
    }
}

fn quick_start() -> String {
    format!("module_prefetch: False\ncompiled_cache_dir: {}", kept("compiled").display())
}

fn convert(fleet: &Fleet, salt_minion: &Daemon) -> Detached {
    let early = ["call", "-c", &config(fleet, "old"), "test.ping"];
    fleet.brine(&early).exits(1).says("old is still a classic minion");

    let state = fs::read(checkout().join("packaging/salt/brine/convert.sls")).unwrap();
    fleet.write("master/srv/salt/brine/convert.sls", state);
    fs::copy(BRINE_MINION, fleet.path("master/srv/salt/brine/brine-minion")).unwrap();
    fleet.write("old/etc/salt/minion.d/brine.conf", quick_start());
    let detached = Detached(fleet.path("old/var/run/brine/minion.pid"));
    let settings = json!({"brine": {"program": fleet.at("old/bin/brine-minion"), "delay": 5, "systemd": false}});
    let apply = ["old", "state.apply", "brine.convert", &format!("pillar={settings}")];
    fleet.brine(&apply).ok();
    eventually("it to be native", || {
        !fleet.brine(&["key", "-l", "classic"]).stdout.contains("old")
    });
    assert!(
        fleet
            .result("old", &["grains.get", "brineversion"])
            .as_str()
            .is_some_and(|it| !it.is_empty())
    );

    fleet.brine(&apply).ok().says("changed=1");
    let status = format!("/proc/{}/status", salt_minion.pid());
    eventually("Salt's minion to stop", || fs::read_to_string(&status).unwrap().contains("zombie"));
    assert!(!fleet.brine(&apply).ok().stdout.contains("changed="));
    detached
}

fn never_falls_back(fleet: &Fleet, mut master: Daemon, converted: Detached, pki: &str) {
    drop(converted);
    master.stop(Signal::SIGTERM);
    fleet.brine(&["key", "-d", "old", "-y"]).ok();
    fleet.brine(&["key", "import", pki]).exits(1).says("Left out old");
    let master = fleet.master(&format!("{MASTER}\nauto_accept: True"));
    let minion = Lts.minion(fleet, "old", json!({}));
    minion.await_log("has rejected this minion's public key");
    master.await_log("claims old, which is native for good");
    assert!(!fleet.brine(&["key", "-L"]).ok().stdout.contains("old"));
}

#[test]
#[ignore = "needs Salt 3008.4 and 3006 in BRINE_TEST_VENV and BRINE_TEST_VENV_3006"]
fn there_is_a_way_back_to_salt() {
    let fleet = Fleet::new();
    let salt_master = Current.master(&fleet);
    // A request that a stopping master cuts off would hold a minion up for minutes.
    let start =
        |release: Release, id| release.minion(&fleet, id, json!({"request_channel_timeout": 15}));
    let (_kept, _old, converted) =
        (start(Current, "kept"), start(Lts, "old"), start(Current, "converted"));
    let await_salts_fleet = || {
        let ping = || Current.run(&fleet, "salt", "salt", &["*", "test.ping", "-t", "3"]);
        eventually("Salt's fleet", || ping().stdout.matches("True").count() == 3);
    };
    await_salts_fleet();
    drop((salt_master, converted));

    fleet.configure_master(MASTER);
    fleet.brine(&["key", "import", &fleet.at("salt/etc/salt/pki/master")]).ok();
    let mut master = fleet.master(MASTER);
    fleet.write("converted/etc/salt/minion.d/brine.conf", quick_start());
    let mut command = fleet.command(BRINE_MINION);
    let mut native = Daemon::start(
        command.args(["-c", &config(&fleet, "converted")]),
        fleet.path("converted/log"),
    );
    ["kept", "old", "converted"].iter().for_each(|id| fleet.await_minion(id));
    assert_eq!(
        on_all(&fleet, &["test.ping"]),
        json!({"converted": true, "kept": true, "old": true})
    );

    native.stop(Signal::SIGTERM);
    master.stop(Signal::SIGTERM);
    let (_salt_master, _converted) = (Current.master(&fleet), start(Current, "converted"));
    await_salts_fleet();
}

#[test]
#[ignore = "needs Salt 3008.4 in BRINE_TEST_VENV"]
fn a_classic_target_ends_in_a_named_state_and_is_sent_a_job_once() {
    let fleet = Fleet::new();
    let options = "classic_minions: True\nauto_accept: True\ngather_job_timeout: 20";
    let mut master = fleet.master(options);
    let start = || Current.minion(&fleet, "web1", json!({"zmq_filtering": true}));
    let minion = start();
    fleet.await_minion("web1");
    let append = |line: &str| format!("echo {line} >> {}", fleet.at("lines"));

    let running = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_state(&running, "web1", "still running");
    drop(minion);
    eventually("it to be away", || !fleet.is_connected("web1"));
    fleet.await_state(&running, "web1", "contact lost");
    fleet.brine(&["web1", "-t", "1", "cmd.run", &append("never")]).exits(1).says("not delivered");
    let held = fleet.start_job(&["web1", "--ttl", "10m", "cmd.run", &append("held")]);

    let _minion = start();
    fleet.await_state(&held, "web1", "done");
    // It has not been acknowledged when the master dies, so a native minion would get it again.
    let slow = format!("{}; {}", append("once"), fleet.gated_command());
    let open = fleet.start_job(&["web1", "--ttl", "10m", "cmd.run", &slow]);
    fleet.await_runs(2);
    master.stop(Signal::SIGKILL);
    let _master = fleet.master(options);
    fleet.await_minion("web1");
    fleet.write("go", "");
    fleet.await_state(&open, "web1", "done");
    fleet.result("web1", &["cmd.run", &append("last")]);
    assert_eq!(fleet.read("lines"), "held\nonce\nlast\n");
}
