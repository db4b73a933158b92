//! The fields of Salt's messages, in which text and bytes are both strings.

use anyhow::Result;
use brine_value::Value;
use serde::Deserialize;

/// A string as its bytes, whether or not they happen to be UTF-8.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Bytes(pub Vec<u8>);

/// A name that Python may have read as a number: a `saltenv` of 2026, or an id of 42.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub struct Text(pub String);

pub fn read(bytes: &[u8], max_items: usize) -> Result<Value> {
    Ok(brine_wire::classic::read(bytes, max_items)?)
}

impl TryFrom<Value> for Bytes {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes)),
            Value::Str(text) => Ok(Self(text.into_bytes())),
            other => Err(format!("expected bytes, found {}", other.kind())),
        }
    }
}

impl From<Value> for Text {
    fn from(value: Value) -> Self {
        Self(value.to_string())
    }
}
