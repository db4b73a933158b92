//! Pillar through a master: whose it is, when it changes, and where it must not appear.

use std::path::Path;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::guests::contains;
use crate::harness::{Fleet, eventually};

const SECRET: &str = "marker-5ecre7";

fn write_pillar(fleet: &Fleet, name: &str, content: &str) {
    fleet.write(&format!("master/srv/pillar/{name}.sls"), content);
}

fn files_holding(text: &str, folder: &Path) -> Vec<String> {
    let search = |entry: std::fs::DirEntry| match std::fs::read(entry.path()) {
        _ if entry.path().is_dir() => files_holding(text, &entry.path()),
        Ok(bytes) if contains(&bytes, text) => vec![entry.path().display().to_string()],
        _ => Vec::new(),
    };
    folder.read_dir().unwrap().flatten().flat_map(search).collect()
}

#[test]
fn a_secret_reaches_its_minion_and_the_caller_and_no_disk() {
    let fleet = Fleet::new();
    write_pillar(&fleet, "top", "base: {db1: [db]}");
    write_pillar(&fleet, "db", &format!("password: {SECRET}"));
    let mut master = fleet.master("auto_accept: True");
    let [_db1, web1] = ["db1", "web1"].map(|id| fleet.minion(id, "grains: {id: db1}"));
    ["db1", "web1"].iter().for_each(|id| fleet.await_minion(id));
    fleet.push_probe();

    assert_eq!(fleet.result("web1", &["pillar.items"]), json!({}));
    assert_eq!(fleet.result("db1", &["config.get", "password"]), SECRET);
    fleet.brine(&["run", "pillar.show_pillar", "db1"]).ok().says(SECRET);
    let unknown = fleet.brine(&["run", "pillar.show_pillar", "db1", "pillarenv=dev"]).exits(1);
    assert_eq!(unknown.stderr, "ERROR: pillar: there is no environment \"dev\"\n");
    fleet.brine(&["db1", "cmd.run,pillar.items", "true,"]).ok().says(SECRET);
    let shown = fleet.brine(&["db1", "pillar.get", "password", "--show-jid"]).ok().says(SECRET);
    fleet
        .brine(&["run", "jobs.lookup_jid", &shown.jid()])
        .ok()
        .says("db1:\n    <withheld: sensitive>");

    // Secret arguments: declared, by name, mistyped, and held for a minion that is away.
    assert_eq!(
        fleet.result("db1", &["probe.secret", SECRET]),
        SECRET.chars().rev().collect::<String>()
    );
    fleet.result("db1", &["test.sleep,test.arg_type", "0", ",", &format!("pillar={SECRET}")]);
    fleet.brine(&["db1", "probe.secert", SECRET]).exits(1);
    drop(web1);
    eventually("web1 to be missed", || !fleet.is_connected("web1"));
    fleet.start_job(&["web1", "probe.secret", SECRET, "--ttl", "1h"]);

    write_pillar(&fleet, "db", &format!("password: {SECRET}\n{SECRET}: [{{{{ '{SECRET}' + 1 }}}}"));
    fleet.brine(&["db1", "saltutil.refresh_pillar"]).exits(1).says("db.sls");
    master.stop(Signal::SIGTERM);
    assert_eq!(files_holding(SECRET, fleet.root()), [fleet.at("master/srv/pillar/db.sls")]);
}

#[test]
fn pillar_changes_at_a_refresh_and_is_whole_or_an_error() {
    let fleet = Fleet::new();
    write_pillar(&fleet, "top", "\u{feff}base:\r\n  '*':\r\n    - first\r\n    - second");
    write_pillar(&fleet, "first", "city: Łódź\r\n");
    write_pillar(&fleet, "second", "# nothing yet\n");
    let _master = fleet
        .master("auto_accept: True\next_pillar: [{cmd_json: 'printf {\\\"own\\\":\\\"%s\\\"}'}]");
    let _minion = fleet.minion("web1", "");
    fleet.await_minion("web1");
    assert_eq!(
        fleet.result("web1", &["pillar.item", "city", "own"]),
        json!({"city": "Łódź", "own": "web1"})
    );

    write_pillar(&fleet, "second", "port: 80");
    assert_eq!(fleet.result("web1", &["pillar.get", "port"]), "");
    fleet.result("web1", &["saltutil.refresh_pillar"]);
    fleet.brine(&["-I", "port:80", "pillar.get", "port"]).ok().says("80");

    let bomb = (1..40).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    for (content, expected) in [
        ("a: 1\nb: {{ grains.nope.deeper }}\n", "second.sls:2"),
        ("a:\n\tb: 1\n", "tab"),
        ("#!mako|yaml\na: 1\n", "mako"),
        (&bomb, "alias"),
        (&"[".repeat(100_000), "deep"),
        (
            "{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
            "steps",
        ),
        ("{% include 'second.sls' %}", "deep"),
    ] {
        write_pillar(&fleet, "second", content);
        fleet
            .brine(&["web1", "saltutil.refresh_pillar"])
            .exits(1)
            .says("second.sls")
            .says(expected);
    }
    write_pillar(&fleet, "second", "a: [");
    fleet.brine(&["web1", "pillar.get", "city"]).exits(1);
    fleet.brine(&["-I", "city:*", "test.ping"]).exits(1).says("its pillar does not compile");
    fleet.result("web1", &["test.ping"]);
}
