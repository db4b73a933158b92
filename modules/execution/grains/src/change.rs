//! Setting grains. The host stores whole top-level grains, so a nested change rewrites one.

use brine_sdk::value::MAX_DEPTH;
use brine_sdk::{Map, Result, Value, bail, ensure, function, grains, map, minion, set_retcode};

use crate::find;

/// Store a top-level grain. With destructive=True, the value None removes it.
///
///     brine 'web*' grains.setval roles '[web, cache]'
#[function]
pub fn setval(
    key: &str,
    val: Value,
    #[default(false)] destructive: bool,
    #[default(true)] refresh_pillar: bool,
) -> Result<Map> {
    setvals(map! { key => val }, destructive, refresh_pillar)
}

/// Store several top-level grains.
///
///     brine 'web*' grains.setvals '{tier: gold, rack: 4}'
#[function]
pub fn setvals(
    grains: Map,
    #[default(false)] destructive: bool,
    #[default(true)] _refresh_pillar: bool,
) -> Result<Map> {
    for (name, value) in &grains {
        match destructive && value.is_null() {
            true => minion::remove_grain(&name.to_string())?,
            false => minion::set_grain(&name.to_string(), value)?,
        }
    }
    Ok(grains)
}

/// Set a grain at any depth. Replacing a list or a mapping, or by one, takes force=True.
///
///     brine 'web*' grains.set app:port 8080
#[function]
pub fn set(
    key: &str,
    #[default("")] val: Value,
    #[default(false)] force: bool,
    #[default(false)] destructive: bool,
    #[default(":")] delimiter: &str,
) -> Result<Map> {
    let report = |comment: &str, changes: Map, result: bool| {
        set_retcode((!result).into());
        Ok(map! { "comment" => comment, "changes" => changes, "result" => result })
    };
    let refuse = |reason: &str| {
        let comment = format!("The key '{key}' {reason}. Use 'force=True' to overwrite.");
        report(&comment, Map::new(), false)
    };
    let is_nested = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
    let removes = destructive && val.is_null();
    match find(key, delimiter)? {
        Some(old) if old == val && !removes => {
            return report("Grain is already set", Map::new(), true);
        }
        Some(old) if !force && is_nested(&old) => return refuse("exists but is a dict or a list"),
        Some(old) if !force && !old.is_null() && is_nested(&val) => {
            return refuse("exists and the given value is a dict or a list");
        }
        _ => {}
    }
    match store(key, delimiter, (!removes).then_some(val), force)? {
        Some(changes) => report("", changes, true),
        None => refuse("lies below a value that is no dict or list"),
    }
}

/// Remove a grain. A list or a mapping takes force=True.
#[function]
pub fn delkey(key: &str, #[default(false)] force: bool) -> Result<Map> {
    delval(key, true, force)
}

/// Set a grain to None, or with destructive=True remove it.
#[function]
pub fn delval(
    key: &str,
    #[default(false)] destructive: bool,
    #[default(false)] force: bool,
) -> Result<Map> {
    set(key, Value::Null, force, destructive, ":")
}

/// Add to a grain that is a list. With convert=True, any other value becomes a list first.
///
///     brine 'web*' grains.append roles cache
#[function]
pub fn append(
    key: &str,
    val: Value,
    #[default(false)] convert: bool,
    #[default(":")] delimiter: &str,
) -> Result<Value> {
    let mut items = match find(key, delimiter)? {
        None => Vec::new(),
        Some(Value::List(items)) => items,
        Some(Value::Null) if convert => Vec::new(),
        Some(one) if convert => vec![one],
        Some(_) => bail!("the grain {key} is no list; convert=True makes it one"),
    };
    match val {
        _ if items.contains(&val) => {
            return Ok(format!("The val {val} was already in the list {key}").into());
        }
        Value::List(more) => items.extend(more),
        one => items.push(one),
    }
    store_list(key, delimiter, items)
}

/// Take a value out of a grain that is a list.
#[function]
pub fn remove(key: &str, val: Value, #[default(":")] delimiter: &str) -> Result<Value> {
    let mut items = match find(key, delimiter)? {
        None => Vec::new(),
        Some(Value::List(items)) => items,
        Some(_) => bail!("the grain {key} is no list"),
    };
    let Some(index) = items.iter().position(|item| *item == val) else {
        return Ok(format!("The val {val} was not in the list {key}").into());
    };
    items.remove(index);
    store_list(key, delimiter, items)
}

fn store_list(key: &str, delimiter: &str, items: Vec<Value>) -> Result<Value> {
    match store(key, delimiter, Some(items.into()), false)? {
        Some(changes) => Ok(changes.into()),
        None => bail!("the grain {key} lies below a value that is no mapping or list"),
    }
}

/// Sets or removes what is at `key`, and returns the top-level grain as it now is.
/// `None` if a plain value is in the way.
fn store(key: &str, delimiter: &str, new: Option<Value>, force: bool) -> Result<Option<Map>> {
    ensure!(!key.is_empty() && !delimiter.is_empty(), "neither key nor delimiter can be empty");
    let Some((name, rest)) = key.split_once(delimiter) else {
        let removes = new.is_none();
        return setval(key, new.unwrap_or_default(), removes, true).map(Some);
    };
    let steps: Vec<_> = rest.split(delimiter).collect();
    ensure!(steps.len() < MAX_DEPTH / 2, "a key has at most {} steps", MAX_DEPTH / 2);
    if new.is_none() && find(key, delimiter)?.is_none() {
        return Ok(Some(Map::new()));
    }
    let mut grain = grains::all()?.swap_remove(name).unwrap_or_default();
    match put(&mut grain, &steps, new, force) {
        true => setval(name, grain, false, true).map(Some),
        false => Ok(None),
    }
}

fn put(parent: &mut Value, steps: &[&str], new: Option<Value>, force: bool) -> bool {
    let [step, deeper @ ..] = steps else {
        *parent = new.unwrap_or_default();
        return true;
    };
    let removes_here = new.is_none() && deeper.is_empty();
    match parent {
        Value::Map(map) => {
            let key = key_for(map, step).unwrap_or_else(|| (*step).into());
            if removes_here {
                map.shift_remove(&key);
                return true;
            }
            put(map.entry(key).or_default(), deeper, new, force)
        }
        Value::List(items) => {
            let holds_step = |item: &Value| match item {
                Value::Map(map) => key_for(map, step).is_some(),
                other => other.as_str() == Some(step),
            };
            if let Some(item) = items.iter_mut().find(|item| holds_step(item)) {
                return put(item, steps, new, force);
            }
            match index_for(items, step) {
                Some(index) if removes_here => {
                    items.remove(index);
                    true
                }
                Some(index) => put(&mut items[index], deeper, new, force),
                None => put(items.push_mut(Value::Null), steps, new, force),
            }
        }
        plain if plain.is_null() || plain.as_str() == Some(step) || force => {
            *plain = Map::new().into();
            put(plain, steps, new, force)
        }
        _ => false,
    }
}

/// A step is text, but the key that it names may be a number.
fn key_for(map: &Map, step: &str) -> Option<Value> {
    map.keys().find(|key| key.to_string() == step).cloned()
}

fn index_for(items: &[Value], step: &str) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let origin = if index < 0 { items.len() } else { 0 };
    origin.checked_add_signed(index).filter(|index| *index < items.len())
}

#[cfg(test)]
mod tests {
    use brine_sdk::testing::Host;

    use super::*;

    #[test]
    fn a_key_with_too_many_steps_is_refused() {
        let _host = Host::new(&crate::grains::MODULE);
        let set = |steps| set(&vec!["a"; steps].join(":"), 1.into(), true, false, ":");
        assert_eq!(set(65).unwrap_err().to_string(), "a key has at most 64 steps");
        assert_eq!(set(64).unwrap()["result"], true.into());
    }
}
