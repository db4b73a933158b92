//! The data that arguments, results, grains and pillar are made of.
//!
//! It is Python's data as Salt passes it around: maps keep their order, and their keys need
//! not be strings.

mod convert;
mod equality;
pub mod glob;
pub mod merge;
mod msgpack;
mod nearest;
mod order;
pub mod path;
mod python;
mod serde_impls;

pub use msgpack::{MAX_DEPTH, from_msgpack, to_msgpack};
pub use nearest::nearest;
pub use order::sorted_entries;
pub use python::split_lines;
pub use serde_impls::{Error, from_value, to_value};

/// A map that keeps the order of insertion. `map.get("key")` works with a plain `&str`.
pub type Map = indexmap::IndexMap<Value, Value>;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// Beyond 64 bits, an integer is serialized as its digits.
    Int(i128),
    Float(f64),
    Str(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Map),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Int(number) => i64::try_from(*number).ok(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The entry under `key`, if this is a map that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Whether no part of this is inside more than `depth` lists and maps.
    pub fn nests_within(&self, depth: usize) -> bool {
        let below = |value: &Self| depth > 0 && value.nests_within(depth - 1);
        match self {
            Self::List(items) => items.iter().all(below),
            Self::Map(map) => map.iter().all(|(key, value)| below(key) && below(value)),
            _ => true,
        }
    }

    /// What to call this kind of value in a message: "expected a list, found *a string*".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a number",
            Self::Str(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }
}

/// Builds a [`Map`]: `map! { "pid" => 7, "stdout" => text }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map as ::core::iter::FromIterator<($crate::Value, $crate::Value)>>::from_iter([
            $(($crate::Value::from($key), $crate::Value::from($value))),*
        ])
    };
}
