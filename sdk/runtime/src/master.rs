//! What a minion may ask of its master. Each function needs the `master:` rule that it names.

use std::time::Duration;

use brine_value::to_msgpack;

use crate::host::{decode, master};
use crate::{Map, Result, Value, time};

/// Some minions, as Salt's `tgt` and `tgt_type` name them.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Text, or a list of ids.
    pub expression: &'a Value,
    pub kind: &'a str,
}

/// A function that runs elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub function: &'a str,
    /// Text is read like a word of a command line.
    pub arguments: &'a [Value],
    pub timeout: Duration,
}

/// `master:events`. The master stamps the event with this minion's id.
pub fn send_event(tag: &str, data: &Value) -> Result<()> {
    Ok(master::send_event(tag, &to_msgpack(data)?)?)
}

/// `master:mine-get`. What each target has stored under `name`, by id.
pub fn mine_get(target: Target, name: &str) -> Result<Map> {
    Ok(decode(&master::mine_get(&target.encode()?, name)?)?)
}

/// `master:mine-set`. `entries` maps names to `{value, allow_tgt, allow_tgt_type}`, or to null to
/// delete them. With `clear`, all other entries go.
pub fn mine_set(entries: &Map, clear: bool) -> Result<()> {
    Ok(master::mine_set(&to_msgpack(entries)?, clear)?)
}

/// `master:publish`. Each target's `{ret, retcode, state, jid}`, by id.
pub fn publish(target: Target, call: Call) -> Result<Map> {
    Ok(decode(&master::publish(&target.encode()?, &call.encode()?)?)?)
}

/// `master:runner`.
pub fn runner(call: Call) -> Result<Value> {
    Ok(decode(&master::runner(&call.encode()?)?)?)
}

impl Target<'_> {
    fn encode(self) -> Result<master::Target> {
        Ok(master::Target { expression: to_msgpack(self.expression)?, kind: self.kind.to_owned() })
    }
}

impl Call<'_> {
    fn encode(self) -> Result<master::Call> {
        Ok(master::Call {
            function: self.function.to_owned(),
            arguments: to_msgpack(&self.arguments)?,
            timeout_milliseconds: time::milliseconds(self.timeout),
        })
    }
}
