//! What the recordings do not cover: unknown data, messages and limits.

use brine_value::{Map, Value, map};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::Verdict::{No, Unknown, Yes};
use crate::{Candidate, Error, Expression, Kind, Nodegroups, Target, Verdict};

fn compound(text: &str) -> Result<Target, Error> {
    with_groups(text, map! { "bad" => "web1 or G@os", "a" => "N@b", "b" => "N@a" })
}

fn with_groups(text: &str, groups: Map) -> Result<Target, Error> {
    Target::parse(&Expression::new(Kind::Compound, text), &Nodegroups::from_value(&groups.into())?)
}

/// Judges `web1`, whose pillar is not known.
fn judge(text: &str) -> Result<Verdict, Error> {
    let grains = Value::from(
        map! { "os" => "Arista EOS", "word" => "a".repeat(40), "loc" => map! { 1 => 2 } },
    );
    compound(text)?.matches(&Candidate { id: "web1", grains: Some(&grains), pillar: None })
}

#[track_caller]
fn refused(text: &str, expected: &str) {
    let message = judge(text).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn missing_data_matters_only_where_it_could_change_the_answer() {
    for (text, verdict) in [
        ("I@a:b", Unknown),
        ("not I@a:b", Unknown),
        ("I@a:b and web*", Unknown),
        ("I@a:b and db*", No),
        ("I@a:b or web*", Yes),
        ("I@a:b or db*", Unknown),
    ] {
        assert_eq!(judge(text), Ok(verdict), "{text}");
        assert!(compound(text).unwrap().needs_pillar());
    }
    assert!(!compound("G@a:b or web*").unwrap().needs_pillar());
}

#[test]
fn tells_the_parentheses_of_a_term_from_those_around_it() {
    for text in
        ["not(db1)", "((E@(web|db)(1)))", r"(web1 or E@\))", "(E@[(]|w)", r#""G@os:Arista EOS""#]
    {
        assert_eq!(judge(text), Ok(Yes), "{text}");
    }
}

#[test]
fn errors_point_at_the_place() {
    refused("żółw or E@a(b", "never closed\n    żółw or E@a(b\n               ^");
    refused("not G@os", "after the key\n    not G@os\n            ^");
    refused(
        "N@bad",
        "in nodegroup \"bad\": expected \":\" and a pattern after the key\n    web1 or G@os",
    );
    refused("N@a", "a -> b -> a");
    refused("S@10.1.0.11/24", "the subnet is 10.1.0.0/24");
    refused("R@%cluster", "not supported");
}

#[test]
fn a_slip_under_not_never_selects_everything() {
    for text in ["not G@", "not P@os:(a:b", "not P@os:*", "not (a)or(b)"] {
        assert!(judge(text).is_err(), "{text}");
    }
    assert_eq!(judge("P@loc:* and P@loc:1:*"), Ok(Yes));
}

#[test]
fn lists_keep_their_ids() {
    let listed = Expression::from_value(Kind::List, &vec!["b", "a,\"c\"", "b"].into()).unwrap();
    let target = Target::parse(&listed, &Nodegroups::default()).unwrap();
    assert_eq!(target.literal_ids().unwrap(), ["b", "a,\"c\""]);
    assert_eq!(compound("web1").unwrap().literal_ids(), None);
}

#[test]
fn a_target_past_a_limit_is_refused() {
    refused(r"P@word:(a*)*\1b", "more than 100000 steps");
    refused(&"( ".repeat(10_000), "levels of nesting");
    refused(&"not ".repeat(10_000), "levels of nesting");
    refused(&format!("E@{}", "(".repeat(1000)), "groups nest");
    refused(&"a or ".repeat(10_000), "terms");
    refused(&"E@a or ".repeat(1000), "regexes");
    refused(&"a".repeat(5000), "longer than");
    refused(&format!("L@{}", "a,".repeat(1 << 19)), "bytes");
    refused(&format!("G@{}", "a:".repeat(100)), "parts");
    refused("E@(?:w(?=w)){4000000000}", "states");
    refused(&format!("E@{}", r"\w{99}(?=a)".repeat(300)), "states");
    // Each tail of a key path is a regex of its own.
    refused(&format!("P@{}(?:w(?=w)){{90000}}", "a:".repeat(30)), "states");
    refused(&["E@(?:w(?=w)){90000}"; 30].join(" or "), "states");
    assert_eq!(judge(r"E@[\w.-]{1,63}$"), Ok(Yes));

    let doubling = (0..50).map(|n| (n.into(), format!("N@{0} or N@{0}", n + 1).into()));
    let groups = doubling.chain([(50.into(), "web1".into())]).collect();
    assert!(with_groups("N@0", groups).unwrap_err().to_string().contains("terms"));
}

#[test]
fn a_key_path_enters_only_so_many_collections() {
    let grains = map! { "a" => vec![Map::new(); 1_000_000] }.into();
    let candidate = Candidate { id: "web1", grains: Some(&grains), pillar: None };
    let error = compound("G@a:b").unwrap().matches(&candidate).unwrap_err();
    assert!(error.to_string().contains("more than 1000000 steps"), "{error}");
}

#[test]
fn nodegroups_must_be_words() {
    assert!(Nodegroups::from_value(&vec!["a"].into()).is_err());
    let error = with_groups("*", map! { "webs" => vec![map! { "G@os" => "x" }] }).unwrap_err();
    assert!(error.to_string().contains("\"webs\": expected a string or a list"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn not_inverts_every_valid_target(
        text in r#"([GPIESN]@|os:|web1| and | or |not | |ż|[()\[\]{}*?:\\"|1]){1,7}"#
    ) {
        match (judge(&text), judge(&format!("not ( {text} )"))) {
            (Ok(verdict), Ok(inverted)) => prop_assert_eq!(inverted, verdict.opposite()),
            (Err(error), _) | (_, Err(error)) => prop_assert!(!error.to_string().is_empty()),
        }
    }
}
