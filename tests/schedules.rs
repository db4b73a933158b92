//! Schedules, beacons and the mine's timer, on a real minion.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::events::peers::Watcher;
use crate::harness::{Fleet, eventually};

fn runs_of(bus: &Watcher, schedule: &str) -> Vec<Value> {
    let results = bus.all("salt/job/*/ret/web1").into_iter();
    results.filter(|result| result["schedule"] == schedule).collect()
}

#[track_caller]
fn await_runs(bus: &Watcher, schedule: &str, count: usize) -> Value {
    eventually(&format!("{schedule} to run"), || runs_of(bus, schedule).len() >= count);
    runs_of(bus, schedule).remove(count - 1)
}

fn set_pillar(fleet: &Fleet, pillar: &str) {
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [timers]}");
    fleet.write("master/srv/pillar/timers.sls", pillar);
}

#[test]
fn jobs_of_config_and_pillar_run_and_follow_a_refresh() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let bus = Watcher::start(&fleet, &[]);
    set_pillar(&fleet, "schedule: {hushed: {function: test.arg_type, args: [m4rker], hours: 1}}");
    let (rows, slow) = (fleet.at("rows"), fleet.gated_command());
    let minion = fleet.minion(
        "web1",
        &format!(
            "
rawfile_json.filename: {rows}
schedule:
  often: {{function: test.arg_clean, args: [1], kwargs: {{k: v}}, seconds: 0.3}}
  quiet: {{function: test.echo, args: [filed], days: 1, return_job: False, returner: rawfile_json}}
  slow: {{function: cmd.run, args: ['{slow}'], seconds: 0.2, maxrunning: 2}}
  never: {{function: test.ping, seconds: 0.2, enabled: False}}
  tea: {{function: test.ping, when: 5pm}}"
        ),
    );
    let run = await_runs(&bus, "often", 2);
    assert_eq!(run["return"], json!({"args": [1], "kwargs": {"k": "v"}}));
    assert_eq!(fleet.state(run["jid"].as_str().unwrap(), "web1"), "done");
    await_runs(&bus, "hushed", 1);
    eventually("the returner's row", || fleet.read("rows").contains("filed"));
    minion.await_log("\"tea\" will not run: Brine does not support the option `when`");

    fleet.await_runs(2);
    await_runs(&bus, "often", runs_of(&bus, "often").len() + 3);
    assert_eq!(fleet.read("runs").lines().count(), 2);
    fleet.result("web1", &["schedule.disable_job", "slow"]);
    fleet.write("go", "");
    fleet.brine(&["web1", "schedule.delete", "often"]).exits(1).says("comes from the config");
    let listed = fleet.result("web1", &["schedule.list", "where=pillar", "return_yaml=False"]);
    assert_eq!(listed["hushed"]["args"], json!(["m4rker"]));
    fleet.result("web1", &["schedule.disable_job", "hushed"]);

    set_pillar(&fleet, "schedule: {later: {function: test.ping, hours: 1}}");
    fleet.result("web1", &["saltutil.refresh_pillar"]);
    await_runs(&bus, "later", 1);
    assert_eq!(["hushed", "quiet", "never"].map(|name| runs_of(&bus, name).len()), [1, 0, 0]);
    let stored = std::fs::read(fleet.path("web1/var/lib/brine/minion/schedule")).unwrap();
    assert!(!(bus.0.log() + &minion.log() + &String::from_utf8_lossy(&stored)).contains("m4rker"));
}

#[test]
fn an_added_job_is_checked_and_outlasts_a_restart() {
    let (fleet, _master, [mut minion]) = Fleet::of(["web1"]);
    let bus = Watcher::start(&fleet, &[]);
    let add = |more| {
        fleet.brine(&["web1", "schedule.add", "greet", "function=test.echo", "job_args=[hi]", more])
    };
    add("once=2030-01-01T00:00:00").exits(1).says("does not support the option `once`");
    add("cron=every day").exits(1).says("five valid fields");
    add("hours=1").ok().says("Added job: greet to schedule.");
    add("hours=2").exits(1).says("already exists");
    assert_eq!(await_runs(&bus, "greet", 1)["return"], "hi");
    fleet.result("web1", &["schedule.modify", "greet", "job_args=[again]"]);

    minion.stop(Signal::SIGKILL);
    let _minion = fleet.minion("web1", "");
    assert_eq!(await_runs(&bus, "greet", 2)["return"], "again");
    fleet.brine(&["web1", "schedule.list"]).ok().says("function: test.echo").says("hours: 1");

    fleet.result("web1", &["schedule.disable"]);
    assert_eq!(fleet.result("web1", &["schedule.is_enabled"]), false);
    fleet.result("web1", &["schedule.enable"]);
    assert_eq!(fleet.result("web1", &["schedule.delete", "greet"])["changes"]["greet"], "removed");
    assert_eq!(fleet.result("web1", &["schedule.list"]), "schedule: {}\n");
    fleet.brine(&["web1", "schedule.delete", "greet"]).exits(1).says("does not exist");
}

#[test]
fn jobs_go_on_without_a_master_and_their_results_wait_for_it_across_a_restart() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True");
    let options = format!(
        "
rawfile_json.filename: {}
schedule:
  tick: {{function: cmd.run, args: ['echo $$'], seconds: 0.3, returner: rawfile_json}}
  dig: {{function: mine.get, args: ['*', rack], seconds: 1, returner: rawfile_json}}",
        fleet.at("rows")
    );
    let mut minion = fleet.minion("web1", &options);
    let rows = |schedule: &str| -> Vec<Value> {
        let text = fleet.read("rows");
        let rows = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        rows.filter(|row| row["schedule"] == schedule).collect()
    };
    eventually("both to run", || !rows("tick").is_empty() && !rows("dig").is_empty());
    drop(master);

    eventually("the mine to fail", || rows("dig").iter().any(|row| row["success"] == false));
    let failure = rows("dig").pop().unwrap();
    assert!(failure["return"].as_str().unwrap().contains("master"), "{failure}");
    minion.stop(Signal::SIGKILL);
    // The last may have reached its returner, and nothing else.
    let ticks = rows("tick").len() - 1;

    let _master = fleet.master("");
    let _minion = fleet.minion("web1", "");
    eventually("every result to be stored", || {
        let stored = fleet.brine(&["run", "jobs.list_jobs", "search_function=cmd.run"]).ok();
        stored.stdout.matches("minion:web1").count() >= ticks
    });
    let tray = fleet.path("web1/var/lib/brine/minion/scheduled-results");
    eventually("the minion to let go of them", || tray.read_dir().unwrap().count() == 0);
}

#[test]
fn beacons_send_salts_events_and_authors_add_their_own() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let bus = Watcher::start(&fleet, &[]);
    set_pillar(&fleet, "beacons: {own: [beacon_module: probe, colour: red, interval: 0.2]}");
    let minion = fleet.minion(
        "web1",
        "
beacons:
  diskusage: [/: 0%, interval: 3600, disable_during_state_run: True]
  memusage: [percent: 0%, interval: 0.2, run_once: True]
  load: [averages: {1m: [9000, 9001]}, onchangeonly: True, interval: 0.2]
  service: [servics: {}, interval: 0.2]",
    );
    let disk = bus.first("salt/beacon/web1/diskusage/");
    assert!(disk["mount"] == "/" && disk["id"] == "web1" && disk["diskusage"].is_f64(), "{disk}");
    assert!(bus.first("salt/beacon/web1/memusage/")["memusage"].as_f64() > Some(0.0));
    assert!(bus.first("salt/beacon/web1/load/")["15m"].is_f64());
    minion.await_log("there is no function probe.beacon");

    fleet.push_probe();
    let tag = "salt/beacon/web1/own/polled";
    eventually("the third poll", || bus.all(tag).len() >= 3);
    let third = &bus.all(tag)[2];
    assert_eq!((&third["polls"], &third["config"]), (&json!(3), &json!({"colour": "red"})));
    let counts = ["memusage", "load"].map(|name| bus.all(&format!("*/web1/{name}/")).len());
    assert_eq!(counts, [1, 1]);
    assert_eq!(minion.log().matches("there is no option `servics`").count(), 1);
}

#[test]
fn the_mine_is_filled_at_start_and_kept_fresh() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    fleet.write("note", "first");
    let functions = format!("{{note: [mine_function: file.read, {}]}}", fleet.at("note"));
    let _minion = fleet.minion("web1", &format!("mine_functions: {functions}"));
    let await_note = |text: &str| {
        eventually(text, || {
            fleet.brine(&["run", "mine.get", "web1", "note"]).stdout.contains(text)
        });
    };
    await_note("first");
    set_pillar(&fleet, "mine_interval: 0.005");
    fleet.result("web1", &["saltutil.refresh_pillar"]);
    for text in ["second", "third"] {
        fleet.write("note", text);
        await_note(text);
    }
}
