//! A bound on what an inventory grows to, since ranges and groups multiply what is written.

use brine_value::{Map, Value};

const MAX_BYTES: usize = 512 << 20;
const HOST_BYTES: usize = 512;
/// For a step from a host or a group to a group that holds it.
const LINK_BYTES: usize = 32;

/// The bytes spent so far.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn list_hosts(&mut self, count: usize, variables: &Map) -> Result<(), String> {
        self.spend(count.saturating_mul(HOST_BYTES + bytes_of(variables)))
    }

    pub fn follow(&mut self, links: usize) -> Result<(), String> {
        self.spend(links * LINK_BYTES)
    }

    pub fn inherit(&mut self, variables: &Map) -> Result<(), String> {
        self.spend(bytes_of(variables))
    }

    pub fn keep(&mut self, value: &Value) -> Result<(), String> {
        self.spend(bytes_of_value(value))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.0 = self.0.saturating_add(bytes);
        match self.0 {
            ..=MAX_BYTES => Ok(()),
            _ => Err(format!(
                "with its ranges and groups written out, the inventory is larger than {} MiB",
                MAX_BYTES >> 20
            )),
        }
    }
}

fn bytes_of(map: &Map) -> usize {
    map.keys().chain(map.values()).map(bytes_of_value).sum()
}

fn bytes_of_value(value: &Value) -> usize {
    let content = match value {
        Value::Str(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(bytes_of_value).sum(),
        Value::Map(map) => bytes_of(map),
        _ => 0,
    };
    size_of::<Value>() + content
}
