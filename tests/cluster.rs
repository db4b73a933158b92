//! Several masters on one PostgreSQL.

use brine_registry::Digest;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::events::peers::Watcher;
use crate::harness::guests::{GREETER, contains};
use crate::harness::postgres::Postgres;
use crate::harness::{Daemon, Fleet, REQUEST_PORT, eventually, own_address};

/// Two masters' folders; none of them runs yet.
struct Cluster {
    postgres: Postgres,
    first: Fleet,
    second: Fleet,
}

impl Cluster {
    fn new() -> Self {
        Self {
            postgres: Postgres::start(own_address(), &["brine"]),
            first: Fleet::new(),
            second: Fleet::new(),
        }
    }

    fn store(&self) -> String {
        format!("store: {}", self.postgres.url("brine"))
    }

    fn start(&self, options: &str) -> [Daemon; 2] {
        [&self.first, &self.second]
            .map(|fleet| fleet.master(&format!("{}\n{options}", self.store())))
    }

    fn both(&self) -> String {
        format!("master: ['{}', '{}']", self.first.request_port(), self.second.request_port())
    }
}

fn loads(fleet: &Fleet) -> Vec<Value> {
    let masters = fleet.brine(&["run", "manage.masters", "--out=json"]).ok().json();
    masters
        .as_object()
        .unwrap()
        .values()
        .map(|load| json!([load["leads"], load["minions"]]))
        .collect()
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn what_one_master_does_holds_on_all() {
    let cluster = Cluster::new();
    let (masters, Cluster { postgres, first, second }) = (cluster.start(""), &cluster);
    for fleet in [first, second] {
        fleet.write("master/srv/pillar/top.sls", "base: {'*': [secret]}");
        fleet.write(
            "master/srv/pillar/secret.sls",
            "secret: marker-in-pillar\nstore: {{ opts.get('store') }}",
        );
    }
    let (_near, far) = (first.minion("near", ""), second.minion("far", ""));
    eventually("both keys", || first.brine(&["key", "-l", "un"]).stdout.ends_with("far\nnear\n"));
    first.brine(&["key", "-A", "-y"]).ok();
    ["near", "far"].iter().for_each(|id| first.await_minion(id));
    assert_eq!(loads(second), [json!([true, 1]), json!([false, 1])]);

    let events = Watcher::start(second, &[]);
    let ping = first
        .brine(&["--show-jid", "*", "test.ping", "--static"])
        .ok()
        .says("far:\n    True\nnear:\n    True");
    assert_eq!(events.first(&format!("salt/job/{}/ret/near", ping.jid()))["return"], true);
    assert_eq!(second.state(&ping.jid(), "near"), "done");
    assert_eq!(
        first.result("far", &["cmd.run", "seq 20000"]).as_str().unwrap().lines().count(),
        20_000
    );
    assert_eq!(
        first.result("far", &["pillar.items"]),
        json!({"secret": "marker-in-pillar", "store": "None"})
    );
    let stored = "SELECT encode(outcome, 'escape') FROM brine.deliveries UNION SELECT encode(change, 'escape') FROM brine.changes";
    assert!(!postgres.query("brine", stored).contains("marker"));

    first.result("far", &["grains.setval", "rack", "b"]);
    assert_eq!(first.brine(&["-G", "rack:b", "test.ping"]).ok().stdout, "far:\n    True\n");
    first.result("far", &["mine.send", "test.ping"]);
    assert_eq!(second.result("near", &["mine.get", "*", "test.ping"]), json!({"far": true}));

    // From here on no notification arrives.
    postgres.query("brine", "ALTER DATABASE brine CONNECTION LIMIT 0");
    let cut = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE query = 'LISTEN brine'";
    assert_eq!(postgres.query("brine", cut), "2");
    first.push(GREETER, &[]).ok();
    assert!(first.result("far", &["greeter.hello"]).as_str().unwrap().starts_with("Hello"));
    first.brine(&["module", "revoke", &Digest::of(GREETER).to_string()]).ok();
    first.brine(&["far", "greeter.hello"]).exits(1);
    first.brine(&["key", "-d", "far", "-y"]).ok();
    masters[1].await_log("The session of far ended");
    far.await_log("No session with the master");

    first.brine(&["run", "backup", "copy"]).exits(1).says("pg_dump");
    assert!(!masters.iter().any(|master| master.log().contains("marker")));
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn a_master_that_dies_loses_nothing() {
    let cluster = Cluster::new();
    let Cluster { first, second, .. } = &cluster;
    let returner =
        format!("event_return: rawfile_json\nrawfile_json.filename: {}", first.at("rows"));
    let options = format!("{}\nauto_accept: True\n{returner}", cluster.store());
    let mut doomed = first.master(&options);
    let (web1, away) =
        (first.minion("web1", &cluster.both()), first.minion("away", &cluster.both()));
    ["web1", "away"].iter().for_each(|id| first.await_minion(id));
    let _survivor = second.master(&options);
    drop(away);
    eventually("it to be missed", || !second.is_connected("away"));
    second.brine(&["away", "test.ping", "-t", "0.2"]).exits(1).says("not delivered");

    let running = first.start_job(&["web1", "cmd.run", &first.gated_command()]);
    let [held, withdrawn] =
        ["held", "withdrawn"].map(|word| first.start_job(&["away", "test.echo", word, "--ttl=1h"]));
    second.brine(&["run", "jobs.withdraw", &withdrawn]).ok().says("away");
    second.await_state(&running, "web1", "still running");
    eventually("the returner", || first.read("rows").contains(&withdrawn));
    assert_eq!(loads(second), [json!([true, 1]), json!([false, 0])]);
    assert!(!web1.log().contains("quicker"));
    doomed.stop(Signal::SIGKILL);
    first.write("go", "");
    let _away = first.minion("away", &cluster.both());
    second.await_state(&running, "web1", "done");
    second.await_state(&held, "away", "done");
    assert_eq!(second.state(&withdrawn, "away"), "cancelled");
    assert_eq!(first.read("runs").lines().count(), 1);
    eventually("the lead to move", || loads(second) == [json!([true, 2])]);
    eventually("the returner to move", || {
        first.read("rows").contains(&format!("{running}/ret/web1"))
    });
    assert_eq!(first.read("rows").matches(&format!("{running}/ret/web1")).count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL and openssl; and root, to give minions names of their own in a namespace"]
fn minions_spread_over_the_addresses_of_one_name() {
    let cluster = Cluster::new();
    let ([mut doomed, _survivor], Cluster { first, second, .. }) =
        (cluster.start("auto_accept: True"), &cluster);
    first.write("hosts", format!("{} hq.test\n{} hq.test\n", first.address, second.address));
    first.configure_minion("web", &format!("master: hq.test:{REQUEST_PORT}"));
    let swarm = ["swarm", "-c", "web", "--count", "40"];
    let _swarm = Daemon::start(first.with_own_hosts().args(swarm), first.path("web/log"));
    let counts = || Vec::from_iter(loads(second).iter().map(|load| load[1].as_u64().unwrap()));
    eventually("all to connect", || counts().iter().sum::<u64>() == 40);
    assert!(!counts().contains(&0));
    doomed.stop(Signal::SIGKILL);
    assert_eq!(second.brine(&["*", "test.ping"]).ok().stdout.matches("True").count(), 40);
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn masters_keep_their_sessions_while_the_database_is_away() {
    let mut cluster = Cluster::new();
    let masters = cluster.start("auto_accept: True\nheartbeat_interval: 2");
    let Cluster { postgres, first, second } = &mut cluster;
    let minion = second.minion("web1", "");
    first.await_minion("web1");
    let jid = first.start_job(&["web1", "cmd.run", &first.gated_command()]);
    first.await_state(&jid, "web1", "still running");

    postgres.kill();
    first.brine(&["web1", "test.ping"]).exits(1).says("the cluster's database is away");
    first.write("go", "");
    minion.await_log("A result is not stored yet");
    assert!(first.is_connected("web1") && second.is_connected("web1"));
    postgres.resume();
    eventually("service", || first.brine(&["web1", "test.ping"]).code == 0);
    first.await_state(&jid, "web1", "done");
    assert_eq!(masters[1].log().matches("web1 is connected").count(), 1);

    // A master that has slept through a part of the log.
    masters[0].signal(Signal::SIGSTOP);
    second.push(GREETER, &[]).ok();
    second.result("web1", &["grains.setval", "rack", "b"]);
    postgres.query(
        "brine",
        "DELETE FROM brine.changes WHERE number < (SELECT max(number) FROM brine.changes)",
    );
    masters[0].signal(Signal::SIGCONT);
    masters[0].await_log("reads everything again");
    first.brine(&["-G", "rack:b", "greeter.hello"]).ok().says("Hello");
    first.brine(&["module", "show", "greeter"]).ok();
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn a_master_moves_into_postgres_whole() {
    let cluster = Cluster::new();
    let Cluster { first, second, .. } = &cluster;
    let blocked =
        format!("event_return: rawfile_json\nrawfile_json.filename: {}", first.at("blocked/rows"));
    first.write("blocked", "");
    let mut alone = first.master(&format!("auto_accept: True\n{blocked}"));
    let minion = first.minion("web1", "");
    first.await_minion("web1");
    first.push(GREETER, &[]).ok();
    first.result("web1", &["mine.send", "greeter.hello"]);
    let done = first.brine(&["--show-jid", "web1", "test.echo", "kept"]).ok().jid();
    drop(minion);
    eventually("it to be missed", || !first.is_connected("web1"));
    let held = first.start_job(&["web1", "greeter.hello", "--ttl=1h"]);
    let questions: [&[&str]; 7] = [
        &["key", "-F"],
        &["module", "list"],
        &["run", "audit.list"],
        &["run", "cache.grains"],
        &["run", "jobs.list_jobs"],
        &["run", "jobs.list_job", &done],
        &["run", "mine.get", "*", "greeter.hello"],
    ];
    let answers = |fleet: &Fleet| questions.map(|words| fleet.brine(words).ok().stdout);
    let before = answers(first);

    first.configure_master(&cluster.store());
    first.brine(&["run", "store.migrate"]).exits(1).says("the master is running");
    alone.stop(Signal::SIGTERM);
    first.brine(&["master"]).exits(1).says("run `brine run store.migrate`");
    first.brine(&["run", "store.migrate"]).ok().says("deliveries");
    let state = first.path("master/var/lib/brine/master");
    std::fs::copy(state.join("master.db.migrated"), state.join("master.db")).unwrap();
    first.brine(&["run", "store.migrate"]).exits(1).says("belongs to a cluster already");

    let _master =
        second.master(&format!("{}\n{}", cluster.store(), blocked.replace("blocked/", "")));
    assert_eq!(answers(second), before);
    let _minion = first.minion("web1", &format!("master: {}", second.request_port()));
    second.await_state(&held, "web1", "done");
    eventually("the old queue", || {
        contains(first.read("rows").as_bytes(), &format!("{done}/ret/web1"))
    });
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn a_master_that_cannot_join_says_why_and_never_the_password() {
    let cluster = Cluster::new();
    let (store, Cluster { first, second, .. }) = (cluster.store(), &cluster);
    let refused = |options: &str, why: &str| {
        second.configure_master(options);
        let said = second.brine(&["master"]).exits(1).says(why);
        assert!(!said.stderr.contains("marker"), "{}", said.stderr);
    };
    refused(&store.replace("7f3a", "wrong"), "password authentication failed");
    refused(&store.replace("ca.pem", "own.pem"), "invalid peer certificate");
    refused(&format!("{store}&sslmode=disable"), "no encryption");
    refused(&format!("{store}&sslmode=prefer"), "must be verify-full or disable");
    refused(&store.replace("25432", "port"), "is no URL like");
    refused(&store.replace("postgres:", "mysql:"), "expected postgres://");
    refused(&format!("{store}\nclassic_minions: True"), "cannot have this");

    drop(first.master(&store));
    drop(second.master(""));
    std::fs::remove_dir_all(second.path("master/var/lib")).unwrap();
    refused(&store, "the cluster has another key");
    cluster.postgres.query("brine", "UPDATE brine.format SET number = 99");
    refused(&store, "format 99");
}
