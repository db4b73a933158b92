//! Command-line words, against Salt's recorded answers.

use brine_value::{Map, Value};

use crate::word::{keyword, read, unquote};

const CASES: &str = include_str!("../../../../tests/salt-cases/args.jsonl");

/// The right `[args, kwargs]` of each case with a quirk whose words do not simply stay as typed.
const CORRECTED: [(&str, &str); 6] = [
    ("arg-int-009", "[[-10], {}]"),
    ("arg-collection-006", "[[[10, 1000, '12:30']], {}]"),
    ("arg-kwarg-019", "[[], {'version': '1.10'}]"),
    ("arg-kwarg-028", "[['a=b'], {}]"),
    ("arg-kwarg-029", "[['a=1'], {}]"),
    ("arg-mixed-006", "[['k=v'], {'k': 'w'}]"),
];

#[test]
fn replays_the_recorded_cases() {
    for line in CASES.lines() {
        let case = revive(serde_json::from_str(line).unwrap());
        let field = |name| case.get(name).unwrap().clone();
        let id = field("id").to_string();
        let expected = match CORRECTED.iter().find(|(known, _)| *known == id) {
            Some((_, corrected)) => (*corrected).to_owned(),
            None if case.get("quirk").is_some() => format!("[{}, {{}}]", field("words")),
            None => format!("[{}, {}]", field("args"), field("kwargs")),
        };
        assert_eq!(bind(&case), expected, "{id}");
    }
}

/// Binds a case's words for a function that takes anything.
fn bind(case: &Value) -> String {
    let list = |name| case.get(name).and_then(Value::as_list).unwrap_or_default();
    let (mut args, mut kwargs) = (Vec::new(), Map::new());
    for word in list("words").iter().filter_map(Value::as_str) {
        match (keyword(word), read(word)) {
            (Some((name, text)), _) => {
                let as_typed = list("no_parse").contains(&name.into());
                kwargs.insert(name.into(), if as_typed { text.into() } else { read(text) });
            }
            (None, Value::Map(mut map)) if map.contains_key("__kwarg__") => {
                map.shift_remove("__kwarg__");
                kwargs.extend(map);
            }
            (None, value) => args.push(value),
        }
    }
    Value::List(vec![args.into(), kwargs.into()]).to_string()
}

/// Replaces the recordings' stand-ins for what JSON lacks.
fn revive(value: Value) -> Value {
    if let Some(name) = value.get("$float") {
        return Value::Float(name.to_string().parse().unwrap());
    }
    if let Some(Value::List(pairs)) = value.get("$map") {
        let pairs = pairs.iter().filter_map(Value::as_list);
        return Value::Map(pairs.map(|pair| (pair[0].clone(), pair[1].clone())).collect());
    }
    match value {
        Value::List(items) => items.into_iter().map(revive).collect(),
        Value::Map(map) => Value::Map(map.into_iter().map(|(k, v)| (k, revive(v))).collect()),
        other => other,
    }
}

#[test]
fn keeps_as_text_what_would_lose_something() {
    for word in ["1_000", "2.50", "[1] # one", "{a: 1} #}", "20240131120000123456", "!!str"] {
        assert_eq!(read(word), word.into());
    }
}

#[test]
fn unquotes_only_a_whole_string() {
    for (word, text) in [("'007'", "007"), ("'a #b'", "a #b"), (r#""a\"\n""#, "a\"\n"), ("''", "")]
    {
        assert_eq!(unquote(word).as_deref(), Some(text));
    }
    for word in ["'a' && 'b'", "'a' # 'b'", "'a': 'b'", "'", "'a\nb'", r#""C:\dir""#, "a"] {
        assert_eq!(unquote(word), None, "{word}");
    }
}
