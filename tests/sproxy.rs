//! `brine sproxy` on dummy devices, and salt-sproxy's recorded answers.

use std::fs;
use std::path::Path;

use fancy_regex::{Regex, escape};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::events::peers::Watcher;
use crate::harness::guests::{GREETER, contains, second_greeter};
use crate::harness::{BRINE, Daemon, Fleet, Ran, checkout, kept, run};

const NO_MATCH: &str = "No devices matched your target.";
const FAILED: &str = "ERROR: Minions returned with non-zero exit code\n";

/// For each of salt-sproxy's quirks, the right exit status and stdout. `@ANY@` is any text.
const CORRECTED: &[(&str, i32, &str)] = &[
    ("preview-pillar-uncached", 0, "- edge1\n- edge2\n"),
    ("no-match", 2, "No devices matched your target.@ANY@"),
    ("arguments", 0, "{\n    \"edge1\": {@ANY@\"k\": \"v\"\n        }\n    }\n}\n"),
    ("unknown-function", 11, "edge1:\n    'test.nope' is not available.@ANY@"),
    ("unreachable", 1, "dark1:\n    Device unreachable: @ANY@'unreachable'@ANY@"),
    (
        "unreachable-static",
        1,
        "{\n    \"dark1\": \"Device unreachable: @ANY@\",\n    \"edge1\": true\n}\n",
    ),
];

const PLACEHOLDERS: &[(&str, &str)] =
    &[("@JID@", r"\d{20}"), ("@TIME@", r"[\d:.]+"), ("@MS@", r" *[\d.]+"), ("@ANY@", "(?s:.*)")];

const ROSTER: &str = "
edge1: {dummy_grains: {os: junos}, grains: {role: router}}
edge2: {dummy_grains: {os: eos}, grains: {role: router}, pillar: {site: fra}}
leaf1: {dummy_grains: {os: eos, role: claimed}, grains: {role: switch}}
dark1: {unreachable: True}
";

fn shared_cache() -> String {
    format!("compiled_cache_dir: {}\n", kept("compiled").display())
}

/// No master runs. Every id but `server*` is a dummy device in pillar.
fn lab(roster: &str) -> Fleet {
    let fleet = Fleet::new();
    fleet.configure_master("");
    let kind = if roster.is_empty() { "" } else { "roster: file" };
    fleet.write("master/master.d/sproxy.conf", shared_cache() + kind);
    fleet.write("master/roster", roster);
    fleet.write("master/srv/pillar/top.sls", "base:\n  'not server*': [device]");
    fleet.write(
        "master/srv/pillar/device.sls",
        "proxy: {proxytype: dummy}\nfamily: {{ grains.get('os', 'unknown') }}\nlogin: m4rker",
    );
    fleet
}

fn sproxy(fleet: &Fleet, words: &str) -> Ran {
    run(fleet.command(BRINE).arg("sproxy").args(shlex::split(words).unwrap()), "")
}

fn results(fleet: &Fleet, words: &str) -> Value {
    sproxy(fleet, &format!("{words} --static --out=json")).ok().json()
}

fn preview(fleet: &Fleet, words: &str) -> Value {
    sproxy(fleet, &format!("{words} --preview --out=json")).json()
}

#[test]
fn command_lines_answer_as_salt_sproxy_does() {
    let (fleet, cases) = (Fleet::new(), checkout().join("tests/salt-cases"));
    copy_tree(&cases.join("sproxy-tree"), Path::new(""), &fleet);
    fleet.brine(&["links", "bin"]).ok();
    let (mut failures, mut replayed) = (Vec::new(), 0);
    for line in fs::read_to_string(cases.join("sproxy.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let group = case["group"].as_str().unwrap();
        fleet.write(&format!("{group}/master.d/test.conf"), shared_cache());
        let argv: Vec<String> = serde_json::from_value(case["argv"].clone()).unwrap();
        let mut command = fleet.command(fleet.path("bin").join(&argv[0]));
        let ran = run(command.args(&argv[1..]).env("SALT_CONFIG_DIR", fleet.path(group)), "");
        replayed += 1;
        if !agrees(&case, &ran) {
            failures.push(format!(
                "{argv:?}\n  Salt:  {} {}\n  Brine: {ran:?}",
                case["exit"], case["stdout"]
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(replayed, 37);
}

fn agrees(case: &Value, ran: &Ran) -> bool {
    if case.get("quirk").is_some() {
        let id = &case["id"].as_str().unwrap()["sproxy-file-".len()..];
        let (_, exit, stdout) = CORRECTED.iter().find(|(known, ..)| *known == id).expect(id);
        return ran.code == *exit && fits(stdout, &ran.stdout);
    }
    let salts = case["stdout"].as_str().unwrap();
    let sorted = |text: &str| {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    ran.code == case["exit"]
        && match case["compare"].as_str().unwrap() {
            "lines" => sorted(salts) == sorted(&ran.stdout),
            "json" => serde_json::from_str::<Value>(salts).unwrap() == ran.json(),
            _ => fits(salts, &ran.stdout),
        }
}

fn fits(expected: &str, text: &str) -> bool {
    let pattern = (PLACEHOLDERS.iter())
        .fold(escape(expected).into_owned(), |pattern, (mark, regex)| pattern.replace(mark, regex));
    Regex::new(&format!(r"\A{pattern}\z")).unwrap().is_match(text).unwrap()
}

fn copy_tree(from: &Path, to: &Path, fleet: &Fleet) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        match fs::read_to_string(entry.path()) {
            Ok(text) => fleet.write(to.to_str().unwrap(), text.replace("@ROOT@", &fleet.at(""))),
            Err(_) => copy_tree(&entry.path(), &to, fleet),
        }
    }
}

#[test]
fn a_device_in_pillar_needs_no_roster_and_leaves_no_key() {
    let fleet = lab("");
    assert_eq!(
        sproxy(&fleet, "base_lab_Leaf2 test.ping").ok().stdout,
        "base_lab_Leaf2:\n    True\n"
    );
    assert_eq!(results(&fleet, "-L a,b test.ping --test-ping"), json!({"a": true, "b": true}));
    let shown = &results(&fleet, "a net.cli 'show version'")["a"];
    assert!(shown["result"] == true && shown["out"]["show version"].is_string(), "{shown}");
    sproxy(&fleet, "server1 test.ping").exits(2).says("its pillar has no `proxy`").says(NO_MATCH);
    sproxy(&fleet, "'*' test.ping").exits(2).says(NO_MATCH);
    sproxy(&fleet, "a cmd.run 'touch here'").exits(11);
    assert!(!fleet.path("here").exists() && !fleet.path("master/etc/brine/pki").exists());

    fleet.write("other/top.sls", "base: {'*': [broken]}");
    fleet.write("other/broken.sls", "a: 1\nb: {{ nope }}");
    sproxy(&fleet, "a test.ping --pillar-root other").exits(1).says("a:\n").says("broken.sls:2");
    fleet.write("files/motd", "hello");
    assert_eq!(results(&fleet, "a cp.list_master --file-root files"), json!({"a": ["motd"]}));
    sproxy(&fleet, "-V").ok().says("dummy:");
}

#[test]
fn grains_that_devices_report_are_cached_or_asked_for() {
    let fleet = lab(ROSTER);
    assert_eq!(preview(&fleet, "-G os:eos"), json!([]));
    assert_eq!(preview(&fleet, "-C 'I@site:fra or G@role:switch'"), json!(["edge2", "leaf1"]));

    // Nobody knows whether the device that does not answer would have matched.
    let asked =
        sproxy(&fleet, "-I family:eos test.ping --invasive --dont-cache-grains -s --out=json");
    let asked = asked.exits(1).json();
    assert_eq!(asked.as_object().unwrap().keys().collect::<Vec<_>>(), ["dark1", "edge2", "leaf1"]);
    assert_eq!(preview(&fleet, "-G os:eos"), json!([]));
    assert_eq!(preview(&fleet, "-C 'edge* and G@os:eos' --invasive-targeting"), json!(["edge2"]));
    assert_eq!(preview(&fleet, "-G os:eos"), json!(["edge2"]));

    assert_eq!(results(&fleet, "leaf1 grains.get role"), json!({"leaf1": "switch"}));
    assert_eq!(preview(&fleet, "-I family:eos"), json!(["edge2", "leaf1"]));
    assert_eq!(preview(&fleet, "-G os:eos --no-cached-grains"), json!([]));
    assert_eq!(results(&fleet, "edge1 grains.get os --no-connect"), json!({"edge1": "junos"}));
    sproxy(&fleet, "edge1 net.facts --no-connect").says("--no-connect");
    let cache = fs::read(fleet.path("master/var/cache/brine/master/sproxy/grains")).unwrap();
    assert!(contains(&cache, "junos") && !contains(&cache, "m4rker"));
}

#[test]
fn every_device_ends_in_a_named_way() {
    let fleet = lab(ROSTER);
    let stopped = sproxy(&fleet, "'*' test.retcode 3 -b 1 --failhard --summary").exits(3);
    assert_eq!(stopped.stdout.matches("--failhard stopped the run").count(), 3);
    stopped
        .says("edge1:\n    True\n")
        .says("did not return: 3\n# of devices with errors: 1")
        .says(FAILED);
    sproxy(&fleet, "edge1 test.retcode 256").exits(1);
    sproxy(&fleet, "-L dark1,ghost,edge1 test.ping -p")
        .exits(1)
        .says("dark1:\n    Device unreachable: ")
        .says("as its pillar says")
        .says("ghost is left out");
    let late = sproxy(&fleet, "edge1 test.sleep 600 -t 0.5 --hide-timeout").exits(69);
    assert_eq!(late.stdout, FAILED);
    sproxy(&fleet, "-C 'edge1 and' test.ping").exits(2).says("^");
    sproxy(&fleet, "edge1 test.ping --roster netbox").exits(1).says("file, pillar and ansible");
    sproxy(&fleet, "edge1 test.ping --no-c").exits(64);
}

#[test]
fn an_inventorys_groups_are_targets() {
    let fleet = lab("");
    fleet.write("hosts", "\u{feff}[spines]\r\nspine[1:2]\r\n[lab]\r\nspine2\r\nother\r\n[empty]");
    let inventory = "--roster ansible --roster-file hosts";
    assert_eq!(
        preview(&fleet, &format!("-C 'N@spines and not N@lab' {inventory}")),
        json!(["spine1"])
    );
    assert_eq!(preview(&fleet, &format!("-N empty {inventory}")), json!([]));
    assert_eq!(
        results(&fleet, &format!("-N lab pillar.get proxy:host {inventory}")),
        json!({"other": "other", "spine2": "spine2"})
    );
    sproxy(&fleet, "'*' test.ping --roster-file hosts").exits(1).says("--roster ansible");
    sproxy(&fleet, "'*' test.ping --roster-file absent").exits(1).says("absent: No such file");
}

#[test]
fn the_registry_holds_whether_or_not_its_master_runs() {
    let fleet = lab(ROSTER);
    let mut master = fleet.master("");
    fleet.push(GREETER, &[]).ok();
    fleet.push(&second_greeter(), &["--stage"]).ok();
    fleet.brine(&["module", "rollout", "greeter@0.2.0", "-I", "family:eos"]).ok();
    fleet.brine(&["module", "grant", "pillar", "--none", "pillar", "--target", "edge2"]).ok();
    let greetings = json!({"edge1": "Hello, world!", "edge2": "Howdy, world!"});
    assert_eq!(results(&fleet, "edge* greeter.hello"), greetings);

    fleet.brine(&["module", "revoke", "greeter@0.2.0"]).ok();
    master.stop(Signal::SIGKILL);
    assert_eq!(results(&fleet, "edge2 greeter.hello"), json!({"edge2": "Hello, world!"}));
    assert_eq!(results(&fleet, "edge1 pillar.get family"), json!({"edge1": "junos"}));
    sproxy(&fleet, "edge2 pillar.get family").exits(11).says("pillar:family");
    sproxy(&fleet, "edge1 test.ping --events --use-proxy").ok().says("No master is running");

    fs::remove_file(fleet.path("master/etc/brine/pki/master/master.key")).unwrap();
    sproxy(&fleet, "edge1 test.ping").exits(1).says("cannot read the master's registry");
}

#[test]
fn a_running_master_lends_its_proxies_and_its_event_bus() {
    let fleet = lab(ROSTER);
    let _master = fleet.master("auto_accept: True");
    fleet.configure_minion("edge1", "");
    fleet.write("edge1/proxy", fleet.read("edge1/minion").replace("id: edge1", "marker: proxy"));
    let proxy = ["proxy", "-c", "edge1", "--proxyid=edge1"];
    let _proxy = Daemon::start(fleet.command(BRINE).args(proxy), fleet.path("edge1/log"));
    fleet.await_minion("edge1");

    let both = json!({"edge1": "proxy", "edge2": "own"});
    assert_eq!(results(&fleet, "-G role:router config.get marker own --use-proxy"), both);
    assert_eq!(results(&fleet, "edge* config.get marker own --use-proxy -b 1 --test-ping"), both);
    assert_eq!(results(&fleet, "edge1 config.get marker own"), json!({"edge1": "own"}));

    let bus = Watcher::start(&fleet, &[]);
    assert_eq!(results(&fleet, "edge2 pillar.get login --events"), json!({"edge2": "m4rker"}));
    assert_eq!(bus.first("proxy/runner/*/new")["minions"], json!(["edge2"]));
    assert_eq!(bus.first("proxy/runner/*/ret/edge2")["success"], true);
    assert_eq!(bus.first("proxy/runner/*/summary")["retcode"], 0);
    assert!(!bus.0.log().contains("m4rker"));
}

#[test]
fn a_roster_that_nothing_asks_for_is_pointed_out() {
    sproxy(&lab(""), "-G role:router --preview").exits(2).says("is read only with --roster file");
}

#[test]
fn the_timeout_does_not_cut_a_first_compile_short() {
    let fleet = lab("edge1: {}");
    fleet.write("master/master.d/sproxy.conf", "roster: file\ncompiled_cache_dir: compiled");
    sproxy(&fleet, "edge1 test.sleep 60 -t 0.001").says("Minion did not return");
    let files = fs::read_dir(fleet.path("compiled")).unwrap().map(|file| file.unwrap().path());
    let compiled = files.filter(|file| file.extension().is_some_and(|it| it == "cwasm"));
    assert_eq!(compiled.count(), 2, "the driver, and `test`");
}
