//! `cargo bench [AREA]`: the figures of docs/performance.md. Every answer is checked.

#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../harness/mod.rs"]
mod harness;
mod one_minion;
mod proxy;
mod recovery;
mod sproxy;

use std::time::{Duration, Instant};

use harness::Fleet;

const AREAS: &[(&str, fn())] = &[
    ("one_minion", one_minion::run),
    ("sproxy", sproxy::run),
    ("proxy", proxy::run),
    ("recovery", recovery::run),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (area, run) in AREAS {
        if wanted.is_empty() || wanted.iter().any(|name| name == area) {
            println!("== {area}");
            run();
        }
    }
    // It takes a quarter of an hour, so only when it is named.
    if wanted.iter().any(|name| name == "faults") {
        recovery::long_trial();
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
    let mut times: Vec<_> = times.collect();
    times.sort();
    let percentile = |percent: usize| times[(times.len() - 1) * percent / 100];
    let (median, high, worst) = (percentile(50), percentile(95), percentile(100));
    println!(
        "{what}: median {median:.1?}, 95th percentile {high:.1?}, worst {worst:.1?} ({} runs)",
        times.len()
    );
}
