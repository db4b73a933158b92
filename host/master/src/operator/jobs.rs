//! Publishing a job for an operator, and looking one up.

use std::time::Duration;

use anyhow::{Result, ensure};
use brine_model::JobId;
use brine_protocol::JobRecord;
use brine_protocol::operator::{
    JobPart, Presence, Progress, Publish, Refusal, Report, ShowJob, Targeted,
};

use super::{Answer, VerifiedOperator};
use crate::Master;
use crate::jobs::{describe, shown_arguments, unanswered};

const MAX_CALLS: usize = 64;
const MAX_TTL: Duration = Duration::from_hours(366 * 24);

/// Resolve, authorize, record, send, follow.
pub(super) async fn publish(
    master: &Master,
    operator: &VerifiedOperator,
    mut answer: Answer<'_, Publish>,
    Publish {
        target,
        calls,
        timeout,
        ttl,
        follow,
    }: Publish,
) -> Result<()> {
    let ttl = ttl.unwrap_or(timeout);
    ensure!(
        (1..=MAX_CALLS).contains(&calls.len()),
        "a job has from 1 to {MAX_CALLS} functions"
    );
    ensure!(
        ttl <= MAX_TTL,
        "a job can wait for a minion for a year at most"
    );
    let targets = master.resolve(&target).await?;
    if targets.is_empty() {
        return Err(Refusal::no_match().into());
    }
    let functions: Vec<_> = calls.iter().map(|call| call.function.clone()).collect();
    if !operator.is_owner && !is_permitted(master, &operator.name, &functions, &targets).await {
        return Err(operator
            .refuse(master, format!("run {}", describe(&functions, &target)))
            .await);
    }

    let jid = master.jobs.next_jid();
    let arguments = shown_arguments(&calls, &master.registry.edition().catalog);
    let record = JobRecord {
        id: JobId::random(),
        jid,
        user: operator.name.clone(),
        target,
        functions,
        arguments,
    };
    let mut follower = master.jobs.publish(record, calls, &targets, ttl).await?;
    targets
        .iter()
        .for_each(|target| master.fleet.wake(&target.minion));
    answer
        .send(Progress::Published {
            jid,
            targets: targets.len(),
        })
        .await?;
    if !follow {
        return Ok(());
    }
    loop {
        let report = tokio::select! {
            report = follower.next(&master.fleet, timeout) => report?,
            left = answer.abandoned() => return Err(left),
        };
        match report {
            Some(report) => answer.send(Progress::Report(report)).await?,
            None => return Ok(()),
        }
    }
}

/// Every function, on every minion that the job would really reach.
async fn is_permitted(
    master: &Master,
    user: &str,
    functions: &[String],
    targets: &[Targeted],
) -> bool {
    let acl = &master.config.publisher_acl;
    let reached = targets
        .iter()
        .filter(|target| !matches!(target.presence, Presence::Excluded(_)));
    let reached: Vec<_> = reached.map(|target| &target.minion).collect();
    if acl.needs_pillar(user) {
        master.fleet.complete_pillars(reached.clone()).await;
    }
    reached.into_iter().all(|id| {
        let member = master.fleet.member(id);
        functions
            .iter()
            .all(|function| acl.permits(user, function, &member.candidate(id)))
    })
}

pub(super) async fn show(
    master: &Master,
    operator: &VerifiedOperator,
    mut answer: Answer<'_, ShowJob>,
    ShowJob { jid }: ShowJob,
) -> Result<()> {
    let Some(record) = master.store.job(jid).await? else {
        return Ok(());
    };
    if !operator.is_owner && record.user != operator.name {
        return Err(operator.refuse(master, format!("look up job {jid}")).await);
    }
    answer.send(JobPart::Record(record)).await?;
    for (minion, stage) in master.store.deliveries(jid).await? {
        let stored = master.store.outcome(jid, minion.clone()).await?;
        let outcome =
            stored.unwrap_or_else(|| unanswered(stage, master.fleet.is_connected(&minion)));
        answer
            .send(JobPart::Report(Report { minion, outcome }))
            .await?;
    }
    Ok(())
}
