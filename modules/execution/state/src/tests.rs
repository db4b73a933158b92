//! Trees past the limits. `tests/states` has the language.

use brine_sdk::testing::Host;
use brine_sdk::{Map, Value, map};

use crate::state;

/// What keeps this data from running.
fn problems(data: Map) -> Vec<String> {
    let problems = state::high(data, Map::new());
    problems.as_list().unwrap().iter().map(Value::to_string).collect()
}

/// The id `many`, for `count` states that each have these arguments.
fn many(count: usize, mut arguments: Map) -> Map {
    arguments.insert("names".into(), (0..count).collect());
    map! { "many" => map! { "test.nop" => vec![arguments] } }
}

#[test]
fn too_many_states_are_refused() {
    let _host = Host::new(&state::MODULE);
    assert_eq!(problems(many(100_001, map! {})), ["There are more than 100000 states"]);
}

#[test]
fn too_many_links_between_states_are_refused() {
    let _host = Host::new(&state::MODULE);
    // Each of them listens to all.
    let problems = problems(many(1415, map! { "listen" => vec!["many"] }));
    assert_eq!(problems, ["the call: requisites link more than 2000000 pairs of states"]);
}

#[test]
fn too_many_reversed_links_are_refused() {
    let _host = Host::new(&state::MODULE);
    let before_all = map! { "test.nop" => vec![map! { "require_in" => vec!["many"] }] };
    let mut data = many(1415, map! {});
    data.extend((0..1415).map(|n| (format!("s{n}").into(), before_all.clone().into())));
    assert_eq!(problems(data), ["the call: requisites link more than 2000000 pairs of states"]);
}

#[test]
fn only_the_first_hundred_problems_are_named() {
    let _host = Host::new(&state::MODULE);
    let problems = problems((0..103).map(|n| (format!("s{n}").into(), 1.into())).collect());
    assert_eq!((problems.len(), &*problems[100]), (101, "... and 3 more"));
}

#[test]
fn includes_nest_only_so_deep() {
    let includes_the_next = |host: Host, n: u32| {
        let data = map! { "include" => vec![format!("s{}", n + 1)] };
        let file =
            map! { "path" => format!("s{n}.sls"), "data" => data, "text" => "", "places" => "" };
        host.function("template.sls", file)
    };
    let _host = (0..=100).fold(Host::new(&state::MODULE), includes_the_next);
    let problems = state::show_sls("s0".into(), Map::new());
    assert_eq!(problems, vec!["s100.sls: includes nest more than 100 deep"].into());
}
