//! When two values are the same, so that any value can be a key.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use crate::Value;

/// Values of different kinds are never equal, and NaN equals itself.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

/// All of a value counts: a peer could send many keys that hash alike, which takes quadratic time.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        static OF_ENTRIES: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        // No text has these bytes.
        match self {
            // Exactly as `str` hashes, which is what lets a `&str` look an entry up.
            Self::Str(text) => text.as_str().hash(state),
            Self::Null => 0xf5_u8.hash(state),
            Self::Bool(flag) => (0xf6_u8, flag).hash(state),
            Self::Int(number) => (0xf7_u8, number).hash(state),
            Self::Float(number) if number.is_nan() => 0xf8_u8.hash(state),
            // The sum turns -0 into 0.
            Self::Float(number) => (0xf9_u8, (number + 0.0).to_bits()).hash(state),
            Self::Bytes(bytes) => (0xfa_u8, bytes).hash(state),
            Self::List(items) => (0xfb_u8, items).hash(state),
            // Equal maps may differ in order.
            Self::Map(map) => {
                let entries = map.iter().map(|entry| OF_ENTRIES.hash_one(entry));
                (0xfc_u8, entries.fold(0, u64::wrapping_add)).hash(state);
            }
        }
    }
}

impl indexmap::Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn values_hash_alike_only_if_they_are_equal() {
        let mut values = vec![Value::Null, 0.0.into(), (-0.0).into(), f64::NAN.into(), 0.into()];
        values.extend([false.into(), "".into(), Value::Bytes(Vec::new()), Value::List(Vec::new())]);
        let maps = [map! { 1 => 2, 3 => 4 }, map! { 3 => 4, 1 => 2 }, map! { 1 => 4, 3 => 2 }];
        values.extend(maps.map(Value::Map));
        let pairs = || values.iter().flat_map(|a| values.iter().map(move |b| [a, b]));
        let lists: Vec<Value> = pairs().map(|pair| pair.into_iter().cloned().collect()).collect();
        let hasher = RandomState::new();
        for (a, b) in lists.iter().flat_map(|a| lists.iter().map(move |b| (a, b))) {
            assert_eq!(hasher.hash_one(a) == hasher.hash_one(b), a == b, "{a} and {b}");
        }
    }
}
