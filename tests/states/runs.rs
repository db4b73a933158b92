//! Choosing what runs, taking turns, and what is shown to whom.

use serde_json::{Value, json};

use super::{Lab, in_order};
use crate::harness::Fleet;

#[track_caller]
fn ids(answer: &Value) -> Vec<&str> {
    in_order(answer).into_iter().map(|(_, state)| state["__id__"].as_str().unwrap()).collect()
}

#[test]
fn top_files_choose_by_target_and_environment() {
    let fleet = Fleet::new();
    let roots = format!(
        "file_roots: {{base: [{}], dev: [{}]}}",
        fleet.at("master/srv/salt"),
        fleet.at("dev")
    );
    let master =
        fleet.master(&format!("auto_accept: True\n{roots}\nnodegroups: {{front: 'web*'}}"));
    let lab = Lab { _daemons: [fleet.minion("web1", "grains: {role: shop}"), master], fleet };
    lab.fleet.await_minion("web1");
    // As an editor on Windows saves it.
    let top = "\u{feff}base:
  '*': [common]
  'db*': [db]
  'role:shop': [match: grain, shop]
  'G@role:shop and not web2': [{{ grains.id }}]
  front: [match: nodegroup, front]
dev:
  'web?': [trial]";
    lab.serve("top.sls", &top.replace('\n', "\r\n"));
    for name in ["common", "db", "shop", "web1", "front"] {
        lab.serve(&format!("{name}.sls"), &format!("\u{feff}{name}:\r\n  test.nop"));
    }
    lab.fleet.write("dev/top.sls", "dev: {'*': [trial]}");
    lab.fleet.write("dev/trial.sls", "from-{{ saltenv }}: test.nop");

    let base = ["common", "shop", "web1", "front"];
    assert_eq!(lab.answer(&["state.show_top"]), json!({"base": base, "dev": ["trial"]}));
    assert_eq!(ids(&lab.answer(&["state.highstate"])), [&base[..], &["from-dev"]].concat());
    assert_eq!(
        ids(&lab.answer(&["state.apply", "saltenv=base", "exclude=shop,web1"])),
        ["common", "front"]
    );
    assert_eq!(ids(&lab.answer(&["state.apply", "saltenv=dev"])), ["from-dev"]);
    assert_eq!(ids(&lab.answer(&["state.sls", "trial", "saltenv=dev"])), ["from-dev"]);
    let common = json!({"test": ["nop", {"order": 10000}], "__sls__": "common", "__env__": "base"});
    assert_eq!(lab.answer(&["state.show_highstate"])["common"], common);
    let low = json!({
        "state": "test", "fun": "nop", "name": "from-dev", "order": 10004,
        "__id__": "from-dev", "__sls__": "trial", "__env__": "dev",
    });
    assert_eq!(lab.answer(&["state.show_lowstate"])[4], low);

    let called = lab.fleet.brine(&["call", "-c", "web1", "--out=json", "state.apply", "shop"]);
    assert_eq!(ids(&called.ok().json()["local"]), ["shop"]);
    let file = format!("name={}", lab.fleet.at("single"));
    let single = ["state.single", "file.managed", &file, "contents=one", "mode=600"];
    lab.run(&[&single[..], &["test=True"]].concat()).ok().says("Result: None");
    assert_eq!(lab.fleet.read("single"), "");
    lab.run(&single).ok().says("Succeeded: 1 (changed=1)");
    assert_eq!(lab.fleet.read("single"), "one\n");
}

#[test]
fn a_second_run_is_refused_or_waits_its_turn() {
    let lab = Lab::new();
    let fleet = &lab.fleet;
    lab.serve("slow.sls", &format!("slow:\n  cmd.run: [name: '{}']", fleet.gated_command()));
    lab.serve("next.sls", "next:\n  file.exists: [name: @ROOT@/go]");
    let first = fleet.start_job(&["web1", "state.apply", "slow"]);
    fleet.await_runs(1);

    let refusal = format!("Another state run is under way (state.apply, job {first})");
    lab.run(&["state.apply", "next"]).exits(1).says(&refusal);
    fleet.brine(&["call", "-c", "web1", "state.apply", "next"]).exits(1).says(&refusal);
    lab.run(&["state.show_sls", "next"]).ok();
    let queued = fleet.start_job(&["web1", "state.apply", "next", "queue=True"]);
    fleet.await_state(&queued, "web1", "still running");
    lab.run(&["state.single", "test.nop", "beside", "concurrent=True"]).ok();
    fleet.write("go", "");
    fleet.await_state(&queued, "web1", "done");
    fleet.brine(&["run", "jobs.lookup_jid", &first]).ok().says("Summary for web1");
}

#[test]
fn pillar_is_shown_to_the_caller_and_kept_from_records() {
    let lab = Lab::new();
    let fleet = &lab.fleet;
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [login]}");
    fleet.write("master/srv/pillar/login.sls", "login: m4rker");
    lab.serve("top.sls", "base: {'*': [main]}");
    lab.serve("main.sls", "@ROOT@/login:\n  file.managed: [contents: {{ pillar.login }}]");
    let record = |jid: &str| fleet.brine(&["run", "jobs.list_job", jid]).ok().stdout;
    for call in
        [&["state.show_sls", "main"][..], &["state.show_highstate"], &["state.show_lowstate"]]
    {
        let jid = lab.run(&[call, &["--show-jid"]].concat()).ok().says("m4rker").jid();
        assert!(record(&jid).contains("<withheld: sensitive>"), "{call:?}");
    }
    let jid = lab.run(&["state.apply", "pillar={login: 0verlaid}", "--show-jid"]).ok().jid();
    assert_eq!(fleet.read("login"), "0verlaid\n");
    assert_eq!(fleet.result("web1", &["pillar.get", "login"]), "m4rker");
    let kept = [record(&jid), fleet.read("master/log"), fleet.read("web1/log")].concat();
    assert!(!kept.contains("m4rker") && !kept.contains("0verlaid"), "{}", record(&jid));
}

#[test]
fn options_choose_how_much_of_each_state_is_shown() {
    let lab = Lab::new();
    lab.serve(
        "main.sls",
        "same: test.nop\nnew: test.succeed_with_changes\nbad: test.fail_without_changes",
    );
    for (option, blocks, lines) in [
        ("--state-output=full", "same new bad", ""),
        ("--state-output=changes", "new bad", "same"),
        ("--state-output=mixed", "bad", "same new"),
        ("--state-output=terse", "", "same new bad"),
        ("--state-verbose=False", "new bad", ""),
    ] {
        let shown = lab
            .run(&["state.apply", "main", option])
            .exits(1)
            .says("Total states run:     3")
            .stdout;
        let after = |heading| {
            let words = shown
                .lines()
                .filter_map(|line| line.trim().strip_prefix(heading)?.split(' ').next());
            words.collect::<Vec<_>>().join(" ")
        };
        assert_eq!([after("ID: "), after("Name: ")], [blocks, lines], "{option}");
    }
}
