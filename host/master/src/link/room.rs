//! Room for large results, from their arrival until they are on disk.
//!
//! One that finds none is refused, and its sender tries again. So nothing waits here, with its
//! result in memory and others waiting behind it.

use anyhow::{Context, Result, ensure};
use brine_model::MinionId;
use brine_protocol::link::Request;
use brine_protocol::syndic::SyndicRequest;
use brine_protocol::{MAX_RESULT_BYTES, Outcome};

use super::MAX_MODULES;
use crate::quota::{Quota, Share};

/// The number of a session's open requests is bound enough for these.
const SMALL_BYTES: usize = 64 << 10;
const FLEET_BYTES: usize = 8 * MAX_RESULT_BYTES;

pub struct Room {
    of_each: Quota<MinionId>,
    of_all: Quota<()>,
}

/// Is free again when dropped.
pub type Place = (Share<MinionId>, Share<()>);

impl Room {
    pub fn new() -> Self {
        Self { of_each: Quota::new(MAX_RESULT_BYTES), of_all: Quota::new(FLEET_BYTES) }
    }

    /// `None` for a request that needs no room.
    pub fn take_for(&self, sender: &MinionId, request: &Request) -> Result<Option<Place>> {
        let bytes = match request {
            Request::Return(_, outcome) => size(outcome)?,
            Request::OwnJob(job) => size(&job.outcome)?,
            Request::Syndic(SyndicRequest::Steps(steps)) => steps
                .iter()
                .filter_map(|step| step.outcome.as_deref())
                .map(size)
                .sum::<Result<_>>()?,
            _ => 0,
        };
        if bytes <= SMALL_BYTES {
            return Ok(None);
        }
        let place =
            self.of_each.take_many(sender.clone(), bytes).zip(self.of_all.take_many((), bytes));
        place.map(Some).context("the master is busy storing other large results")
    }
}

/// A larger result might not fit in a message to an upper master, and would hold up all after it.
fn size(outcome: &Outcome) -> Result<usize> {
    let bytes = outcome.value.0.len();
    ensure!(
        bytes <= MAX_RESULT_BYTES && outcome.modules.len() <= MAX_MODULES,
        "a result has at most {MAX_RESULT_BYTES} bytes, and names at most {MAX_MODULES} modules"
    );
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use brine_model::JobId;
    use brine_protocol::Packed;
    use brine_registry::Digest;

    use super::*;
    use crate::testing::id;

    fn result(bytes: usize, modules: usize) -> Request {
        let (value, modules) = (Packed(vec![0; bytes]), vec![Digest::of(b""); modules]);
        let outcome = Outcome { value, modules, ..Outcome::returned(&true.into(), 0) };
        Request::Return(JobId::random(), Arc::new(outcome))
    }

    #[test]
    fn large_results_are_bounded_for_each_minion_and_for_all() {
        let room = Room::new();
        let take = |number: u8, request: &_| room.take_for(&id(&format!("web{number}")), request);
        let refusal = |number, request: &_| take(number, request).err().unwrap().to_string();
        assert!(refusal(0, &result((64 << 20) + 1, 0)).contains("at most 67108864 bytes"));
        assert!(refusal(0, &result(1, 1025)).contains("at most 1024 modules"));

        let (largest, large) = (result(64 << 20, 1024), result((64 << 10) + 1, 0));
        let mut held = vec![take(0, &largest).unwrap()];
        assert!(refusal(0, &large).contains("busy"));
        held.extend((1..8).map(|number| take(number, &largest).unwrap()));
        assert!(refusal(8, &large).contains("busy") && take(8, &result(64 << 10, 0)).is_ok());
        held.pop();
        assert!(take(8, &largest).is_ok());
    }
}
