//! Other modules' functions, under `call:` rules. The callee runs with its own grants.

use brine_value::{from_msgpack, from_value, to_msgpack};
use serde::de::DeserializeOwned;

use crate::host::calls;
use crate::{Context, Map, Result, Value, bail};

/// `Call::new("cmd.run").arg("uptime").keyword("timeout", 5).run::<String>()`
#[derive(Clone, Debug, PartialEq)]
#[must_use = "a call does nothing until it is run"]
pub struct Call {
    pub function: String,
    pub positional: Vec<Value>,
    pub keywords: Map,
}

/// What a function returned.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub value: Value,
    pub retcode: i32,
}

impl Call {
    /// `function` is `module.function`.
    pub fn new(function: impl Into<String>) -> Self {
        Self { function: function.into(), positional: Vec::new(), keywords: Map::new() }
    }

    pub fn arg(mut self, value: impl Into<Value>) -> Self {
        self.positional.push(value.into());
        self
    }

    pub fn keyword(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.keywords.insert(name.into(), value.into());
        self
    }

    /// The function's result. A return code other than 0 is an error.
    pub fn run<T: DeserializeOwned>(&self) -> Result<T> {
        let (function, Reply { value, retcode }) = (&self.function, self.reply()?);
        // The result may be sensitive, so neither message quotes it.
        if retcode != 0 {
            bail!("{function} failed with return code {retcode}");
        }
        let kind = value.kind();
        let decoded = from_value(value).ok();
        decoded.with_context(|| format!("{function} returned {kind} of an unexpected form"))
    }

    /// The function's result, whatever its return code.
    pub fn reply(&self) -> Result<Reply> {
        let (positional, keywords) = (to_msgpack(&self.positional)?, to_msgpack(&self.keywords)?);
        let reply = calls::call(&self.function, &positional, &keywords)?;
        Ok(Reply { value: from_msgpack(&reply.value)?, retcode: reply.retcode })
    }
}
