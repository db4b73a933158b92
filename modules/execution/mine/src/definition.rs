//! `mine_functions`: which function fills an entry, and who may read it.

use brine_common::arguments::{items, positional_and_keywords};
use brine_sdk::calls::Call;
use brine_sdk::{Map, Result, Value, bail, config, map, pillar};

pub struct Definition {
    pub call: Call,
    allow_tgt: Option<Value>,
    allow_tgt_type: Option<Value>,
}

/// From pillar and from the configuration, which wins.
pub fn configured() -> Result<Map> {
    let sources = [
        pillar::get("mine_functions")?,
        pillar::get("master:mine_functions")?,
        config::get("mine_functions")?,
    ];
    let mut all = Map::new();
    for source in sources.into_iter().flatten() {
        all.extend(by_name(source)?);
    }
    Ok(all)
}

/// A list names functions that take no arguments.
pub fn by_name(functions: Value) -> Result<Map> {
    Ok(match functions {
        Value::Null => Map::new(),
        Value::Map(functions) => functions,
        Value::List(names) if names.iter().all(|name| name.as_str().is_some()) => {
            names.into_iter().map(|name| (name, Value::Null)).collect()
        }
        other => bail!(
            "mine_functions must map names to arguments, or list names; this is {}",
            other.kind()
        ),
    })
}

impl Definition {
    pub fn read(name: &str, arguments: Value) -> Self {
        let (positional, keywords) = match arguments {
            Value::List(_) | Value::Map(_) => positional_and_keywords(items(&arguments)),
            // Salt passes over a lone value, and `test.ping: True` counts on that.
            _ => Default::default(),
        };
        Self::new(name, positional, keywords)
    }

    pub fn new(name: &str, positional: Vec<Value>, mut keywords: Map) -> Self {
        let mut take = |key| keywords.shift_remove(key).filter(|value| !value.is_null());
        let function = take("mine_function").map_or(name.to_owned(), |other| other.to_string());
        Self {
            allow_tgt: take("allow_tgt"),
            allow_tgt_type: take("allow_tgt_type"),
            call: Call { function, positional, keywords },
        }
    }

    /// Runs the function.
    pub fn entry(&self) -> Result<Value> {
        Ok(Value::Map(map! {
            "value" => self.call.reply()?.value,
            "allow_tgt" => self.allow_tgt.clone(),
            "allow_tgt_type" => self.allow_tgt_type.clone(),
        }))
    }
}
