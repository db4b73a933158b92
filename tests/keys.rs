//! Who is let in.

use serde_json::json;

use crate::harness::{Fleet, eventually};

fn await_keys(fleet: &Fleet, state: &str, ids: &[&str]) {
    eventually(&format!("{ids:?} in {state}"), || {
        fleet.brine(&["key", "--out=json"]).ok().json()[state] == json!(ids)
    });
}

#[test]
fn an_unaccepted_or_rejected_minion_gets_nothing() {
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': []}");
    let _master = fleet.master("");
    let minion = fleet.minion("web1", "module_prefetch: True");
    minion.await_log("is not accepted yet; on the master, run `brine key -a web1`");
    fleet.brine(&["*", "test.ping"]).exits(2);
    fleet.brine(&["-L", "web1", "test.ping"]).exits(2);
    fleet.brine(&["call", "-c", "web1", "pillar.items"]).exits(1).says("is not accepted yet");

    fleet.brine(&["key", "-R", "-y"]).ok();
    minion.await_log("the master has rejected this minion's key");
    fleet.brine(&["key", "-A", "-y"]).ok().says("does not match any unaccepted keys");
    assert_eq!(fleet.path("web1/var/cache/brine/minion/modules").read_dir().unwrap().count(), 0);
    assert!(!fleet.path("web1/var/lib/brine/minion/module-set").exists());
}

#[test]
fn acceptance_needs_no_new_connection_and_deletion_ends_the_session() {
    let fleet = Fleet::new();
    let _master = fleet.master("");
    let minion = fleet.minion("web1", "grains: {role: web}");
    await_keys(&fleet, "minions_pre", &["web1"]);
    fleet.brine(&["key", "-a", "web1", "-y"]).ok();
    fleet.result("web1", &["test.ping"]);
    assert!(!minion.log().contains("No session"));

    fleet.brine(&["key", "-D", "-y"]).ok();
    minion.await_log("the connection was closed");
    await_keys(&fleet, "minions_pre", &["web1"]);
    fleet.brine(&["web1", "test.ping"]).exits(2);
    assert_eq!(fleet.brine(&["run", "cache.grains", "--out=json"]).ok().json(), json!({}));
}

#[test]
fn a_second_key_for_an_id_is_denied_even_with_auto_accept() {
    let (fleet, _master, _web1) = Fleet::of(["web1"]);
    let impostor = fleet.minion("impostor", "id: web1\ngrains: {impostor: True}");
    impostor.await_log("the master has another key for this id");
    await_keys(&fleet, "minions_denied", &["web1"]);
    assert_eq!(fleet.result("web1", &["grains.get", "impostor"]), "");

    fleet.brine(&["key", "-a", "web1", "--include-denied", "-y"]).ok();
    assert_eq!(fleet.result("web1", &["grains.get", "impostor"]), true);
}

#[test]
fn a_job_held_for_one_key_never_reaches_the_next_holder_of_the_id() {
    let (fleet, _master, [web1]) = Fleet::of(["web1"]);
    drop(web1);
    eventually("web1 to be missed", || !fleet.is_connected("web1"));
    let jid =
        fleet.start_job(&["web1", "cmd.run", &format!("touch {}", fleet.at("ran")), "--ttl", "1h"]);
    fleet.brine(&["key", "-d", "web1", "-y"]).ok();
    let _successor = fleet.minion("successor", "id: web1");
    fleet.await_minion("web1");
    fleet.result("web1", &["cmd.run", "true"]);
    assert_eq!(fleet.state(&jid, "web1"), "not delivered");
    assert!(!fleet.path("ran").exists());
}

#[test]
fn keys_are_seeded_and_the_master_is_pinned_before_either_has_run() {
    let fleet = Fleet::new();
    fleet.configure_master("");
    let finger =
        fleet.brine(&["key", "-F", "--out=json"]).ok().json()["local"]["master.pub"].take();
    fleet.brine(&["key", "--gen-keys", "web1"]).ok();
    fleet.write(
        "master/etc/brine/pki/master/minions/web1",
        format!("\u{feff}{}\r\n", fleet.read("web1.key.pub").trim()),
    );
    fleet.write("web1/etc/brine/pki/minion/minion.key", fleet.read("web1.key"));
    await_keys(&fleet, "minions", &["web1"]);

    let _master = fleet.master("");
    let _web1 = fleet.minion("web1", &format!("master_finger: {finger}"));
    fleet.result("web1", &["test.ping"]);

    let wary = fleet.minion("wary", &format!("master_finger: '{}'", ["00"; 32].join(":")));
    wary.await_log("which is not `master_finger`");
    await_keys(&fleet, "minions_pre", &[]);

    // A seeded key that was replaced does not come back when its successor goes.
    let successor = fleet.minion("successor", "id: web1");
    await_keys(&fleet, "minions_denied", &["web1"]);
    fleet.brine(&["key", "-a", "web1", "--include-denied", "-y"]).ok();
    drop(successor);
    fleet.brine(&["key", "-d", "web1", "-y"]).ok();
    await_keys(&fleet, "minions_pre", &["web1"]);
    await_keys(&fleet, "minions", &[]);
}

#[test]
fn a_minion_keeps_to_the_master_that_it_met_first() {
    let (fleet, master, [minion]) = Fleet::of(["web1"]);
    drop(master);
    std::fs::remove_dir_all(fleet.path("master")).unwrap();
    let _other = fleet.master("auto_accept: True");
    minion.await_log("its key has changed");
    await_keys(&fleet, "minions", &[]);

    std::fs::remove_file(fleet.path("web1/etc/brine/pki/minion/minion_master.key.pub")).unwrap();
    fleet.await_minion("web1");
    fleet.result("web1", &["test.ping"]);
}
