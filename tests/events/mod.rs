//! The event bus: what is on it, who can put it there, and what a flood or a slow reader costs.

pub mod peers;
mod returns;

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_protocol::Outcome;
use brine_protocol::link::{OwnJob, Request};
use brine_value::map;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::guests::GREETER;
use crate::harness::relay::Relay;
use crate::harness::scripted::Scripted;
use crate::harness::stand_in::job;
use crate::harness::{Fleet, PATIENCE, REQUEST_PORT, checkout, eventually, from_venv, run};
use peers::{Watcher, event};

#[test]
fn keys_minions_jobs_and_the_registry_have_salts_events() {
    let fleet = Fleet::new();
    let _master = fleet.master("presence_events: True\nloop_interval: 0.2\nmax_event_size: 2000");
    let events = Watcher::start(&fleet, &[]);
    let minion = fleet.minion("web1", "");
    let knock = events.first("salt/auth");
    let key = fleet.read("web1/etc/brine/pki/minion/minion.key.pub");
    assert_eq!(knock, json!({"result": true, "act": "pend", "id": "web1", "pub": key.trim()}));
    fleet.brine(&["key", "-a", "web1", "-y"]).ok();
    assert_eq!(events.first("salt/key"), json!({"result": true, "act": "accept", "id": "web1"}));
    assert_eq!(events.first("salt/minion/web1/start")["id"], "web1");
    assert_eq!(events.all("salt/auth")[1]["act"], "accept");
    assert_eq!(events.first("salt/presence/change"), json!({"new": ["web1"], "lost": []}));

    let jid = fleet.brine(&["--show-jid", "-L", "web1,nope", "test.echo", "hi"]).exits(1).jid();
    let user = nix::unistd::User::from_uid(nix::unistd::geteuid()).unwrap().unwrap().name;
    assert_eq!(
        events.first(&format!("salt/job/{jid}/new")),
        json!({"jid": jid, "tgt_type": "list", "tgt": "web1,nope", "user": user,
               "fun": "test.echo", "arg": ["hi"], "minions": ["web1"], "missing": ["nope"]})
    );
    assert_eq!(
        events.first(&format!("salt/job/{jid}/ret/web1")),
        json!({"cmd": "_return", "id": "web1", "success": true, "return": "hi", "retcode": 0,
               "jid": jid, "fun": "test.echo", "fun_args": ["hi"], "user": user, "state": "done"})
    );
    assert_eq!(events.first(&format!("salt/job/{jid}/unanswered/nope"))["state"], "not delivered");
    let jid = fleet.start_job(&["web1", "test.echo", &"x".repeat(3000)]);
    assert_eq!(events.first(&format!("salt/job/{jid}/ret/web1"))["return"], "VALUE_TRIMMED");

    fleet.push(GREETER, &[]).ok();
    fleet.brine(&["module", "remove", "greeter"]).ok();
    assert_eq!(events.first("brine/registry/push")["module"], "greeter");
    assert_eq!(events.first("brine/registry/remove")["user"], user);

    drop(minion);
    eventually("web1 to be lost", || events.all("salt/presence/change").len() == 2);
    assert_eq!(events.all("salt/presence/change")[1], json!({"new": [], "lost": ["web1"]}));
    assert!(events.all("salt/presence/present").contains(&json!({"present": ["web1"]})));
}

#[test]
fn a_module_sends_events_and_the_runner_sifts_and_counts_them() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    let mut pretty = Watcher::start(&fleet, &["myco/(one|two)", "count=1", "pretty=True"]);
    let events = Watcher::start(&fleet, &["tagmatch=myco/*"]);
    fleet.result("web1", &["event.send", "myco/zero", "{a: 1}", "b=2", "with_grains=[id]"]);
    assert_eq!(
        events.first("*"),
        json!({"id": "web1", "cmd": "_minion_event", "pretag": null, "tag": "myco/zero",
               "data": {"grains": {"id": "web1"}, "a": 1, "b": 2}})
    );
    fleet.brine(&["call", "-c", "web1", "event.fire_master", "[1]", "myco/one"]).ok();
    assert!(pretty.0.wait().success());
    let printed =
        "\"cmd\": \"_minion_event\",\n    \"data\": [\n        1\n    ],\n    \"id\": \"web1\"";
    assert!(pretty.0.log().contains("myco/one\t{\n") && pretty.0.log().contains(printed));

    fleet.brine(&["run", "event.send", "myco/two", "{a: 1}"]).ok();
    assert_eq!(events.first("myco/two")["a"], 1);
    fleet.brine(&["run", "event.send", "myco/two", "[1]"]).exits(1).says("must be a mapping");
    fleet.brine(&["web1", "event.send", "myco/x", "with_pillar=True"]).exits(1).says("refused");
    fleet.call(&["event.send", "myco/x"]).exits(1).says("needs a master");
    assert_eq!(events.all("*").len(), 3);
}

#[test]
fn large_events_and_results_travel_compressed() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let relay = Relay::to(fleet.port(REQUEST_PORT));
    let _minion = fleet.minion("web1", &format!("master: {}", relay.address));
    fleet.await_minion("web1");
    let (events, text) = (Watcher::start(&fleet, &["large"]), "one line of a log;".repeat(6000));
    let before = relay.to_master.seen().len();
    fleet.result("web1", &["event.fire_master", &text, "large"]);
    assert_eq!(events.first("large")["data"], text);
    assert_eq!(fleet.result("web1", &["test.echo", &text]), text);
    let sent = relay.to_master.seen().len() - before;
    assert!(sent < text.len() / 4, "{sent} bytes for twice {}", text.len());
}

#[tokio::test]
async fn a_minion_speaks_only_as_itself_and_a_repeat_says_nothing() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nauth_events: False");
    let events = Watcher::start(&fleet, &[]);
    let mut web1 = Scripted::connect(&fleet, "web1").await;
    for tag in [
        "salt/job/20260101000000000000/ret/web1",
        "salt/auth",
        "salt/key",
        "salt/minion/db1/start",
        "salt/beacon/db1/load/",
        "salt/beacon/web10/load/",
        "salt/presence/change",
        "brine/registry/push",
        "",
        "a\nsalt/key\t{}",
    ] {
        assert!(web1.ask(event(tag, 1)).await.unwrap_err().contains("tag"), "{tag}");
    }
    let refusal = web1.ask(event("big", "x".repeat(1 << 20))).await.unwrap_err();
    assert!(refusal.contains("max_event_size"), "{refusal}");

    let beacon =
        event("salt/beacon/web1/load/", map! { "id" => "db1", "_user" => "root", "1m" => 2 });
    let own_job = Request::OwnJob(Arc::new(OwnJob {
        record: job("test.ping", &[]).record.clone(),
        schedule: Some("hourly".to_owned()),
        outcome: Outcome::returned(&true.into(), 0),
    }));
    for request in [beacon, own_job] {
        web1.ask(request.clone()).await.unwrap();
        Scripted::connect(&fleet, "web1").await.ask(request).await.unwrap();
    }
    web1.ask(event("salt/jobless", 1)).await.unwrap();
    events.first("salt/jobless");
    assert_eq!(events.all("salt/beacon/*"), [json!({"id": "web1", "1m": 2})]);
    let result = events.first("salt/job/*/ret/web1");
    assert_eq!((&result["schedule"], &result["user"]), (&json!("hourly"), &json!("minion:web1")));
    assert_eq!(fleet.state(result["jid"].as_str().unwrap(), "web1"), "done");
    assert_eq!(events.all("*").len(), 4);
}

#[tokio::test]
async fn a_flood_is_limited_while_others_are_served() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True\nminion_event_rate: 2");
    let _db1 = fleet.minion("db1", "");
    fleet.await_minion("db1");
    let (events, started) = (Watcher::start(&fleet, &[]), std::time::Instant::now());
    let mut web1 = Scripted::connect(&fleet, "web1").await;
    let (mut taken, mut refused) = (0, 0);
    let jid = fleet.start_job(&["db1", "event.send", "calm"]);
    while refused < 1000 || events.all("calm").is_empty() {
        assert!(started.elapsed() < PATIENCE, "db1 was not served");
        for _ in 0..100 {
            match web1.ask(event("flood", 1)).await {
                Ok(_) => taken += 1,
                Err(why) => refused += usize::from(why.contains("minion_event_rate")),
            }
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        // A new session brings no new allowance.
        web1 = Scripted::connect(&fleet, "web1").await;
    }
    fleet.await_state(&jid, "db1", "done");
    assert!((20..=23 + 2 * started.elapsed().as_secs() as usize).contains(&taken), "{taken}");
    eventually("what was taken to be shown", || events.all("flood").len() == taken);
    assert_eq!(events.first("brine/minion/web1/throttled"), json!({"id": "web1", "rate": 2}));
    master.await_log("web1 sends more than 2 events a second");
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_costs_little_and_is_told_what_it_missed() {
    const SENT: usize = 300;
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True\nminion_event_rate: 100000");
    let mut web1 = Scripted::connect(&fleet, "web1").await;
    let stalled = Watcher::start(&fleet, &["bulk"]);
    stalled.0.signal(Signal::SIGSTOP);
    let before = master.megabytes("VmRSS");
    for _ in 0..SENT {
        web1.ask(event("bulk", "x".repeat(256 << 10))).await.unwrap();
    }
    assert!(master.megabytes("VmRSS") - before < 40.0, "75 MB were sent");
    stalled.0.signal(Signal::SIGCONT);
    stalled.0.await_log("faster than they were read");
    let shown = stalled.all("bulk").len();
    assert!(stalled.0.log().contains(&format!("Missed {} events", SENT - shown)), "{shown}");
}

#[test]
#[ignore = "needs pyzmq"]
fn the_example_of_the_socket_page_runs() {
    let (fleet, _master, _minions) = Fleet::of(["web1", "web2"]);
    let page = std::fs::read_to_string(checkout().join("docs/socket.md")).unwrap();
    let block = |fence| page.split_once(fence).unwrap().1.split_once("```").unwrap().0;
    fleet.write("example.py", block("```python\n"));
    let socket = fleet.at("master/var/run/brine/master/operator.ipc");
    let ran = run(fleet.command(from_venv("python")).args(["example.py", &socket]), "").ok();
    let sorted = |text: &str| text.lines().map(str::to_owned).collect::<BTreeSet<_>>();
    assert_eq!(sorted(&ran.stdout), sorted(block("```text\n")));
}
