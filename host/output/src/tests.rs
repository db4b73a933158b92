//! Salt's recorded output, and what must hold for any value.

use brine_value::{Map, Value, map};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::options::NAMES;
use crate::text::is_control;
use crate::{Indent, Options, Outputter, StateOptions, render};

const CASES: &str = include_str!("../../../tests/salt-cases/outputs.jsonl");

/// The right text for each case with a quirk.
fn corrected(id: &str, recorded: &str) -> String {
    match id {
        "out-txt-empty-string" => "web1:\n".into(),
        "out-txt-escape" => "web1: a?[31mred\tb\nweb1: c\n".into(),
        "out-table-scalar" => "sw1:\n----------\n    text\n".into(),
        "out-table-ragged" => {
            let rows = ["", "    | A | B |\n", "    | 1 | 2 |\n", "    | 3 |   |\n", ""];
            format!("sw1:\n----------\n{}", rows.join("    ---------\n"))
        }
        // Salt did put these cells under the right headings.
        "out-table-reordered" => recorded.into(),
        _ => panic!("{id} has a quirk and no correction"),
    }
}

#[test]
fn replays_the_recorded_cases() {
    for line in CASES.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |name| case.get(name).and_then(Value::as_str).unwrap();

        let option = |name| case.get("opts").unwrap().get(name);
        let options = Options {
            indent: option("output_indent").map(|indent| indent.to_string().parse().unwrap()),
            color: option("color").is_some_and(Value::is_truthy),
            failed: option("retcode").is_some_and(Value::is_truthy),
            keep_colors: option("strip_colors").is_some_and(|strip| !strip.is_truthy()),
            states: StateOptions {
                detail: option("state_output")
                    .map(|name| name.to_string().parse().unwrap())
                    .unwrap_or_default(),
                verbose: option("state_verbose").is_none_or(Value::is_truthy),
                profile: option("state_output_profile").is_none_or(Value::is_truthy),
                percentages: option("state_output_pct").is_some_and(Value::is_truthy),
            },
        };
        let expected = match case.get("quirk") {
            Some(_) => corrected(text("id"), text("text")),
            None => text("text").into(),
        };
        let shown =
            render(text("outputter").parse().unwrap(), case.get("value").unwrap(), &options);
        assert_eq!(shown, expected, "{}", text("id"));
    }
}

fn plain(outputter: Outputter, data: Map) -> String {
    render(outputter, &data.into(), &Options::default())
}

#[test]
fn json_stays_valid_for_what_it_lacks() {
    let data =
        map! { 1 => f64::NAN, true => Value::Bytes(vec![0xff]), Value::Null => f64::NEG_INFINITY };
    let options = Options { indent: Some(Indent::Compact), ..Options::default() };
    let expected = r#"{"1": "NaN", "true": "b'\\xff'", "null": "-Infinity"}"#;
    assert_eq!(render(Outputter::Json, &data.into(), &options).trim_end(), expected);
}

#[test]
fn a_key_cannot_pose_as_another_minion() {
    assert_eq!(plain(Outputter::Nested, map! { "a\ndb1" => 1 }), "a?db1:\n    1\n");
}

#[test]
fn no_part_of_a_state_can_pose_as_another_minion() {
    let text = "a\x1b[2J\ndb1:\n";
    let state = map! { "result" => true, "comment" => text, "warnings" => vec![text], "changes" => map! { text => text } };
    let data = map! { "web1" => map! { [text; 4].join("_|-") => state }, "web2" => vec![text], "web3" => text };
    for detail in ["full", "terse"] {
        let states = StateOptions { detail: detail.parse().unwrap(), ..StateOptions::default() };
        let shown = render(
            Outputter::Highstate,
            &data.clone().into(),
            &Options { states, ..Options::default() },
        );
        assert!(
            shown.contains("Summary for web1")
                && !shown.contains("\ndb1")
                && !shown.contains('\x1b'),
            "{shown}"
        );
    }
}

#[test]
fn keeping_colors_keeps_no_other_escape() {
    let options = Options { keep_colors: true, ..Options::default() };
    let shown = render(Outputter::Nested, &"\x1b[1;31ma\x1b[2J\x1b]0;b\x07".into(), &options);
    assert_eq!(shown, "\x1b[1;31ma?[2J?]0;b?\n");
}

#[test]
fn data_of_the_wrong_shape_is_shown_nested() {
    let data = map! { "web1" => vec![1, 2] };
    for outputter in [Outputter::Table, Outputter::Key] {
        assert_eq!(plain(outputter, data.clone()), plain(Outputter::Nested, data.clone()));
    }
}

#[test]
fn small_data_cannot_make_huge_output() {
    let and_small_rows = |first: Value, small: Value| [vec![first], vec![small; 2048]].concat();
    let sparse = (0..2049).map(|key| map! { key => 1 }.into()).collect();
    let ragged = and_small_rows(vec!["a"; 2048].into(), vec!["a"].into());
    let padded = and_small_rows("a".repeat(64 << 10).into(), "a".into());
    for rows in [sparse, ragged, padded] {
        let data = map! { "web1" => rows };
        assert!(plain(Outputter::Table, data.clone()) == plain(Outputter::Nested, data));
    }
    let hanging = plain(Outputter::Pprint, map! { "k".repeat(5000) => vec![1, 2] });
    assert!(hanging.ends_with(&format!("[1,\n{}2]}}\n", " ".repeat(1024))));
}

#[test]
fn bad_options_say_what_is_allowed() {
    assert!("xml".parse::<Outputter>().unwrap_err().to_string().contains("nested, json"));
    assert!("256".parse::<Indent>().unwrap_err().to_string().contains("up to 255"));
}

fn any_text() -> impl Strategy<Value = Value> {
    r#"(word|minions| |ż|["'\\\n\r\t\x00\x1b\x7f\u{9b}\u{a0}\u{202e}\u{2066}]){0,30}"#
        .prop_map(Value::Str)
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), any_text()];
    scalar.prop_recursive(4, 20, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            vec((any_text(), inner), 0..4)
                .prop_map(|pairs| Value::Map(pairs.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_outputter_lets_a_control_character_through(data in any_value()) {
        for (name, outputter) in NAMES {
            let shown = render(outputter, &data, &Options::default());
            prop_assert!(!shown.replace(['\n', '\t'], "").contains(is_control), "{name}: {shown:?}");
        }
    }

    #[test]
    fn json_and_yaml_lose_nothing(data in any_value()) {
        let shown = |outputter| render(outputter, &data, &Options::default());
        prop_assert_eq!(&serde_json::from_str::<Value>(&shown(Outputter::Json)).unwrap(), &data);
        prop_assert_eq!(&brine_yaml::load(&shown(Outputter::Yaml)).unwrap(), &data);
    }
}
