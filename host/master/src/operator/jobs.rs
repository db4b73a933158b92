//! Publishing a job for an operator, and looking one up.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use brine_model::{Jid, JobId, MinionId};
use brine_protocol::JobRecord;
use brine_protocol::operator::{
    JobPart, Presence, Progress, Publish, Refusal, Report, ShowJob, Targeted,
};
use brine_target::Expression;

use super::{Answer, VerifiedOperator};
use crate::Master;
use crate::jobs::{Launch, describe};
use crate::store::Audit;

const MAX_CALLS: usize = 64;
const MAX_TTL: Duration = Duration::from_hours(366 * 24);

/// Resolve, authorize, record, send, follow.
pub(super) async fn publish(
    master: &Master,
    operator: &VerifiedOperator,
    mut answer: Answer<'_, Publish>,
    Publish { target, calls, timeout, ttl, follow, returners }: Publish,
) -> Result<()> {
    let ttl = ttl.unwrap_or(timeout);
    ensure!((1..=MAX_CALLS).contains(&calls.len()), "a job has from 1 to {MAX_CALLS} functions");
    ensure!(ttl <= MAX_TTL, "a job can wait for a minion for a year at most");
    ensure!(
        operator.is_owner || returners.kwargs.is_empty(),
        "--return_kwargs can point a returner at any file or host, so it is not for `publisher_acl`"
    );
    let functions: Vec<_> = calls.iter().map(|call| call.function.clone()).collect();
    let targets = resolve(master, operator, &target).await?;
    ensure!(!targets.is_empty(), Refusal::no_match());
    let is_reached = |target: &&Targeted| !matches!(target.presence, Presence::Excluded(_));
    let reached: Vec<_> =
        targets.iter().filter(is_reached).map(|target| target.minion.clone()).collect();
    if !is_permitted(master, operator, &functions, &reached).await {
        return Err(operator
            .refuse(master, format!("run {}", describe(&functions, &target)))
            .await);
    }

    let launch = Launch {
        id: JobId::random(),
        user: operator.name.clone(),
        target,
        is_owner: operator.is_owner,
        calls,
        returners,
        callers: operator.peer.as_ref().map(|peer| peer.callers.clone()).unwrap_or_default(),
        ttl,
    };
    let (jid, mut follower) = master.launch(launch, &targets).await?;
    answer.send(Progress::Published { jid, targets: targets.len() }).await?;
    // Excluded targets are reported first, and also to a client that does not wait.
    for _ in 0..targets.len() - if follow { 0 } else { reached.len() } {
        let report = tokio::select! {
            biased;
            report = follower.next(&master.fleet, timeout) => report?,
            left = answer.abandoned() => return Err(left),
        };
        answer.send(Progress::Report(report)).await?;
    }
    Ok(())
}

/// Whether a pillar target matches tells what the pillar holds, so it is for those who may read that.
pub(super) async fn resolve(
    master: &Master,
    operator: &VerifiedOperator,
    target: &Expression,
) -> Result<Vec<Targeted>> {
    if !operator.is_owner
        && master.parse_target(target)?.needs_pillar()
        && !is_permitted(master, operator, &["pillar.get".to_owned()], &master.all_minions()).await
    {
        return Err(operator
            .refuse(master, "target by pillar without `pillar.get` on every minion".to_owned())
            .await);
    }
    Ok(master.resolve(target).await?)
}

/// Every function, on every one of these minions.
async fn is_permitted(
    master: &Master,
    operator: &VerifiedOperator,
    functions: &[String],
    minions: &[MinionId],
) -> bool {
    let (acl, user) = (&master.rules().publisher_acl, &operator.name);
    if operator.is_owner {
        return true;
    }
    if acl.needs_pillar(user) {
        master.fleet.complete_pillars(minions).await;
    }
    let permits = |id| {
        let reaches = |target: &_| master.fleet.surely_matches(id, target);
        functions.iter().all(|function| acl.permits(user, function, reaches))
    };
    !minions.is_empty() && minions.iter().all(permits)
}

pub(super) async fn withdraw(
    master: &Master,
    operator: &VerifiedOperator,
    jid: Jid,
) -> Result<Vec<MinionId>> {
    let record =
        own_job(master, operator, jid).await?.with_context(|| format!("there is no job {jid}"))?;
    master.store.audit(Audit::action(&operator.name, format!("Withdrew job {jid}"))).await?;
    Ok(master.jobs.withdraw(record.id, jid).await?)
}

async fn own_job(
    master: &Master,
    operator: &VerifiedOperator,
    jid: Jid,
) -> Result<Option<JobRecord>> {
    match master.store.job(jid).await? {
        Some(record) if !operator.is_owner && record.user != operator.name => {
            Err(operator.refuse(master, format!("touch job {jid}, which is another's")).await)
        }
        record => Ok(record),
    }
}

pub(super) async fn show(
    master: &Master,
    operator: &VerifiedOperator,
    mut answer: Answer<'_, ShowJob>,
    ShowJob { jid }: ShowJob,
) -> Result<()> {
    let Some(record) = own_job(master, operator, jid).await? else {
        return Ok(());
    };
    let id = record.id;
    answer.send(JobPart::Record(record)).await?;
    for delivery in master.store.deliveries(jid).await? {
        let outcome = master.standing(id, jid, &delivery).await?;
        answer.send(JobPart::Report(Report { minion: delivery.minion, outcome })).await?;
    }
    Ok(())
}
