//! Salt's recorded answers for a fleet of 24 minions.

use brine_value::Value;

use crate::{Candidate, Error, Expression, Kind, Nodegroups, Target, Verdict};

const FLEET: &str = include_str!("../../../../tests/salt-cases/fleet.json");
const CASES: &str = include_str!("../../../../tests/salt-cases/targeting.jsonl");

/// For each well-formed case with a quirk, a plainer compound target that selects what it should.
const CORRECTED: [(&str, &str); 17] = [
    ("tgt-grain-067", "G@loc:dc:ams"),
    ("tgt-grain_pcre-008", "G@osrelease:* and not G@osrelease:*[0-9]*"),
    ("tgt-grain_pcre-009", "G@os:* and not G@os:Arista?EOS"),
    ("tgt-grain_pcre-010", "G@os:Debian"),
    ("tgt-grain_pcre-011", "G@os:Rocky"),
    ("tgt-pillar_exact-002", "not *"),
    ("tgt-pillar_exact-005", "J@app:name:(?-i:Shop)"),
    ("tgt-pillar_exact-007", "not *"),
    ("tgt-pillar_exact-010", "not *"),
    ("tgt-nodegroup-006", "L@42,web1"),
    ("tgt-nodegroup-015", "L@web1,web2"),
    ("tgt-compound-006", "web1"),
    ("tgt-compound-050", "web1"),
    ("tgt-compound-051", "L@web1,db1"),
    ("tgt-compound-052", "G@os:Debian or G@os:Rocky"),
    ("tgt-compound-058", "( edge* or tor-* ) and G@loc:dc:ams"),
    ("tgt-compound-059", "not edge* and not tor-*"),
];

#[test]
fn replays_the_recorded_cases() {
    let fleet: Value = serde_json::from_str(FLEET).unwrap();
    for line in CASES.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let field = |name| case.get(name).unwrap();
        let id = field("id").to_string();
        let kind = field("tgt_type").to_string().parse().unwrap();
        let mut expression = Expression::from_value(kind, field("tgt")).unwrap();
        if let Some(delimiter) = case.get("delimiter") {
            expression.delimiter = delimiter.to_string();
        }
        let selected = select(&fleet, &expression);
        if case.get("malformed").is_some() {
            assert!(selected.is_err(), "{id} selects {selected:?}");
        } else if case.get("quirk").is_some() {
            let (_, plainer) = CORRECTED.iter().find(|(known, _)| *known == id).expect(&id);
            let expected = select(&fleet, &Expression::new(Kind::Compound, *plainer)).unwrap();
            assert_eq!(selected, Ok(expected), "{id}");
        } else {
            assert_eq!(selected.as_ref(), Ok(field("expected")), "{id}");
        }
    }
}

fn select(fleet: &Value, expression: &Expression) -> Result<Value, Error> {
    let nodegroups = Nodegroups::from_value(fleet.get("nodegroups").unwrap()).unwrap();
    let target = Target::parse(expression, &nodegroups)?;
    let mut selected = Vec::new();
    for (id, data) in fleet.get("minions").and_then(Value::as_map).unwrap() {
        let id = id.as_str().unwrap();
        let candidate = Candidate { id, grains: data.get("grains"), pillar: data.get("pillar") };
        match target.matches(&candidate).unwrap() {
            Verdict::Yes => selected.push(id),
            verdict => assert_eq!(verdict, Verdict::No),
        }
    }
    selected.sort_unstable();
    Ok(selected.into())
}
