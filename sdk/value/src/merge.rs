//! Salt's ways of laying one mapping over another, and of choosing one from a table.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use crate::{Map, Value, glob};

/// What happens under a key that both mappings have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Mappings merge at every depth, and any other value is replaced. Also spelled `smart`.
    #[default]
    Recurse,
    /// The later value replaces the earlier one whole.
    Overwrite,
    /// As `Recurse`, but pillar comes from one environment only. Spelled `none`.
    OneEnvironment,
}

/// Lays `upper` over `lower`. With `merge_lists`, a list gains the items that it lacks.
pub fn merge(lower: &mut Map, upper: Map, strategy: Strategy, merge_lists: bool) {
    match strategy {
        Strategy::Overwrite => lower.extend(upper),
        Strategy::Recurse | Strategy::OneEnvironment => recurse(lower, upper, merge_lists),
    }
}

/// [`merge`] with [`Strategy::Recurse`].
pub fn recurse(lower: &mut Map, upper: Map, merge_lists: bool) {
    for (key, value) in upper {
        match (lower.entry(key).or_default(), value) {
            (Value::Map(lower), Value::Map(upper)) => recurse(lower, upper, merge_lists),
            (Value::List(lower), Value::List(mut upper)) if merge_lists => {
                let present: HashSet<&Value> = lower.iter().collect();
                upper.retain(|item| !present.contains(item));
                lower.extend(upper);
            }
            (slot, value) => *slot = value,
        }
    }
}

/// `grains.filter_by` and `pillar.filter_by`: the entry of `table` whose key, a glob, matches
/// `selector` (or the earliest item that it can, if that is a list), else the entry `default`.
///
/// The entry is laid over the entry `base`, and `overrides` is laid over both.
pub fn filter_by(
    table: &Map,
    selector: Option<&Value>,
    overrides: Option<&Value>,
    default: &Value,
    base: Option<&Value>,
) -> Result<Value, Error> {
    let candidates = match selector {
        Some(Value::List(items)) => items.as_slice(),
        other => other.map(std::slice::from_ref).unwrap_or_default(),
    };
    let entry_for = |candidate: &Value| {
        let text = candidate.to_string();
        let mut entries = table.iter();
        let (_, entry) = entries.find(|(key, _)| glob::matches(&key.to_string(), &text))?;
        (!entry.is_null()).then_some(entry)
    };
    let chosen = candidates.iter().find_map(entry_for).or(table.get(default));
    let mut chosen = chosen.cloned().unwrap_or_default();

    if let Some(base) = base.filter(|base| base.is_truthy()).and_then(|base| table.get(base))
        && (chosen.is_null() || base.as_map().is_some())
    {
        chosen = lay_over(base.clone(), chosen)?;
    }
    match overrides.filter(|overrides| overrides.is_truthy()) {
        None => Ok(chosen),
        Some(overrides @ Value::Map(_)) => lay_over(chosen, overrides.clone()),
        Some(other) => Err(Error::NotAMapping(other.kind())),
    }
}

fn lay_over(lower: Value, upper: Value) -> Result<Value, Error> {
    match (lower, upper) {
        (only, Value::Null) | (Value::Null, only) => Ok(only),
        (Value::Map(mut lower), Value::Map(upper)) => {
            recurse(&mut lower, upper, false);
            Ok(lower.into())
        }
        (Value::Map(_), other) | (other, _) => Err(Error::NotAMapping(other.kind())),
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    NotAMapping(&'static str),
    UnknownStrategy,
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::NotAMapping(kind) => write!(f, "only mappings can be merged, not {kind}"),
            Self::UnknownStrategy => {
                f.write_str("the merging strategy must be smart, recurse, overwrite or none")
            }
        }
    }
}

impl std::error::Error for Error {}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "smart" | "recurse" => Ok(Self::Recurse),
            "overwrite" => Ok(Self::Overwrite),
            "none" => Ok(Self::OneEnvironment),
            _ => Err(Error::UnknownStrategy),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn merges_by_strategy() {
        let merged = |strategy: &str, merge_lists| {
            let mut lower = map! { "a" => map! { "x" => 1, "l" => vec![1, 2] }, "b" => 1 };
            let upper = map! { "c" => 2, "a" => map! { "l" => vec![2, 3] } };
            merge(&mut lower, upper, strategy.parse().unwrap(), merge_lists);
            Value::from(lower).to_string()
        };
        assert_eq!(merged("smart", false), "{'a': {'x': 1, 'l': [2, 3]}, 'b': 1, 'c': 2}");
        assert_eq!(merged("recurse", true), "{'a': {'x': 1, 'l': [1, 2, 3]}, 'b': 1, 'c': 2}");
        assert_eq!(merged("overwrite", true), "{'a': {'l': [2, 3]}, 'b': 1, 'c': 2}");
        assert_eq!("aggregate".parse::<Strategy>(), Err(Error::UnknownStrategy));
    }

    #[test]
    fn chooses_an_entry_and_layers_it() {
        let table = map! {
            "common" => map! { "user" => "root", "port" => 80 },
            "Deb*" => map! { "user" => "www-data" },
            12 => "twelve",
            "default" => map! { "user" => "nobody" },
        };
        let choose = |selector: Value, overrides: Option<Value>, base: Option<Value>| {
            let default = "default".into();
            filter_by(&table, Some(&selector), overrides.as_ref(), &default, base.as_ref())
                .map(|entry| entry.to_string())
        };
        assert_eq!(choose("Arch".into(), None, None).unwrap(), "{'user': 'nobody'}");
        assert_eq!(choose(vec![11, 12].into(), None, None).unwrap(), "twelve");
        let (port, common) = (Some(map! { "port" => 81 }.into()), Some("common".into()));
        assert_eq!(
            choose("Debian".into(), port, common.clone()).unwrap(),
            "{'user': 'www-data', 'port': 81}"
        );
        assert_eq!(choose(12.into(), None, common), Err(Error::NotAMapping("a string")));
    }
}
