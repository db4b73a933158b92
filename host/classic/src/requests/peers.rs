//! Calls to peers and to runners.

use std::time::Duration;

use anyhow::Result;
use brine_master::ClassicMinion;
use brine_model::{Jid, JobId, MinionId};
use brine_protocol::link::PeerCall;
use brine_target::{Expression, Kind};
use brine_value::{Map, Value, map};
use serde::Deserialize;

use crate::arguments;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// A runner gets twice this. After a minute the minion would ask again, and start it again.
const MAX_RUNNER_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Deserialize)]
pub struct Wanted {
    fun: String,
    #[serde(default)]
    arg: Vec<Value>,
    #[serde(default)]
    tmo: Value,
    #[serde(default)]
    tgt: Value,
    #[serde(default)]
    tgt_type: Kind,
}

#[derive(Deserialize)]
pub struct Started {
    jid: Jid,
}

pub async fn publish(minion: &ClassicMinion, wanted: Wanted) -> Result<Value> {
    let target = Expression::from_value(wanted.tgt_type, &wanted.tgt)?;
    let started = minion.publish(target, wanted.into_call()).await?;
    let describe = |(jid, targets): (Jid, Vec<MinionId>)| {
        let minions: Value = targets.iter().map(MinionId::as_str).collect();
        map! { "jid" => jid.to_string(), "minions" => minions }
    };
    Ok(started.map_or_else(Map::new, describe).into())
}

pub async fn answers(minion: &ClassicMinion, Started { jid }: Started) -> Result<Value> {
    minion.answers_to(jid).await
}

pub async fn run_runner(minion: &ClassicMinion, wanted: Wanted) -> Result<Value> {
    let call = wanted.into_call();
    minion.run_runner(PeerCall { timeout: call.timeout.min(MAX_RUNNER_TIMEOUT), ..call }).await
}

impl Wanted {
    fn into_call(self) -> PeerCall {
        let seconds = self.tmo.to_string().parse().ok();
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        PeerCall {
            id: JobId::random(),
            call: arguments::from_salt(self.fun, self.arg),
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            callers: Vec::new(),
        }
    }
}
