//! Targets and options of `brine exec` beyond the recorded cases, and what a terminal gets.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{BRINE, Daemon, Fleet, eventually};

#[test]
fn every_kind_of_target_selects_on_the_master() {
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [data]}");
    fleet.write("master/srv/pillar/data.sls", "owner: team-{{ grains.role }}");
    let _master = fleet
        .master("auto_accept: True\nnodegroups: {webs: 'G@role:web', both: ['N@webs', or, db1]}");
    let _minions =
        [("web1", "web", "192.0.2.1"), ("db1", "db", "198.51.100.1")].map(|(id, role, address)| {
            fleet.minion(id, &format!("grains: {{role: {role}, ipv4: [{address}]}}"))
        });
    ["web1", "db1"].iter().for_each(|id| fleet.await_minion(id));
    for (kind, target, expected) in [
        ("-E", r"w.b\d", json!(["web1"])),
        ("-L", "web1, db1", json!(["db1", "web1"])),
        ("-P", "role:(db|cache)", json!(["db1"])),
        ("-I", "owner:team-w*", json!(["web1"])),
        ("-J", "owner:.*-db", json!(["db1"])),
        ("--pillar-exact", "owner:team-db", json!(["db1"])),
        ("-S", "192.0.2.0/24", json!(["web1"])),
        ("-N", "both", json!(["db1", "web1"])),
        ("-C", "not I@owner:team-web", json!(["db1"])),
    ] {
        assert_eq!(
            fleet.brine(&[kind, target, "--preview-target", "--out=json"]).ok().json(),
            expected,
            "{target}"
        );
    }

    fleet.brine(&["-C", "not G@os", "cmd.run", "true"]).exits(2).says("not G@os\n").says("^");
    assert_eq!(fleet.brine(&["run", "jobs.list_jobs"]).ok().stdout, "");
}

#[test]
fn a_minion_whose_grains_are_not_known_is_named() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.brine(&["key", "--gen-keys", "new1"]).ok();
    fleet.write("master/etc/brine/pki/master/minions/new1", fleet.read("new1.key.pub"));
    fleet.brine(&["key"]).ok().says("new1");
    let ran = fleet.brine(&["-C", "not G@role:db", "test.ping"]).exits(1).says("web1:\n    True");
    ran.says("new1:\n    Minion did not return. [No response]\n    not delivered: it may match the target, but its grains are not known yet");
    fleet
        .brine(&["-L", "web1,ghost", "test.ping", "--async"])
        .exits(1)
        .says("ghost: not delivered");
    fleet.brine(&["-C", "web* and not G@role:db", "test.ping"]).ok();
}

#[test]
fn a_batch_runs_no_more_at_once_than_its_size() {
    let (fleet, _master, _minions) = Fleet::of(["web1", "web2", "web3"]);
    let mut batch = fleet.command(BRINE);
    batch.args([
        "*",
        "-b",
        "2",
        "--batch-wait",
        "0.1",
        "cmd.run",
        &fleet.gated_command(),
        "--summary",
    ]);
    let mut batch = Daemon::start(&mut batch, fleet.path("out"));
    fleet.await_runs(2);
    assert_eq!(fleet.result("web3", &["saltutil.running"]), json!([]));
    fleet.write("go", "");
    assert!(batch.wait().success());
    assert!(batch.log().contains("# of minions returned: 3"));
    fleet.await_runs(3);
}

#[test]
fn ctrl_c_says_how_to_look_the_job_up() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    let mut command = Daemon::start(
        fleet.command(BRINE).args(["web1", "cmd.run", &fleet.gated_command(), "--show-jid"]),
        fleet.path("out"),
    );
    command.await_log("jid: ");
    assert_eq!(command.stop(Signal::SIGINT).code(), Some(130));
    fleet.write("go", "");
    let log = command.log();
    let advice: Vec<_> = log.rsplit_once("brine ").unwrap().1.split_whitespace().collect();
    eventually("the result", || fleet.brine(&advice).ok().stdout == "web1:\n    through\n");
}

#[test]
fn json_stands_alone_and_files_get_the_results() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    for noisy in [&["-v", "--summary"][..], &["--show-jid", "-b", "1"]] {
        assert_eq!(
            fleet.brine(&[&["*", "test.ping", "--out=json"], noisy].concat()).ok().json(),
            json!({"web1": true})
        );
    }
    assert_eq!(fleet.brine(&["*", "test.ping", "--out=txt", "--out-file=results"]).ok().stdout, "");
    assert_eq!(fleet.read("results"), "web1: True\n");
    fleet
        .brine(&[
            "*",
            "cmd.run",
            &format!("touch {}", fleet.at("ran")),
            "--out-file=absent/results",
        ])
        .exits(1);
    assert!(!fleet.path("ran").exists());

    let compound = fleet.result("web1", &["test.echo,test.ping,cmd.run", "007,,", "echo hi"]);
    assert_eq!(compound, json!({"test.echo": "007", "test.ping": true, "cmd.run": "hi"}));
    fleet.brine(&["web1", "test.echo,test.ping", "a"]).exits(42);
}

/// What the command writes to a terminal.
fn on_terminal(fleet: &Fleet, words: &[&str], no_color: &str) -> String {
    let size = nix::pty::Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    let pty = nix::pty::openpty(&size, None).unwrap();
    let mut command = fleet.command(BRINE);
    command.args(words).env("TERM", "xterm").env("NO_COLOR", no_color).stdin(Stdio::null());
    let mut child =
        command.stdout(pty.slave.try_clone().unwrap()).stderr(pty.slave).spawn().unwrap();
    child.wait().unwrap();
    nix::fcntl::fcntl(&pty.master, nix::fcntl::F_SETFL(nix::fcntl::OFlag::O_NONBLOCK)).unwrap();
    let mut shown = Vec::new();
    // It ends in an error, once there is no more.
    let _ = File::from(pty.master).read_to_end(&mut shown);
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_gets_colour_and_progress_but_no_escape_of_a_minion() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    let hostile = ["web1", "cmd.run", r"printf '\033]0;title\007\033[2J'"];
    for outputter in
        ["nested", "txt", "yaml", "json", "raw", "pprint", "table", "newline_values_only"]
    {
        let piped = fleet.brine(&[&hostile[..], &["--out", outputter]].concat()).ok().says("title");
        assert!(!piped.stdout.contains(['\u{1b}', '\u{7}']), "{outputter}");
    }
    let coloured = on_terminal(&fleet, &hostile, "");
    assert!(coloured.contains("\u{1b}[0;32m") && !coloured.contains("\u{1b}]"), "{coloured:?}");
    assert!(!on_terminal(&fleet, &["web1", "test.ping"], "1").contains("\u{1b}[0;"));
    assert!(on_terminal(&fleet, &["web1", "test.sleep", "2"], "").contains("0/1 minions"));
    assert_eq!(fleet.brine(&["web1", "test.sleep", "1.5"]).ok().stderr, "");
}
