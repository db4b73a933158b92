//! The order in which Python sorts a map's keys.

use crate::{Map, Value};

/// Python's `sorted(map.items())`, or `None` if it could not compare the keys, as with `1` and `"a"`.
pub fn sorted_entries(map: &Map) -> Option<Vec<(&Value, &Value)>> {
    let mut entries: Vec<_> = map.iter().collect();
    if map.keys().all(|key| key.as_str().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_str());
    } else if map.keys().all(|key| as_number(key).is_some()) {
        entries.sort_by(|(a, _), (b, _)| {
            let ((a, exact_a), (b, exact_b)) = as_number(a).zip(as_number(b)).unwrap_or_default();
            a.total_cmp(&b).then(exact_a.cmp(&exact_b))
        });
    } else if map.len() > 1 {
        return None;
    }
    Some(entries)
}

/// The integer tells apart numbers that are too long for a float.
fn as_number(value: &Value) -> Option<(f64, i128)> {
    match *value {
        Value::Bool(flag) => Some((f64::from(flag), flag.into())),
        Value::Int(number) => Some((number as f64, number)),
        Value::Float(number) => Some((number, number as i128)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn sorts_only_keys_that_python_can_compare() {
        let keys = |map| {
            let sorted = sorted_entries(&map)?.into_iter();
            Some(Value::from_iter(sorted.map(|(key, _)| key.clone())).to_string())
        };
        assert_eq!(keys(map! { "b" => 0, "B" => 0 }).unwrap(), "['B', 'b']");
        let numbers = map! { 10 => 0, 2.5 => 0, true => 0 };
        assert_eq!(keys(numbers).unwrap(), "[True, 2.5, 10]");
        assert_eq!(keys(map! { "a" => 0, 1 => 0 }), None);
    }
}
