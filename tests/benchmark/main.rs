//! `cargo bench [AREA]`: the figures of docs/performance.md. Every answer is checked.

mod beside_salt;
mod cluster;
mod fleet;
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../harness/mod.rs"]
mod harness;
mod one_minion;
mod plot;
mod proxy;
mod recovery;
mod samples;
mod soak;
mod sproxy;
mod states;
mod usage;

use std::time::{Duration, Instant};

use harness::Fleet;
use samples::Samples;

const AREAS: &[(&str, fn())] = &[
    ("salt", beside_salt::run),
    ("fleet", fleet::run),
    ("cluster", cluster::run),
    ("soak", soak::run),
    ("one_minion", one_minion::run),
    ("states", states::run),
    ("sproxy", sproxy::run),
    ("proxy", proxy::run),
    ("recovery", recovery::run),
];

/// These run only when they are named.
const EXTRAS: &[(&str, fn())] = &[
    ("faults", recovery::long_trial),
    ("cluster_faults", recovery::long_trial_of_a_cluster),
    ("brine", beside_salt::run_brine_alone),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let named = |name: &String| {
        let known = || AREAS.iter().chain(EXTRAS);
        let found = known().find(|(area, _)| area == name);
        *found
            .unwrap_or_else(|| panic!("the areas are {:?}", Vec::from_iter(known().map(|it| it.0))))
    };
    let areas =
        if wanted.is_empty() { AREAS.into() } else { Vec::from_iter(wanted.iter().map(named)) };
    for (area, run) in areas {
        println!("== {area}");
        run();
    }
}

/// The whole process, from its start to its exit.
fn time(fleet: &Fleet, words: &[&str], expected: &str) -> Duration {
    let started = Instant::now();
    let ran = fleet.brine(words);
    let elapsed = started.elapsed();
    assert_eq!(ran.ok().stdout, expected);
    elapsed
}

fn report(what: &str, times: impl Iterator<Item = Duration>) {
    let times: Samples = times.collect();
    println!("{what}: {times}, worst {:.1?}, {} runs", times.percentile(100), times.count());
}
