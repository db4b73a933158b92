//! What the bundled returners share: reading options, and records as JSON.

mod json;
mod options;

use brine_sdk::returner::Record;
use brine_sdk::{Value, map};

pub use json::{json, jsonb};
pub use options::Options;

/// The record's data, with its key in `_key`: Salt's layouts have no other place for it.
pub fn keyed(record: &Record) -> Value {
    let mut data = record.data.as_map().cloned().unwrap_or_default();
    data.insert("_key".into(), record.key.as_str().into());
    data.into()
}

/// As Salt logs it: a minion writes the result itself, and a master wraps each event.
pub fn line(record: &Record, options: &Options) -> String {
    match options.master_id() {
        Some(_) => json(&map! { "tag" => &record.tag, "data" => keyed(record) }.into()) + "\n",
        None => json(&keyed(record)) + "\n",
    }
}

/// A field such as `jid` or `id`. The functions of a compound job are joined by commas.
pub fn field(record: &Record, name: &str) -> String {
    match record.data.get(name) {
        Some(Value::List(items)) => Vec::from_iter(items.iter().map(Value::to_string)).join(","),
        Some(value) => value.to_string(),
        None => String::new(),
    }
}
