//! The minion's own affairs. Each function needs the `minion:` rule that it names.

use brine_value::to_msgpack;
use serde::de::DeserializeOwned;

use crate::host::{decode, minion};
use crate::{Map, Result, Value};

pub use minion::Stale;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub jid: String,
    pub function: String,
    /// As the job's record shows them: sensitive ones are withheld.
    pub arguments: Vec<Value>,
    pub target: String,
    pub target_type: String,
    pub user: String,
    /// The minion's own: a job is no process.
    pub pid: u32,
    /// Still waiting for its turn.
    pub queued: bool,
}

/// `minion:jobs`. All but the caller's own.
pub fn jobs() -> Result<Vec<Job>> {
    let convert = |job: minion::Job| {
        Ok(Job {
            arguments: decode(&job.arguments)?,
            jid: job.jid,
            function: job.function,
            target: job.target,
            target_type: job.target_type,
            user: job.user,
            pid: job.pid,
            queued: job.queued,
        })
    };
    minion::jobs()?.into_iter().map(convert).collect()
}

/// `minion:kill`. Ends the job and its programs; false if there is no such job.
pub fn kill(jid: &str) -> Result<bool> {
    Ok(minion::kill(jid)?)
}

/// `minion:refresh`. Returns once the minion and its master both have the new data.
pub fn refresh(what: Stale) -> Result<()> {
    Ok(minion::refresh(what)?)
}

/// `minion:set-grains`. Stores a top-level grain.
pub fn set_grain(name: &str, value: &Value) -> Result<()> {
    Ok(minion::set_grain(name, Some(&to_msgpack(value)?))?)
}

/// `minion:set-grains`. Removes a stored grain.
pub fn remove_grain(name: &str) -> Result<()> {
    Ok(minion::set_grain(name, None)?)
}

/// `minion:modules`. The names in the job's module set, sorted.
pub fn modules() -> Result<Vec<String>> {
    Ok(minion::modules()?)
}

/// `minion:modules`. A module's [`Manifest`](crate::manifest::Manifest), or as much as `T` takes.
pub fn manifest<T: DeserializeOwned>(module: &str) -> Result<T> {
    Ok(decode(&minion::manifest(module)?)?)
}

/// `minion:schedule`. Each scheduled job's settings, by its name.
pub fn schedule() -> Result<Map> {
    Ok(decode(&minion::schedule()?)?)
}

/// `minion:schedule`. Stores a scheduled job, or removes it.
pub fn set_schedule(name: &str, job: Option<&Value>) -> Result<()> {
    Ok(minion::set_schedule(name, job.map(to_msgpack).transpose()?.as_deref())?)
}

/// `minion:jobs`. The state of each returner's queue.
pub fn backlog() -> Result<Map> {
    Ok(decode(&minion::backlog()?)?)
}

/// `minion:overlay-pillar`. Until the calling function returns, it and all that it calls see this
/// merged over the pillar.
pub fn overlay_pillar(pillar: &Map) -> Result<()> {
    Ok(minion::overlay_pillar(&to_msgpack(pillar)?)?)
}

/// `minion:lock`. Takes this minion's lock of that name until the calling function returns.
/// Without `wait`, the answer may be the job that holds it instead.
pub fn lock(name: &str, wait: bool) -> Result<Option<String>> {
    Ok(minion::lock(name, wait)?)
}
