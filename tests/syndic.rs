//! Trees of masters, and copying a registry between masters that stand apart.

use std::sync::Arc;

use brine_model::JobId;
use brine_protocol::link::{Request, Role};
use brine_protocol::operator::ListJobs;
use brine_protocol::syndic::{Contact, Step, Subtree, SyndicRequest};
use brine_protocol::{Event, Outcome};
use brine_value::map;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::events::peers::{Watcher, event};
use crate::harness::client::Client;
use crate::harness::guests::{GREETER, second_greeter};
use crate::harness::scripted::Scripted;
use crate::harness::{BRINE, Daemon, Fleet, eventually, run};

const ORDERS: &str = "auto_accept: True\norder_masters: True\n";

/// The ids that a target is for, in one line.
fn preview(fleet: &Fleet, target: &[&str]) -> String {
    let listed = fleet.brine(&[&["--preview-target", "--out=json"], target].concat()).ok().json();
    Vec::from_iter(listed.as_array().unwrap().iter().map(|id| id.as_str().unwrap())).join(" ")
}

fn await_loss(fleet: &Fleet, id: &str) {
    eventually(&format!("{id} to be missed"), || !fleet.is_connected(id));
}

#[test]
fn jobs_targets_and_events_pass_through_two_levels() {
    let [top, middle, low] = [(); 3].map(|()| Fleet::new());
    let groups = "nodegroups: {racked: 'G@rack:r1'}";
    let _top = top.master(&format!("{ORDERS}syndics: {{middle: ['web*', 'db*']}}\n{groups}"));
    let _middle = middle.syndic("middle", &top, "order_masters: True\nsyndics: {low: ['*']}");
    low.write("master/srv/pillar/top.sls", "base: {'db*': [db]}");
    low.write("master/srv/pillar/db.sls", "role: database");
    let low_syndic = low.syndic("low", &middle, "");
    let events = Watcher::start(&top, &[]);
    let _minions = [
        top.minion("own", ""),
        middle.minion("web1", "grains: {rack: r1}"),
        middle.minion("foreign", ""),
        low.minion("db1", "grains: {rack: r1}"),
    ];
    let db2 = low.minion("db2", "");
    ["own", "web1", "db1", "db2"].iter().for_each(|id| top.await_minion(id));
    middle.await_minion("foreign");

    let answers = top.brine(&["*", "test.ping", "--static", "--out=json"]).ok().json();
    assert_eq!(answers, json!({"own": true, "web1": true, "db1": true, "db2": true}));
    for (target, ids) in [
        (&["-E", "(web|db)1"][..], "db1 web1"),
        (&["-L", "db2,own"], "db2 own"),
        (&["-G", "rack:r1"], "db1 web1"),
        (&["-P", "rack:r\\d"], "db1 web1"),
        (&["-I", "role:data*"], "db1 db2"),
        (&["-J", "role:d.ta"], "db1 db2"),
        (&["-S", "127.0.0.1"], "db1 db2 own web1"),
        (&["-N", "racked"], "db1 web1"),
        (&["-C", "not N@racked and not I@role:database"], "own"),
    ] {
        assert_eq!(preview(&top, target), ids, "{target:?}");
    }
    top.brine(&["foreign", "test.ping"]).exits(2);
    top.brine(&["db*", "test.ping", "-b", "1"]).ok().says("['db1']").says("['db2']");

    // It passes the syndics in memory, and rests nowhere.
    let secret =
        top.brine(&["--show-jid", "db1", "pillar.get", "role"]).ok().says("database").jid();
    for fleet in [&top, &middle, &low] {
        let stored = fleet.brine(&["run", "jobs.lookup_jid", &secret]).ok().says("db1").stdout;
        assert!(!stored.contains("database"), "{stored}");
    }

    let jid = top.start_job(&["db1", "cmd.run", &top.gated_command()]);
    top.await_runs(1);
    top.await_state(&jid, "db1", "still running");
    top.result("db1", &["saltutil.kill_job", &jid]);
    top.await_state(&jid, "db1", "cancelled");

    top.result("db1", &["event.send", "myco/deployed", "{a: 1}"]);
    let heard = events.first("myco/deployed");
    assert_eq!([&heard["id"], &heard["_syndic"]], ["db1", "middle"]);
    events.first("salt/minion/db1/start");
    events.first("syndic/middle/syndic/low/salt/auth");
    let local = low.start_job(&["db2", "test.ping"]);
    events.first(&format!("syndic/middle/syndic/low/salt/job/{local}/ret/db2"));
    assert_eq!(events.all(&format!("*{jid}/ret/db1")).len(), 1);

    drop(db2);
    await_loss(&top, "db2");
    top.brine(&["db*", "test.ping", "-t", "1"]).exits(1).says("db2:\n    Minion did not return");
    drop(low_syndic);
    await_loss(&top, "db1");
    top.brine(&["db1", "test.ping", "-t", "1"]).exits(1).says("its syndic low is not connected");
    let by_grain = top.brine(&["-G", "rack:r1", "test.ping"]).exits(1).says("web1:\n    True");
    by_grain.says("it may match the target, but its syndic low is not connected");
}

#[test]
fn results_wait_for_the_upper_master_and_held_jobs_for_the_minion() {
    let (top, site) = (Fleet::new(), Fleet::new());
    let options = format!("{ORDERS}syndics: {{site: '*'}}");
    let (master, mut syndic) = (top.master(&options), site.syndic("site", &top, ""));
    let (_web1, web2) = (site.minion("web1", ""), site.minion("web2", ""));
    ["web1", "web2"].iter().for_each(|id| top.await_minion(id));
    drop(web2);
    await_loss(&top, "web2");

    let jid = top.start_job(&["web*", "cmd.run", &top.gated_command(), "--ttl=1h"]);
    top.await_runs(1);
    drop(master);
    top.write("go", "");
    site.await_state(&jid, "web1", "done");
    syndic.stop(Signal::SIGKILL);

    let _master = top.master(&options);
    assert_eq!(preview(&top, &["*"]), "web1 web2");
    assert_eq!(top.state(&jid, "web1"), "contact lost");
    let _syndic = site.syndic("site", &top, "");
    top.await_state(&jid, "web1", "done");
    top.brine(&["run", "jobs.lookup_jid", &jid]).ok().says("through");
    let _web2 = site.minion("web2", "");
    top.await_state(&jid, "web2", "done");
    assert_eq!(top.read("runs").lines().count(), 2);
}

#[test]
fn a_minion_of_two_syndics_runs_a_job_once_and_outlives_either() {
    let [top, middle, a, b] = [(); 4].map(|()| Fleet::new());
    let _top = top.master(&format!("{ORDERS}syndics: {{middle: '*'}}"));
    let _middle = middle.syndic("middle", &top, "order_masters: True\nsyndics: {a: '*', b: '*'}");
    let first = a.syndic("a", &middle, "");
    let masters = format!("master: ['{}', '{}']", a.request_port(), b.request_port());
    let _minion = a.minion("web1", &masters);
    top.await_minion("web1");

    let mut command = top.command(BRINE);
    command.args(["--show-jid", "web1", "cmd.run", &top.gated_command(), "-t", "3"]);
    let mut waiting = Daemon::start(&mut command, top.path("waiting"));
    top.await_runs(1);
    let _second = b.syndic("b", &middle, "");
    b.await_minion("web1");
    drop(first);
    // The minion is still connected, but not by the way that its result must take.
    assert_eq!(waiting.wait().code(), Some(1));
    assert!(waiting.log().contains("contact lost"), "{}", waiting.log());
    assert_eq!(top.result("web1", &["test.ping"]), true);

    top.write("go", "");
    let _first = a.syndic("a", &middle, "");
    top.await_state(&waiting.log()["jid: ".len()..][..20], "web1", "done");
    a.await_minion("web1");
    top.result("web1", &["cmd.run", &top.gated_command()]);
    assert_eq!(top.read("runs").lines().count(), 2);
}

#[test]
fn modules_flow_down_once_with_their_signatures() {
    let (top, site) = (Fleet::new(), Fleet::new());
    let options = format!("{ORDERS}syndics: {{site: '*'}}\nnodegroups: {{early: trusting}}");
    let (master, syndic) = (top.master(&options), site.syndic("site", &top, ""));
    let publisher = top.brine(&["module", "keygen", "team.key"]).ok().stdout;
    let wary = format!("module_publishers: {{'{}': [greeter]}}", publisher.trim());
    let _minions = [site.minion("wary", &wary), site.minion("trusting", "")];
    ["wary", "trusting"].iter().for_each(|id| top.await_minion(id));

    top.write("greeter.wasm", GREETER);
    top.brine(&["module", "sign", "greeter.wasm", "--key", "team.key"]).ok();
    top.brine(&["module", "push", "greeter.wasm", "--yes"]).ok();
    top.brine(&["*", "greeter.hello"]).ok();
    top.push(&second_greeter(), &["--stage"]).ok();
    top.brine(&["module", "rollout", "greeter@0.2.0", "-N", "early"]).ok();
    assert_eq!(top.result("trusting", &["greeter.hello"]), "Howdy, world!");
    assert_eq!(top.result("wary", &["greeter.hello"]), "Hello, world!");
    site.push(GREETER, &[]).exits(1).says("change them there");

    // The copy serves while the upper master is away.
    drop((master, syndic));
    let syndic = site.syndic("site", &top, "");
    assert_eq!(site.result("trusting", &["greeter.hello"]), "Howdy, world!");
    let _master = top.master(&options);
    top.brine(&["module", "revoke", "greeter@0.2.0"]).ok();
    assert_eq!(top.result("trusting", &["greeter.hello"]), "Hello, world!");
    assert_eq!(syndic.log().matches("Fetched ").count(), 2, "{}", syndic.log());
}

#[test]
fn a_syndic_must_be_enrolled_and_a_cycle_is_refused() {
    let (a, b) = (Fleet::new(), Fleet::new());
    a.configure_master("");
    a.brine(&["syndic"]).exits(1).says("a syndic needs `syndic_master`");
    a.configure_master("syndics: {b: '*'}");
    a.brine(&["master"]).exits(1).says("syndics: this needs `order_masters: True`");
    a.configure_master("syndic_master: [x, y]");
    a.brine(&["syndic"]).exits(1).says("a syndic has one upper master");

    let (plain, below) = (
        a.master("auto_accept: True"),
        b.syndic("b", &a, "order_masters: True\nsyndics: {a: '*'}"),
    );
    below.await_log("b is not enrolled as a syndic; the upper master needs `order_masters: True`");
    drop(plain);
    let above = a.syndic("a", &b, "order_masters: True\nsyndics: {b: '*'}");
    let refused = |daemon: &Daemon| daemon.log().contains("the syndics form a cycle");
    eventually("the cycle to be found", || refused(&above) || refused(&below));
    b.minion("a", "").await_log("a syndic has this id");
    let _minion = a.minion("web1", "");
    a.await_minion("web1");
    assert_eq!(a.result("web1", &["test.ping"]), true);
}

#[test]
fn salts_two_daemons_are_one_syndic() {
    let (top, site) = (Fleet::new(), Fleet::new());
    let _top = top.master(&format!("{ORDERS}syndics: {{site: '*'}}"));
    site.write("master/minion", "id: site");
    let master = site.master(&format!("auto_accept: True\nsyndic_master: {}", top.request_port()));
    let syndic = Daemon::start(site.command(BRINE).arg("syndic"), site.path("second"));
    syndic.await_log("standing by");
    let _minion = site.minion("site", "");
    top.await_minion("site");
    drop(master);
    syndic.await_log("Reached the upper master");
    assert_eq!(top.result("site", &["test.ping"]), true);
}

#[tokio::test]
async fn a_syndic_speaks_only_for_its_own_subtree() {
    let top = Fleet::new();
    let _master = top.master(&format!("{ORDERS}syndics: {{rogue: ['web*', own]}}"));
    let _own = top.minion("own", "");
    top.await_minion("own");
    let events = Watcher::start(&top, &[]);
    let jid = top.start_job(&["own", "cmd.run", &top.gated_command()]);
    top.await_runs(1);
    let root = top.path("master");
    let listed = move || Client::connect(&root).ask(ListJobs { only_running: false })[0].id;
    let job = tokio::task::spawn_blocking(listed).await.unwrap();
    let mut rogue = Scripted::connect_as(&top, "rogue", Role::Syndic).await;
    let minions = ["web1", "db1", "own"].map(|id| (id.parse().unwrap(), Contact::Away)).into();
    let subtree = SyndicRequest::Subtree(Arc::new(Subtree { minions, ..Subtree::default() }));
    rogue.ask(Request::Syndic(subtree.clone())).await.unwrap();
    assert_eq!(preview(&top, &["*"]), "own web1");

    let outcome = Some(Arc::new(Outcome::returned(&"forged".into(), 0)));
    let step = Step { job, minion: "own".parse().unwrap(), outcome };
    rogue.ask(Request::Syndic(SyndicRequest::Steps(vec![step]))).await.unwrap();
    assert_eq!(top.state(&jid, "own"), "still running");

    let forged = [("myco/a", "own"), ("myco/b", "db1"), ("salt/key", "web1"), ("myco/c", "web1")];
    let forged = forged.map(|(tag, id)| Arc::new(Event::new(tag, map! { "id" => id })));
    let batch = SyndicRequest::Events { batch: JobId::random(), events: forged.into() };
    rogue.ask(Request::Syndic(batch.clone())).await.unwrap();
    rogue.ask(Request::Syndic(batch)).await.unwrap();
    top.brine(&["run", "event.send", "end"]).ok();
    events.first("end");
    assert_eq!(events.all("myco/*"), [json!({"id": "web1", "_syndic": "rogue"})]);
    assert_eq!(events.all("syndic/rogue/*").len(), 3);

    for request in [Request::Pillar, event("myco/d", 1)] {
        assert!(rogue.ask(request).await.unwrap_err().contains("belongs to another role"));
    }
    let mut minion = Scripted::connect(&top, "web2").await;
    assert!(minion.ask(Request::Syndic(subtree)).await.unwrap_err().contains("another role"));
    top.brine(&["key", "-d", "rogue", "-y"]).ok();
    assert_eq!(preview(&top, &["*"]), "own web2");
}

#[test]
fn module_sync_copies_a_registry_directly_or_through_a_pipe() {
    let (a, b) = (Fleet::new(), Fleet::new());
    let _daemons = [a.master(""), b.master("auto_accept: True"), b.minion("web1", "")];
    a.push(GREETER, &[]).ok();
    a.push(&second_greeter(), &[]).ok();
    let to_b = ["module", "sync", "--to", &b.at("master")];
    a.brine(&to_b).ok().says("Staged greeter@0.2.0").says("Synced with another master: greeter\n");
    a.brine(&to_b).ok().says("nothing differed");
    b.await_minion("web1");
    assert_eq!(b.result("web1", &["greeter.hello"]), "Howdy, world!");

    a.brine(&["module", "revoke", "greeter@0.2.0"]).ok();
    let pipe =
        format!("\"$0\" module sync --to - | \"$0\" -c {} module sync --from -", b.at("master"));
    run(a.command("sh").args(["-c", &pipe, BRINE]), "").ok().says("revocations");
    assert_eq!(b.result("web1", &["greeter.hello"]), "Hello, world!");
    run(b.command(BRINE).args(["module", "sync", "--from", "-"]), "cut")
        .exits(1)
        .says("not the whole");
}
