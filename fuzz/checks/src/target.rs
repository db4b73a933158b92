//! The first line is a compound target. The next ones define the nodegroups `1`, `2` and so on.

use std::sync::LazyLock;

use brine_target::{Candidate, Error, Expression, Kind, Nodegroups, Target, Verdict};
use brine_value::{Map, Value};

static DATA: LazyLock<Value> = LazyLock::new(|| {
    let data = "{os: Debian, 80: open, up: true, mac: '02:00:aa', word: aaaaaaaaaaaaaaaaaaaaż,
        ipv4: [10.1.0.11], ipv6: ['fe80::1%eth0'], a: {b: [c, {d: 1.5}, [e]], '*': {}}}";
    brine_yaml::load(data).unwrap()
});

pub fn check(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    let (text, groups) = input.split_once('\n').unwrap_or((&input, ""));
    a_list_keeps_its_ids(groups);

    let groups: Map = (1..).map(Value::from).zip(groups.lines().map(Value::from)).collect();
    let groups = Nodegroups::from_value(&groups.into()).unwrap();
    let parse =
        |kind, text: &str| Target::parse(&Expression::new(kind, text), &groups).map_err(show);
    // The one kind that a compound target cannot hold.
    if let Ok(target) = parse(Kind::PillarExact, text) {
        verdict(&target);
    }
    let Ok(target) = parse(Kind::Compound, text) else { return false };
    let Some(plain) = verdict(&target) else { return false };
    if let Ok(negated) = parse(Kind::Compound, &format!("not ( {text} )")) {
        assert_eq!(verdict(&negated), Some(!plain));
    }
    true
}

fn verdict(target: &Target) -> Option<bool> {
    let judge = |grains, pillar| target.matches(&Candidate { id: "web1", grains, pillar });
    let verdict = judge(Some(&DATA), Some(&DATA)).map_err(show).ok()?;
    assert_ne!(verdict, Verdict::Unknown);

    let (grains, pillar) = (only(&target.keys().grains), only(&target.keys().pillar));
    assert_eq!(judge(Some(&grains), Some(&pillar)), Ok(verdict), "by the keys that it names");
    if let Ok(early @ (Verdict::Yes | Verdict::No)) = judge(None, None) {
        assert_eq!(early, verdict, "before anything is known");
    }
    Some(verdict == Verdict::Yes)
}

fn only(keys: &Option<Vec<String>>) -> Value {
    let Some(keys) = keys else { return DATA.clone() };
    let entries = keys.iter().filter_map(|key| Some((key.into(), DATA.get(key)?.clone())));
    Value::Map(entries.collect())
}

fn a_list_keeps_its_ids(lines: &str) {
    let mut ids: Vec<_> = lines.lines().filter(|id| !id.is_empty()).collect();
    ids.sort_unstable();
    ids.dedup();
    let listed = Expression::from_value(Kind::List, &ids.clone().into()).unwrap();
    let target = Target::parse(&listed, &Nodegroups::default()).unwrap();
    assert_eq!(target.literal_ids().unwrap(), ids);
}

/// An error quotes the target, and goes to a terminal.
fn show(error: Error) {
    assert!(!error.to_string().contains(|c: char| c.is_control() && c != '\n'), "{error:?}");
}
