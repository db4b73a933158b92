//! The pillar roster: a list of devices in one pillar.

use brine_value::{Map, Value};

use crate::{Entry, Error, Result, Roster};

pub fn read(pillar: &Value, key: &str) -> Result<Roster> {
    let mut roster = Roster::default();
    let mut add = |number: usize, id: Option<&Value>, options: &Value| {
        add(&mut roster, id, options)
            .map_err(|problem| Error(format!("entry {number} of `{key}`: {problem}")))
    };
    match pillar.get(key).or_else(|| pillar.traverse(key, ":")) {
        None => return Err(Error(format!("it has no key `{key}`"))),
        Some(Value::Null) => {}
        Some(Value::List(devices)) => {
            (1..).zip(devices).try_for_each(|(number, device)| match device {
                Value::Map(options) => {
                    add(number, options.get("id").or(options.get("name")), device)
                }
                id => add(number, Some(id), &Value::Null),
            })?;
        }
        Some(Value::Map(devices)) => {
            (1..)
                .zip(devices)
                .try_for_each(|(number, (id, options))| add(number, Some(id), options))?;
        }
        Some(other) => return Err(Error(format!("`{key}` is {}, and no list", other.kind()))),
    }
    Ok(roster)
}

fn add(roster: &mut Roster, id: Option<&Value>, options: &Value) -> Result<(), String> {
    let id = match id.ok_or("it needs a `name` or an `id`")? {
        id @ (Value::Str(_) | Value::Int(_)) => id.to_string(),
        other => return Err(format!("its name is {}; put it in quotes", other.kind())),
    };
    let mut options = match options {
        Value::Null => Map::new(),
        Value::Map(options) => options.clone(),
        other => return Err(format!("expected options as `name: value`, found {}", other.kind())),
    };
    options.retain(|key, _| !matches!(key.as_str(), Some("id" | "name")));
    roster.add(id.parse().map_err(|error| format!("{error}"))?, Entry::from_options(options)?)
}
