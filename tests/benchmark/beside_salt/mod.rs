//! Salt and Brine on the same files and command lines, one after the other.

mod install;
mod product;

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::samples::Samples;
use crate::usage::megabytes;
use product::Product;

const MINIONS: usize = 20;
const FILES: usize = 200;
const DEVICES: usize = 100;

/// Each piece of work, and how many times quicker Brine is meant to be.
const TIMES: [(&str, u32); 7] = [
    ("`test.ping`, one minion, whole process", 100),
    ("The same from a connected client", 300),
    ("`cmd.run 'echo hi'`, whole process", 50),
    ("`call --local test.ping`", 50),
    ("`state.apply`, 200 unchanged files", 15),
    ("`'*' test.ping`, 20 minions", 100),
    ("sproxy, 100 dummy devices", 100),
];

/// The same for memory.
const SIZES: [(&str, Option<u32>); 3] = [
    ("Idle minion, resident", Some(8)),
    ("Idle minion, proportional", None),
    ("Master with 20 minions, proportional", Some(10)),
];

struct Measured {
    times: [Samples; TIMES.len()],
    megabytes: [f64; SIZES.len()],
}

pub fn run() {
    let (salt, brine) = (measure(&Product::salt()), measure(&Product::brine()));
    println!("| Work | Salt | Brine | Ratio | Goal |\n|---|---|---|---|---|");
    let row = |work, salt: &str, brine: &str, ratio: f64, goal: Option<u32>| {
        let goal = goal.map_or(String::new(), |goal| match ratio >= goal.into() {
            true => goal.to_string(),
            false => format!("{goal}, missed"),
        });
        let decimals = usize::from(ratio < 20.0);
        println!("| {work} | {salt} | {brine} | {ratio:.decimals$} | {goal} |");
    };
    for ((work, goal), (salt, brine)) in TIMES.iter().zip(salt.times.iter().zip(&brine.times)) {
        let ratio = salt.median().div_duration_f64(brine.median());
        row(work, &salt.to_string(), &brine.to_string(), ratio, Some(*goal));
    }
    for ((what, goal), (salt, brine)) in
        SIZES.iter().zip(salt.megabytes.iter().zip(brine.megabytes))
    {
        row(what, &format!("{salt:.0} MB"), &format!("{brine:.1} MB"), salt / brine, *goal);
    }
}

/// Brine's half alone, for tuning.
pub fn run_brine_alone() {
    let Measured { times, megabytes } = measure(&Product::brine());
    TIMES.iter().zip(times).for_each(|((work, _), time)| println!("{work}: {time}"));
    SIZES.iter().zip(megabytes).for_each(|((what, _), size)| println!("{what}: {size:.1} MB"));
}

fn measure(product: &Product) -> Measured {
    write_work(product);
    let master = product.start_master();
    let mut minions = vec![product.start_minion("web1")];
    product.await_minions(1);

    let answers = |expected: Value| move |answer: Value| assert_eq!(answer, expected);
    let ping = product.time("salt", &["web1", "test.ping"], answers(json!({"web1": true})));
    let connected = product.time_connected_pings("web1");
    let echo =
        product.time("salt", &["web1", "cmd.run", "echo hi"], answers(json!({"web1": "hi"})));
    let call = ["-c", "web1", "--local", "test.ping"];
    let call = product.time("salt-call", &call, answers(json!({"local": true})));
    sleep(Duration::from_secs(15));
    let [resident, proportional] = ["Rss", "Pss"].map(|it| megabytes(minions[0].pid(), it));

    let apply = ["web1", "state.apply", "files"];
    product.json("salt", &apply);
    let states = product.time("salt", &apply, |answer| {
        let states = answer["web1"].as_object().unwrap();
        let is_unchanged =
            |state: &&Value| state["result"] == true && state["changes"] == json!({});
        assert_eq!(states.values().filter(is_unchanged).count(), FILES);
    });

    minions.extend((2..=MINIONS).map(|number| product.start_minion(&format!("web{number}"))));
    product.await_minions(MINIONS);
    let all_true = |count| {
        move |answer: Value| {
            assert_eq!(
                answer.as_object().unwrap().values().filter(|it| **it == true).count(),
                count
            );
        }
    };
    let all = product.time("salt", &["*", "test.ping", "--static"], all_true(MINIONS));
    let master_size = megabytes(master.pid(), "Pss");
    drop((minions, master));

    let devices = ["-c", "sproxy", "*", "test.ping", "--static"];
    let devices = product.time("salt-sproxy", &devices, all_true(DEVICES));
    Measured {
        times: [ping, connected, echo, call, states, all, devices],
        megabytes: [resident, proportional, master_size],
    }
}

fn write_work(product: &Product) {
    let site = &product.site;
    let state = |number| {
        let name = site.at(&format!("managed/{number}"));
        format!("{name}:\n  file.managed:\n    - contents: line {number}\n    - makedirs: True\n")
    };
    site.write("srv/salt/files.sls", (0..FILES).map(state).collect::<String>());
    let device = |number| format!("switch{number}: {{}}\n");
    site.write("roster", (0..DEVICES).map(device).collect::<String>());
    let options = json!({"roster": "file", "roster_file": site.at("roster"), "proxy": {"proxytype": "dummy"}});
    product.configure("sproxy", "master", options);
}
