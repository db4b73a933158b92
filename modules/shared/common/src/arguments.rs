//! The forms in which Salt's users write arguments.

use std::time::Duration;

use brine_sdk::{Context, Map, Result, Value, bail};

/// [`brine_sdk::grains::get`] or [`brine_sdk::pillar::get`].
pub type Facts = fn(&str) -> Result<Option<Value>>;

/// Nothing, one thing or a list.
pub fn items(given: &Value) -> &[Value] {
    match given {
        Value::Null => &[],
        Value::List(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// [`items`], each as text.
pub fn texts(given: &Value) -> Vec<String> {
    items(given).iter().map(Value::to_string).collect()
}

/// Nothing, a list, or text with commas. Empty words are left out.
pub fn words(given: &Value) -> Vec<String> {
    let mut words = match given {
        Value::Null | Value::List(_) => texts(given),
        text => text.to_string().split(',').map(|word| word.trim().to_owned()).collect(),
    };
    words.retain(|word| !word.is_empty());
    words
}

/// `name` is the parameter's.
pub fn seconds(name: &str, count: f64) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(count).ok();
    duration.with_context(|| format!("{name} must be 0 seconds or more"))
}

/// A call's arguments as YAML lists them: mappings hold keywords, and all else is positional.
pub fn positional_and_keywords(listed: &[Value]) -> (Vec<Value>, Map) {
    let (mut positional, mut keywords) = (Vec::new(), Map::new());
    for item in listed.iter().cloned() {
        match item {
            Value::Map(more) => keywords.extend(more),
            value => positional.push(value),
        }
    }
    (positional, keywords)
}

/// For a function with variadic words. Without `#[keywords]`, it would take an argument of Salt's
/// that it lacks, such as `pillarenv=dev`, for one more of them.
pub fn refuse_all(keywords: &Map) -> Result<()> {
    match keywords.keys().next() {
        Some(name) => bail!("the argument '{name}' is not supported"),
        None => Ok(()),
    }
}

/// What is under `key`, whose steps are parted by `delimiter`.
pub fn look_up(facts: Facts, key: &str, delimiter: &str) -> Result<Option<Value>> {
    match delimiter {
        // To the host, the empty key is everything.
        ":" if !key.is_empty() => facts(key),
        _ => Ok(facts("")?.and_then(|all| all.traverse(key, delimiter).cloned())),
    }
}
