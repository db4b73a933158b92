//! Paths, owners, text files and sources, for the modules that work on files.

pub mod accounts;
pub mod checksum;
pub mod copy;
pub mod diff;
pub mod document;
pub mod path;
pub mod permissions;
pub mod source;
pub mod walk;

use brine_sdk::Value;

/// An argument that may be nothing, one thing or a list.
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
