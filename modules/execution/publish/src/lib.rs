//! The `publish` module. Arguments are withheld from this job's record; the peers' job has its own.

use std::time::Duration;

use brine_sdk::master::Call;
use brine_sdk::{Context, Result, Value};

/// Call functions on other minions, and runners, as the master's `peer` and `peer_run` allow.
#[brine_sdk::module(requests = ["master:publish", "master:runner"])]
mod publish {
    use brine_sdk::master::{self, Target};
    use brine_sdk::{Map, Result, Value, ensure, log};

    use crate::call;

    /// Run a function on other minions, and return the results of those that answer in time.
    /// `arg` is one argument, or a list of them.
    ///
    ///     brine web1 publish.publish 'db*' grains.get role
    pub fn publish(
        tgt: Value,
        fun: &str,
        #[sensitive] arg: Option<Value>,
        #[default("glob")] tgt_type: &str,
        #[default("")] returner: &str,
        #[default(5)] timeout: f64,
    ) -> Result<Map> {
        let answer = |(minion, data): (Value, Value)| match data.get("state")?.as_str()? {
            state @ ("not delivered" | "still running" | "contact lost") => {
                log::warning(format!("publish.publish has no answer from {minion}: {state}"));
                None
            }
            _ => Some((minion, data.get("ret")?.clone())),
        };
        Ok(full_data(tgt, fun, arg, tgt_type, returner, timeout)?
            .into_iter()
            .filter_map(answer)
            .collect())
    }

    /// Run a function on other minions, and return every target's ret, retcode, state and jid, also
    /// if it is silent.
    pub fn full_data(
        tgt: Value,
        fun: &str,
        #[sensitive] arg: Option<Value>,
        #[default("glob")] tgt_type: &str,
        #[default("")] returner: &str,
        #[default(5)] timeout: f64,
    ) -> Result<Map> {
        ensure!(returner.is_empty(), "a minion cannot choose another's returners");
        master::publish(Target { expression: &tgt, kind: tgt_type }, call(fun, &arg, timeout)?)
    }

    /// Call a runner on the master.
    ///
    ///     brine web1 publish.runner manage.up
    pub fn runner(
        fun: &str,
        #[sensitive] arg: Option<Value>,
        #[default(5)] timeout: f64,
    ) -> Result<Value> {
        master::runner(call(fun, &arg, timeout)?)
    }
}

fn call<'a>(function: &'a str, arg: &'a Option<Value>, seconds: f64) -> Result<Call<'a>> {
    let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero());
    Ok(Call {
        function,
        arguments: arg.as_ref().and_then(Value::as_list).unwrap_or(arg.as_slice()),
        timeout: timeout.context("the timeout must be a number of seconds above 0")?,
    })
}
