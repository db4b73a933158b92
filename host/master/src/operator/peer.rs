//! What a runner may ask of the master when it is a minion that has called it.

use anyhow::Result;
use brine_model::Call;
use brine_protocol::operator::Request;

use super::VerifiedOperator;
use crate::Master;

/// Whatever `peer_run` says, no runner hands a minion pillar, keys, or the master's voice.
pub(super) async fn check(
    master: &Master,
    operator: &VerifiedOperator,
    request: &Request,
) -> Result<()> {
    let is_harmless = |call: &Call| {
        matches!(call.function.as_str(), "test.ping" | "mine.update") && call.arguments.is_empty()
    };
    let what = match request {
        Request::ListJobs(_) | Request::ShowJob(_) | Request::WithdrawJob(_) => return Ok(()),
        Request::ListAudit(_) | Request::ListFiles(_) | Request::ListReturners(_) => return Ok(()),
        // The mine has its own checks for a reader.
        Request::ReadMine(_) => return Ok(()),
        Request::ListMinions(list) => return master.check_target_of_minion(&list.target),
        Request::Publish(job) if job.calls.iter().all(is_harmless) => {
            return master.check_target_of_minion(&job.target);
        }
        Request::Publish(_) => "choose a job's functions or arguments through a runner".to_owned(),
        other => format!("use {}", other.name()),
    };
    Err(operator.refuse(master, what).await)
}
