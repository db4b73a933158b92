//! Salt's `a:b:c` paths into nested data.

use crate::Value;

impl Value {
    /// Follows `path`, whose steps are separated by `delimiter`.
    ///
    /// In a list, a step is first a key of one of the maps in it, and then an index.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<&Value> {
        if delimiter.is_empty() {
            return self.step(path);
        }
        path.split(delimiter).try_fold(self, Self::step)
    }

    fn step(&self, step: &str) -> Option<&Value> {
        match self {
            Self::Map(map) => map.get(step).or_else(|| map.get(&typed_key(step)?)),
            Self::List(items) => {
                let mut maps = items.iter().filter(|item| item.as_map().is_some());
                let by_key = maps.find_map(|item| item.step(step));
                by_key.or_else(|| by_index(items, step.parse().ok()?))
            }
            _ => None,
        }
    }
}

/// YAML makes `80:` and `true:` keys of other kinds, but a path can only spell text.
pub fn typed_key(step: &str) -> Option<Value> {
    match step {
        "true" | "True" => Some(Value::Bool(true)),
        "false" | "False" => Some(Value::Bool(false)),
        _ => (step.parse().map(Value::Int).ok()).or_else(|| step.parse().map(Value::Float).ok()),
    }
}

/// Negative indexes count from the end.
pub fn by_index(items: &[Value], index: isize) -> Option<&Value> {
    match usize::try_from(index) {
        Ok(index) => items.get(index),
        Err(_) => items.get(items.len().checked_add_signed(index)?),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, map};

    #[test]
    fn follows_keys_indexes_and_maps_in_lists() {
        let data = Value::from(map! {
            "ports" => map! { 80 => "http" },
            "ntp" => vec!["a", "b"],
            "users" => vec![map! { "ana" => 1 }, map! { "bo" => 2 }],
        });
        let at = |path| data.traverse(path, ":").cloned();
        assert_eq!(at("ports:80"), Some("http".into()));
        assert_eq!(at("ntp:1"), Some("b".into()));
        assert_eq!(at("ntp:-2"), Some("a".into()));
        assert_eq!(at("users:bo"), Some(2.into()));
        assert_eq!(at("ntp:2"), None);
        assert_eq!(at("ports:80:deeper"), None);
    }
}
