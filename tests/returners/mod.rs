//! Results and events reach their sinks, from minions and from the master, whatever is down.

mod databases;
mod servers;

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::Ordering::SeqCst;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{BRINE, Daemon, Fleet, PATIENCE, eventually, kept, run};
use servers::Webhook;

const SECRET: &str = "marker-51c9e2";
const QUEUE: &str = "web1/var/lib/brine/minion/returns";

/// A master, and the minion `web1` with this pillar.
fn start(fleet: &Fleet, master: &str, minion: &str, pillar: &str) -> (Daemon, Daemon) {
    fleet.write("master/srv/pillar/top.sls", "base: {web1: [sinks]}");
    fleet.write("master/srv/pillar/sinks.sls", pillar);
    // As the harness's minions do, the master shares compiled code with other tests.
    let cache = fleet.path("master/var/cache/brine/master");
    if !cache.exists() {
        [&cache, &kept("compiled")].iter().for_each(|path| std::fs::create_dir_all(path).unwrap());
        std::os::unix::fs::symlink(kept("compiled"), cache.join("compiled")).unwrap();
    }
    let daemons =
        (fleet.master(&format!("auto_accept: True\n{master}")), fleet.minion("web1", minion));
    fleet.await_minion("web1");
    daemons
}

fn backlog(fleet: &Fleet, returner: &str) -> Value {
    fleet.result("web1", &["saltutil.returner_backlog"])[returner].take()
}

fn master_backlog(fleet: &Fleet, returner: &str) -> Value {
    fleet.brine(&["run", "returners.backlog", "--out=json"]).ok().json()[returner].take()
}

#[track_caller]
fn await_line(fleet: &Fleet, file: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let find = || {
        let text = fleet.read(file);
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).find(&is_wanted)
    };
    eventually(&format!("a line in {file}"), || find().is_some());
    find().unwrap()
}

#[test]
fn options_come_from_config_pillar_an_alternative_or_the_command_line() {
    let fleet = Fleet::new();
    let config = format!("return: rawfile_json\nrawfile_json.filename: {}", fleet.at("log/usual"));
    let pillar = format!("other:\n  rawfile_json:\n    filename: {}", fleet.at("other"));
    let (_master, minion) = start(&fleet, "", &config, &pillar);
    fleet.write("other", "{\"cut short");

    let jid = fleet.start_job(&["web1", "test.echo", "a\nb", "--return", "rawfile_json"]);
    let line = await_line(&fleet, "log/usual", |line| line["jid"] == jid);
    let fields = ["id", "fun", "fun_args", "return", "retcode", "success"].map(|name| &line[name]);
    assert_eq!(json!(fields), json!(["web1", "test.echo", ["a\nb"], "a\nb", 0, true]));

    fleet.result("web1", &["test.echo", "second", "--return_config", "other"]);
    await_line(&fleet, "other", |line| line["return"] == "second");
    let keywords = json!({"filename": fleet.at("typed")}).to_string();
    fleet.result("web1", &["test.echo", "third", "--return_kwargs", &keywords]);
    await_line(&fleet, "typed", |line| line["return"] == "third");
    assert_eq!(fleet.read("log/usual").lines().count(), 1);
    assert!(!minion.log().contains("does not know this option"));
}

#[test]
fn the_master_returns_jobs_results_silences_and_no_secret() {
    let fleet = Fleet::new();
    let file = format!("rawfile_json.filename: {}", fleet.at("events"));
    let options = format!("event_return: rawfile_json\n{file}");
    let (_master, minion) = start(&fleet, &options, "", &format!("token: {SECRET}"));
    let tagged = |tag: String| await_line(&fleet, "events", |line| line["tag"] == tag);

    let asked = fleet.brine(&["web1", "pillar.get", "token", "--show-jid"]).ok().says(SECRET).jid();
    assert_eq!(tagged(format!("salt/job/{asked}/new"))["data"]["minions"], json!(["web1"]));
    assert_eq!(tagged(format!("salt/job/{asked}/ret/web1"))["data"]["success"], true);
    drop(minion);
    eventually("web1 to be missed", || !fleet.is_connected("web1"));
    let unheard = fleet.start_job(&["web1", "test.ping", "-t", "0.1"]);
    let silence = tagged(format!("salt/job/{unheard}/unanswered/web1"));
    assert_eq!(silence["data"]["state"], "not delivered");
    assert!(!fleet.read("events").contains(SECRET));
}

#[test]
fn records_outlast_an_outage_and_a_restart_and_one_bad_one_holds_up_no_other() {
    let fleet = Fleet::new();
    let (webhook, url) = Webhook::start(&fleet);
    let pillar = format!("http.url: {url}\nhttp.token: {SECRET}");
    let (_master, mut minion) = start(&fleet, "", "", &pillar);
    let keywords = format!("--return_kwargs={}", json!({"headers": {"X-Typed": SECRET}}));
    for word in ["one", "poison", "two", "three"] {
        fleet.result("web1", &["test.echo", word, "--return=http", &keywords]);
    }
    minion.await_log("Records wait for the returner http: the webhook answered with status 503");
    assert_eq!(backlog(&fleet, "http")["waiting"], 4);
    minion.stop(Signal::SIGKILL);
    run(fleet.command("grep").args(["-r", SECRET, "web1"]), "").exits(1);

    webhook.is_up.store(true, SeqCst);
    let _minion = fleet.minion("web1", "");
    eventually("the rest to arrive", || backlog(&fleet, "http")["waiting"] == 1);
    assert_eq!(webhook.returned(), ["one", "two", "three"]);
    assert_eq!(backlog(&fleet, "http")["error"], "the webhook answered with status 503");
    let head = webhook.heads.lock()[0].clone();
    assert!(head.contains(&format!("authorization: bearer {SECRET}")) && head.contains("x-typed"));
}

#[test]
fn a_sink_that_hangs_holds_up_no_job_and_no_other_sink() {
    let fleet = Fleet::new();
    let mute = TcpListener::bind(fleet.port(0)).unwrap();
    let options = |file| {
        let (address, file) = (mute.local_addr().unwrap(), fleet.at(file));
        format!("http: {{url: 'http://{address}', timeout: 3600}}\nrawfile_json.filename: {file}")
    };
    let master = format!("event_return: [http, rawfile_json]\n{}", options("from-master"));
    let minion = format!("process_count_max: 1\nreturn: http,rawfile_json\n{}", options("own"));
    let _daemons = start(&fleet, &master, &minion, "");
    fleet.result("web1", &["test.echo", "first"]);
    mute.set_nonblocking(true).unwrap();
    let mut unanswered = Vec::new();
    eventually("both to call", || {
        unanswered.extend(mute.accept());
        unanswered.len() == 2
    });
    fleet.result("web1", &["cmd.run", "echo second"]);
    await_line(&fleet, "own", |line| line["return"] == "second");
    await_line(&fleet, "from-master", |line| line["data"]["return"] == "second");
    assert_eq!(backlog(&fleet, "http")["error"], Value::Null, "the first delivery is still open");
}

#[test]
fn a_full_queue_says_what_it_dropped() {
    let fleet = Fleet::new();
    let (webhook, url) = Webhook::start(&fleet);
    let (_master, minion) =
        start(&fleet, "", &format!("returner_queue_mb: 1\nhttp.url: {url}"), "");
    let large = "head -c 300000 /dev/urandom | base64 -w0";
    let jids = [(); 3].map(|()| {
        fleet.brine(&["web1", "cmd.run", large, "--return=http", "--show-jid"]).ok().jid()
    });
    let dropped = format!("Dropped salt/job/{}/ret/web1 for the returner http", jids[0]);
    minion.await_log(&format!("{dropped}: the queue is full"));

    webhook.is_up.store(true, SeqCst);
    eventually("the rest to arrive", || backlog(&fleet, "http")["waiting"] == 0);
    assert_eq!((webhook.returned().len(), &backlog(&fleet, "http")["dropped"]), (2, &json!(1)));
}

#[test]
fn a_call_delivers_before_it_ends_and_the_next_makes_up_for_a_failure() {
    let fleet = Fleet::new();
    let (webhook, url) = Webhook::start(&fleet);
    fleet.configure_minion("local", &format!("http.url: {url}"));
    fleet.call(&["test.echo", "early", "--return=http"]).ok().says("status 503");
    webhook.is_up.store(true, SeqCst);
    fleet.call(&["test.echo", "late", "--return=http"]).ok();
    assert_eq!(webhook.returned(), ["early", "late"]);
    fleet.call(&["test.ping", "--return=test"]).ok().says("there is no such returner");
}

#[test]
fn syslog_gets_a_line_on_a_local_socket_or_over_the_network() {
    let fleet = Fleet::new();
    let local = UnixDatagram::bind(fleet.path("socket")).unwrap();
    let remote = UdpSocket::bind(fleet.port(0)).unwrap();
    local.set_read_timeout(Some(PATIENCE)).unwrap();
    remote.set_read_timeout(Some(PATIENCE)).unwrap();
    let options = json!({
        "syslog": {"socket": fleet.at("socket"), "level": "LOG_ERR", "facility": "LOG_LOCAL3"},
        "far.syslog": {"host": fleet.address, "port": remote.local_addr().unwrap().port()},
    });
    fleet.configure_minion("local", &options.to_string());
    let mut buffer = [0; 4096];
    let check = |message: &[u8], label| {
        let message = String::from_utf8_lossy(message);
        let (header, result) = message.split_at(message.find('{').unwrap());
        assert!(header.starts_with("<155>") && header.ends_with(label), "{header}");
        assert_eq!(serde_json::from_str::<Value>(result).unwrap()["return"], "a\nb");
    };

    fleet.call(&["test.echo", "a\nb", "--return=syslog"]).ok();
    let size = local.recv(&mut buffer).unwrap();
    check(&buffer[..size], "salt-minion: ");
    fleet.call(&["test.echo", "a\nb", "--return=syslog", "--return_config=far"]).ok();
    let size = remote.recv(&mut buffer).unwrap();
    check(&buffer[..size], "salt-minion - - - ");
}

#[test]
fn a_returner_built_outside_the_checkout_gets_what_waited_for_it() {
    let fleet = Fleet::new();
    let master = format!("event_return: ledger\nledger.path: {}", fleet.at("from-master"));
    let _daemons = start(&fleet, &master, "", &format!("ledger.path: {}", fleet.at("from-minion")));
    fleet.result("web1", &["test.echo", "noted", "--return=ledger"]);
    for backlog in [backlog, master_backlog] {
        eventually("the complaint", || backlog(&fleet, "ledger")["error"].is_string());
        assert!(backlog(&fleet, "ledger")["waiting"].as_u64().unwrap() > 0);
    }

    let module = |folder: &str, words: &[&str]| {
        let mut command = fleet.command(BRINE);
        command.current_dir(fleet.path(folder)).env("CARGO_TARGET_DIR", kept("authors"));
        run(command.arg("module").args(words), "").ok();
    };
    module("", &["new", "ledger", "--kind", "returner"]);
    let source = fleet.read("ledger/src/lib.rs");
    fleet.write(
        "ledger/src/lib.rs",
        source.replace("write:/tmp", &format!("write:{}", fleet.at(""))),
    );
    module("ledger", &["build"]);
    module("ledger", &["push", "--yes"]);
    for file in ["from-minion", "from-master"] {
        eventually(file, || fleet.read(file).contains("'return': 'noted'"));
    }
}
