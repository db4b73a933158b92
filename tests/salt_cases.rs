//! Salt's recorded command lines and arguments, replayed through links with Salt's names.

use std::fs;
use std::path::Path;

use fancy_regex::{Regex, escape};
use nix::unistd::{User, geteuid};
use serde_json::{Value, json};

use crate::harness::{
    BRINE, Daemon, Fleet, PUBLISH_PORT, REQUEST_PORT, Ran, checkout, eventually, kept, run,
};

/// Where Brine's words for an error are its own: the case, and what Brine says. The exit status
/// and the line that names the minion are still Salt's.
const REWORDED: &[(&str, &str)] = &[
    ("test-exception", "boom"),
    ("output-unknown-outputter", "nope"),
    ("cmd-run-bad-cwd", "@ROOT@/absent"),
    ("error-unknown-function", "'test.nope' is not available."),
    (
        "error-missing-argument",
        "Passed invalid arguments to test.echo: the argument 'text' is missing",
    ),
    (
        "error-extra-argument",
        "Passed invalid arguments to test.echo: it takes at most 1 positional argument",
    ),
    ("error-unknown-keyword", "it has no argument 'colour'"),
    ("call-missing-argument", "the argument 'text' is missing"),
];

/// For each of Salt's quirks, the right exit status and stdout. `@ANY@` is any text.
const CORRECTED: &[(&str, i32, &str)] = &[
    ("output-quiet", 0, ""),
    ("cmd-run-bare-true", 0, "web1:\n"),
    ("cmd-run-leading-assignment", 0, "web1:\n    1\n"),
    ("cmd-run-timeout", 1, "web1:\n    @ANY@imed out@ANY@"),
    ("pillar-items", 0, "@ANY@password:\n            not-a-real-one\n@ANY@"),
    ("pillar-get", 0, "web1:\n    8080\n"),
    ("file-read-missing", 1, "web1:\n    ERROR: @ANY@/work/web1/nope: No such file@ANY@"),
    ("cp-get-file-missing", 1, "web1:\n    ERROR: @ANY@salt://nope was not found@ANY@"),
    (
        "batch-one",
        0,
        "\nExecuting run on ['web1']\n\nweb1:\n    True\n\nExecuting run on ['web2']\n\nweb2:\n    True\n",
    ),
    (
        "batch-percent",
        0,
        "\nExecuting run on ['db1']\n\ndb1:\n    True\n\nExecuting run on ['web1']\n@ANY@['web2']\n\nweb2:\n    True\n",
    ),
    ("batch-fails", 1, "\nExecuting run on ['web1']\n\nweb1:\n"),
    (
        "batch-failhard",
        1,
        "\nExecuting run on ['web1']\n\nweb1:\nweb2:\n@ANY@not delivered: --failhard stopped@ANY@",
    ),
    ("batch-bad-size", 64, ""),
    (
        "compound-one-unknown",
        1,
        "web1:\n@ANY@'test.nope' is not available.@ANY@test.ping:\n        True\n",
    ),
    (
        "batch-down",
        1,
        "old1:\n    Minion did not return. [No response]\n    not delivered: @ANY@web1:\n    True\n",
    ),
    ("error-no-match-json", 2, "{}\n"),
    ("error-unknown-nodegroup", 2, "No minions matched the target.@ANY@"),
    (
        "down-static-json",
        1,
        "{\n    \"db1\": true,\n    \"old1\": \"Minion did not return. [No response]\\nnot delivered: @ANY@\"web2\": true\n}\n",
    ),
    ("down-hide-timeout", 1, "web1:\n    True\n"),
    ("jobs-list-jobs-after-compound", 0, "@JID@:\n@ANY@Function:\n        test.retcode\n@ANY@"),
    ("publish-function-not-allowed", 1, "web1:\n    ERROR: @ANY@web1 may not run test.echo@ANY@"),
    ("publish-minion-not-allowed", 1, "db1:\n    ERROR: @ANY@db1 may not run test.ping@ANY@"),
    ("runner-unknown", 1, ""),
    ("runner-missing-argument", 1, ""),
];

const PLACEHOLDERS: &[(&str, &str)] = &[
    ("@JID@", r"\d{20}"),
    ("\"@PID@\"", r"\d+"),
    ("@PID@", r"\d+"),
    ("@DATETIME@", r"\d{4}, \w{3} \d\d \d\d:\d\d:\d\d\.\d{6}"),
    ("@TIME@", r"\d\d:\d\d:\d\d\.\d{6}"),
    // Salt too gives a long run's time in seconds.
    ("@MS@ ms", r" *[\d.]+ m?s"),
    ("@MS@", r" *[\d.]+"),
    ("@HINT@", "not delivered: .*"),
    ("@USAGE@", "Usage: salt .*"),
    ("@ANY@", "(?s:.*)"),
];

fn cases(file: &str, fleet: &Fleet) -> Vec<Value> {
    let text = fs::read_to_string(checkout().join("tests/salt-cases").join(file)).unwrap();
    let text = text.replace("@ROOT@", fleet.root().to_str().unwrap());
    // The cases were recorded as root.
    let user = User::from_uid(geteuid()).unwrap().map_or(geteuid().to_string(), |user| user.name);
    let text = Regex::new(r"(User:\\n +)root").unwrap().replace_all(&text, format!("${{1}}{user}"));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn words(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap())
}

#[test]
fn command_lines_answer_as_salt_does() {
    let fleet = Fleet::new();
    let _daemons = start_recorded_fleet(&fleet);
    let (mut jid, mut failures, mut replayed) = (String::new(), Vec::new(), 0);
    for case in cases("cli.jsonl", &fleet) {
        let id = &case["id"].as_str().unwrap()["cli-".len()..];
        if id == "key-list" {
            add_pending_keys(&fleet);
        }
        let argv: Vec<_> = words(&case["argv"]).map(|word| word.replace("@JID@", &jid)).collect();
        let mut command = fleet.command(fleet.path("bin").join(&argv[0]));
        command.args(&argv[1..]).env(
            "SALT_CONFIG_DIR",
            fleet.path(if argv[0] == "salt-call" { "local" } else { "master" }),
        );
        let ran = run(&mut command, case["stdin"].as_str().unwrap_or_default());
        if argv.contains(&"--async".to_owned()) {
            jid = ran.stdout.trim().rsplit(' ').next().unwrap().to_owned();
            fleet.await_state(
                &jid,
                "web1",
                if id == "jobs-async" { "done" } else { "still running" },
            );
            (id == "jobs-async").then(|| fleet.await_state(&jid, "web2", "done"));
        }
        replayed += 1;
        if !agrees(id, &case, &ran, &fleet) {
            failures.push(format!(
                "{id}: {argv:?}\n  Salt:  {} {}\n  Brine: {ran:?}",
                case["exit"], case["stdout"]
            ));
        }
    }
    assert!(
        failures.is_empty(),
        "{} of {replayed} differ:\n{}",
        failures.len(),
        failures.join("\n")
    );
    assert_eq!(replayed, 188);
}

fn agrees(id: &str, case: &Value, ran: &Ran, fleet: &Fleet) -> bool {
    if case.get("quirk").is_some() {
        let (_, exit, stdout) = CORRECTED.iter().find(|(known, ..)| *known == id).expect(id);
        return ran.code == *exit && fits(stdout, &ran.stdout);
    }
    let (salts, ours) = (masked(case["stdout"].as_str().unwrap()), masked(&ran.stdout));
    let stdout_agrees = match (
        REWORDED.iter().find(|(known, _)| *known == id),
        case["compare"].as_str().unwrap(),
    ) {
        (Some((_, said)), _) => {
            (!salts.starts_with("web1:\n    ") || ours.starts_with("web1:\n    "))
                && format!("{ours}{}", ran.stderr)
                    .contains(&said.replace("@ROOT@", fleet.root().to_str().unwrap()))
        }
        (None, "exact") => fits(&salts, &ours),
        (None, "blocks") => fits(&salts, &sorted_blocks(&ours)),
        (None, "lines") => sorted_lines(&salts) == sorted_lines(&ours),
        (None, "json") => {
            serde_json::from_str::<Value>(&salts).ok() == serde_json::from_str(&ours).ok()
        }
        (None, _) => !ours.is_empty(),
    };
    // Salt's other lines on stderr are its log.
    let failed = "ERROR: Minions returned with non-zero exit code\n";
    stdout_agrees
        && ran.code == case["exit"]
        && (case["stderr"] == failed) == (ran.stderr == failed)
}

fn fits(expected: &str, text: &str) -> bool {
    let pattern = PLACEHOLDERS
        .iter()
        .fold(escape(expected).into_owned(), |pattern, (mark, regex)| pattern.replace(mark, regex));
    Regex::new(&format!(r"\A{pattern}\z")).unwrap().is_match(text).unwrap()
}

/// Brine's keys are not Salt's.
fn masked(text: &str) -> String {
    let key = r"([0-9a-f]{2}:){31}[0-9a-f]{2}|x25519:\w{64}|(?s:-----BEGIN.*END PUBLIC KEY-----\n?(?=\n))";
    Regex::new(key).unwrap().replace_all(text, "KEY").into_owned()
}

fn sorted_blocks(text: &str) -> String {
    let start = Regex::new(r"(?m)^(?=[^\s}-])").unwrap();
    let marked = start.replace_all(text, "\0");
    let mut blocks: Vec<_> = marked.split('\0').collect();
    blocks.sort_unstable();
    blocks.concat()
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

fn start_recorded_fleet(fleet: &Fleet) -> Vec<Daemon> {
    copy_tree(&checkout().join("tests/salt-cases/cli-tree"), "", fleet);
    fleet.brine(&["links", "bin"]).ok();
    let ports = format!(
        "interface: {}\npublish_port: {PUBLISH_PORT}\nret_port: {REQUEST_PORT}\ntimeout: 3",
        fleet.address
    );
    fleet.write("master/master.d/test.conf", ports);
    let own = format!(
        "master: {}\nmodule_prefetch: False\ncompiled_cache_dir: {}",
        fleet.port(REQUEST_PORT),
        kept("compiled").display()
    );
    fleet.write("local/minion.d/test.conf", &own);
    let start = |role, folder| {
        Daemon::start(
            fleet.command(BRINE).args([role, "-c", folder]),
            fleet.path(folder).join("log"),
        )
    };
    let mut daemons = vec![start("master", "master")];
    for id in ["web1", "web2", "db1", "old1"] {
        fleet.write(&format!("{id}/minion.d/test.conf"), &own);
        daemons.push(start("minion", id));
        eventually("its key", || {
            fleet.brine(&["key", "-a", id, "-y"]).stdout.ends_with("accepted.\n")
        });
        fleet.await_minion(id);
    }
    daemons.pop();
    eventually("old1 to be missed", || !fleet.is_connected("old1"));
    daemons
}

fn copy_tree(from: &Path, to: &str, fleet: &Fleet) {
    for entry in from.read_dir().unwrap().flatten() {
        let name = format!("{to}{}", entry.file_name().display());
        match fs::read_to_string(entry.path()) {
            Ok(text) => fleet.write(&name, text.replace("@ROOT@", fleet.root().to_str().unwrap())),
            Err(_) => copy_tree(&entry.path(), &format!("{name}/"), fleet),
        }
    }
}

fn add_pending_keys(fleet: &Fleet) {
    for entry in fleet.path("pending-keys").read_dir().unwrap().flatten() {
        fleet.minion(entry.file_name().to_str().unwrap(), "").await_log("is not accepted yet");
    }
}

/// The quirks among these cases are tested where words are read, in `sdk/yaml`.
#[test]
fn arguments_arrive_as_in_salt() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.brine(&["links", "bin"]).ok();
    for case in cases("args.jsonl", &fleet).iter().filter(|case| case.get("quirk").is_none()) {
        let mut salt = fleet.command(fleet.path("bin/salt"));
        salt.args(words(&case["no_parse"]).map(|name| format!("--no-parse={name}")));
        let ran = run(
            salt.args(["--out=json", "--", "web1", "test.arg_clean"]).args(words(&case["words"])),
            "",
        )
        .ok();
        let expected =
            json!({"args": as_printed(&case["args"]), "kwargs": as_printed(&case["kwargs"])});
        assert_eq!(ran.json()["web1"], expected, "{case}");
    }
}

/// What the JSON outputter makes of the values that the cases spell in their own way.
fn as_printed(value: &Value) -> Value {
    let key = |key: &Value| key.as_str().map_or(key.to_string(), str::to_owned);
    match (value, value["$float"].as_str(), value["$map"].as_array()) {
        (_, Some("nan"), _) => json!("NaN"),
        (_, Some(infinite), _) => json!(infinite.replace("inf", "Infinity")),
        (_, _, Some(pairs)) => {
            pairs.iter().map(|pair| (key(&pair[0]), as_printed(&pair[1]))).collect()
        }
        (Value::Array(items), ..) => items.iter().map(as_printed).collect(),
        (Value::Object(map), ..) => {
            map.iter().map(|(name, item)| (name, as_printed(item))).collect()
        }
        (scalar, ..) => scalar.clone(),
    }
}
