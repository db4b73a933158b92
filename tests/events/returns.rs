//! `event_return`: what is queued on the master, and what never gets there.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::peers::{Watcher, event};
use crate::harness::guests::contains;
use crate::harness::scripted::Scripted;
use crate::harness::{Fleet, eventually};

fn to_file(fleet: &Fleet, name: &str) -> String {
    format!(
        "auto_accept: True\nevent_return: rawfile_json\nrawfile_json.filename: {}\n",
        fleet.at(name)
    )
}

fn backlog(fleet: &Fleet) -> Value {
    fleet.brine(&["run", "returners.backlog", "--out=json"]).ok().json()["rawfile_json"].take()
}

#[test]
fn a_target_that_never_answers_has_a_record_and_its_late_result_another() {
    let fleet = Fleet::new();
    let options = "event_return_whitelist: [salt/job/*]\nevent_return_blacklist: ['*/new']\n\
                   loop_interval: 0.2\nheartbeat_interval: 1";
    let _master = fleet.master(&(to_file(&fleet, "rows") + options));
    let [web1, old1] = ["web1", "old1"].map(|id| fleet.minion(id, ""));
    ["web1", "old1"].iter().for_each(|id| fleet.await_minion(id));
    drop(old1);
    eventually("old1 to be missed", || !fleet.is_connected("old1"));
    let events = Watcher::start(&fleet, &[]);
    let unsent = fleet.start_job(&["old1", "test.ping", "-t", "0.1"]);
    assert_eq!(
        events.first(&format!("salt/job/{unsent}/unanswered/old1"))["state"],
        "not delivered"
    );

    let jid = fleet.start_job(&["web1", "cmd.run", &fleet.gated_command()]);
    fleet.await_runs(1);
    fleet.await_state(&jid, "web1", "still running");
    web1.signal(Signal::SIGSTOP);
    assert_eq!(events.first(&format!("salt/job/{jid}/unanswered/web1"))["state"], "contact lost");
    fleet.write("go", "");
    web1.signal(Signal::SIGCONT);
    eventually("the late result", || fleet.read("rows").contains("\"done\""));
    let rows = fleet.read("rows");
    let rows: Vec<_> = rows.lines().collect();
    let states = ["not delivered", "contact lost", "done"].map(|state| format!("\"{state}\""));
    assert!(
        rows.len() == 3 && rows.iter().zip(&states).all(|(row, state)| row.contains(state)),
        "{rows:?}"
    );
}

#[tokio::test]
async fn a_full_queue_says_what_it_dropped_and_the_rest_outlasts_a_crash() {
    let fleet = Fleet::new();
    let options = "event_return_queue_mb: 1\nevent_return_whitelist: [bulk/*, salt/job/*/new]";
    let options = to_file(&fleet, "blocked/rows") + options;
    fleet.write("blocked", "a file, where the returner needs a folder");
    let mut master = fleet.master(&options);
    let mut web1 = Scripted::connect(&fleet, "web1").await;
    let jid = fleet.start_job(&["web1", "test.ping"]);
    for number in 0..30 {
        web1.ask(event(&format!("bulk/{number}"), "x".repeat(100_000))).await.unwrap();
    }
    master.await_log("is full (`event_return_queue_mb`): dropped 2 records, from bulk/0 to bulk/1");
    eventually("the failure to show", || backlog(&fleet)["error"].is_string());
    master.stop(Signal::SIGKILL);

    let mut master = fleet.master(&options);
    let after = backlog(&fleet);
    assert_eq!(
        [&after["waiting"], &after["dropped"], &after["last_dropped"]],
        [&json!(11), &json!(20), &json!("bulk/19")]
    );
    master.stop(Signal::SIGKILL);
    std::fs::remove_file(fleet.path("blocked")).unwrap();
    let _master = fleet.master(&options);
    eventually("the queue to empty", || backlog(&fleet)["waiting"] == 0);
    let rows = fleet.read("blocked/rows");
    assert!(rows.lines().count() == 11 && rows.contains(&jid) && rows.contains("bulk/20"));
}

#[test]
fn records_wait_for_a_full_batch_or_for_their_time() {
    let fleet = Fleet::new();
    let options =
        to_file(&fleet, "rows") + "event_return_whitelist: [myco/*]\nevent_return_queue: 3";
    let send = || fleet.brine(&["run", "event.send", "myco/a"]).ok();
    let mut master = fleet.master(&options);
    // The first batch is whatever is there at the start.
    eventually("a batch", || send().code == 0 && !fleet.read("rows").is_empty());
    eventually("a record to wait", || {
        send();
        std::thread::sleep(std::time::Duration::from_millis(300));
        backlog(&fleet)["waiting"] == 2
    });
    master.stop(Signal::SIGTERM);
    let _master = fleet.master(&(options + "\nevent_return_queue_max_seconds: 0.1"));
    for _ in 0..2 {
        eventually("the queue to empty", || backlog(&fleet)["waiting"] == 0);
        send();
    }
}

#[test]
fn a_secret_in_pillar_reaches_no_log_event_record_row_or_other_minion() {
    const SECRET: &str = "marker-5ecre7";
    let fleet = Fleet::new();
    let pillar = |text: &str| fleet.write("master/srv/pillar/db.sls", text);
    fleet.write("master/srv/pillar/top.sls", "base: {db1: [db]}");
    pillar(&format!("token: {SECRET}\nmine_functions: {{test.sleep: [{SECRET}]}}"));
    let rules = "peer: {web1: ['.*']}\npeer_run: {web1: ['.*']}";
    let mut master = fleet.master(&(to_file(&fleet, "rows") + rules));
    let events = Watcher::start(&fleet, &[]);
    let own_rows = format!("return: rawfile_json\nrawfile_json.filename: {}", fleet.at("own-rows"));
    let _minions = [fleet.minion("db1", &own_rows), fleet.minion("web1", "")];
    ["db1", "web1"].iter().for_each(|id| fleet.await_minion(id));

    assert_eq!(fleet.result("db1", &["pillar.get", "token"]), SECRET);
    fleet.brine(&["db1", "template.render", "{{ pillar.token + 1 }}"]).exits(1);
    fleet.brine(&["db1", "cmd.run", "exit 3 # {{ pillar.token }}", "template=jinja"]).exits(1);
    fleet
        .brine(&["db1", "cmd.run", "true {{ pillar.token }}", "template=jinja", "cwd=/absent"])
        .exits(1);
    fleet.brine(&["db1", "mine.update"]).exits(1).says("test.sleep");
    let kwargs = format!("{{password: {SECRET}}}");
    fleet.result("db1", &["test.ping", "--return", "rawfile_json", "--return_kwargs", &kwargs]);
    assert_eq!(
        fleet.result("web1", &["publish.publish", "db1", "pillar.get", "token", "timeout=60"]),
        json!({"db1": "<withheld: sensitive>"})
    );
    fleet
        .brine(&["web1", "publish.runner", "pillar.show_pillar", "db1", "60"])
        .exits(1)
        .says("may not");
    pillar(&format!("token: {SECRET}\n{SECRET}: [{{{{ '{SECRET}' + 1 }}}}"));
    fleet.brine(&["db1", "saltutil.refresh_pillar"]).exits(1).says("db.sls");

    let last = fleet.start_job(&["db1", "test.ping"]);
    events.first(&format!("salt/job/{last}/ret/db1"));
    for rows in ["rows", "own-rows"] {
        eventually("the last row", || fleet.read(rows).contains(&last));
        assert!(fleet.read(rows).contains("<withheld: sensitive>"));
    }
    master.stop(Signal::SIGTERM);
    let (mut folders, mut holders) = (vec![fleet.root().to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().flatten().map(|entry| entry.path()) {
            match std::fs::read(&path) {
                _ if path.is_dir() => folders.push(path),
                Ok(bytes) if contains(&bytes, SECRET) => holders.push(path),
                _ => {}
            }
        }
    }
    assert_eq!(holders, [fleet.path("master/srv/pillar/db.sls")]);
}
