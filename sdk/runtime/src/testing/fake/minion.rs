//! A minion with the jobs and modules that the test has given it.

use brine_manifest::Access;
use brine_manifest::rule::Service;

pub use super::generated::minion::minion::{Job, Stale};
use super::{Outcome, decode, encode, fail};
use crate::host::types::ErrorKind;
use crate::testing::State;

pub fn jobs() -> Outcome<Vec<Job>> {
    let convert = |job: crate::minion::Job| {
        Ok(Job {
            arguments: encode(&job.arguments)?,
            jid: job.jid,
            function: job.function,
            target: job.target,
            target_type: job.target_type,
            user: job.user,
            pid: job.pid,
            queued: job.queued,
        })
    };
    State::guarded(Access::Minion(Service::Jobs), |state| {
        state.jobs.iter().cloned().map(convert).collect()
    })
}

pub fn kill(jid: &str) -> Outcome<bool> {
    State::guarded(Access::Minion(Service::Kill), |state| {
        Ok(state.jobs.extract_if(.., |job| job.jid == jid).count() > 0)
    })
}

/// Nothing here is ever stale.
pub fn refresh(_: Stale) -> Outcome<()> {
    State::guarded(Access::Minion(Service::Refresh), |_| Ok(()))
}

pub fn set_grain(name: &str, value: Option<&[u8]>) -> Outcome<()> {
    State::guarded(Access::Minion(Service::SetGrains), |state| {
        match value {
            Some(value) => state.grains.insert(name.into(), decode(value)?),
            None => state.grains.shift_remove(name),
        };
        Ok(())
    })
}

pub fn modules() -> Outcome<Vec<String>> {
    State::guarded(Access::Minion(Service::Modules), |state| {
        let mut names: Vec<_> = state.modules.iter().map(|m| m.name.to_string()).collect();
        names.sort();
        Ok(names)
    })
}

pub fn manifest(module: &str) -> Outcome<Vec<u8>> {
    State::guarded(Access::Minion(Service::Modules), |state| {
        match state.modules.iter().find(|m| m.name.as_str() == module) {
            Some(manifest) => encode(manifest),
            None => fail(ErrorKind::NotFound, format!("there is no module {module}")),
        }
    })
}

pub fn schedule() -> Outcome<Vec<u8>> {
    State::guarded(Access::Minion(Service::Schedule), |state| encode(&state.schedule))
}

pub fn set_schedule(name: &str, job: Option<&[u8]>) -> Outcome<()> {
    State::guarded(Access::Minion(Service::Schedule), |state| {
        match job {
            Some(job) => state.schedule.insert(name.into(), decode(job)?),
            None => state.schedule.shift_remove(name),
        };
        Ok(())
    })
}

/// Nothing here ever waits for a returner.
pub fn backlog() -> Outcome<Vec<u8>> {
    State::guarded(Access::Minion(Service::Jobs), |_| encode(&crate::Map::new()))
}

pub fn overlay_pillar(pillar: &[u8]) -> Outcome<()> {
    State::guarded(Access::Minion(Service::OverlayPillar), |state| {
        brine_value::merge::recurse(&mut state.pillar, decode(pillar)?, false);
        Ok(())
    })
}

/// No other job holds a lock.
pub fn lock(_name: &str, _wait: bool) -> Outcome<Option<String>> {
    State::guarded(Access::Minion(Service::Lock), |_| Ok(None))
}
