//! The `jobs` and `audit` runners.

use anyhow::Result;
use brine_model::{Jid, MinionId};
use brine_protocol::operator::{JobPart, ListAudit, ListJobs, Report, ShowJob, WithdrawJob};
use brine_protocol::{JobRecord, State};
use brine_value::{Map, Value, glob, map};

use super::Context;
use crate::client::Client;
use crate::exec::Results;
use crate::terminal::complain;

pub async fn lookup_jid(mut context: Context) -> Result<Value> {
    let mut results = Map::new();
    for Report { minion, outcome } in named_job(&mut context).await?.1 {
        match outcome.state.is_answer() {
            true if !context.flag("returned") => {}
            // Scripts wait for a minion's name to appear, so its state goes beside the data.
            false if !context.flag("missing") => {
                complain(format_args!("{minion}: {}", outcome.state))
            }
            _ => results.extend(map! { minion.as_str() => Results::shown(&outcome) }),
        }
    }
    Ok(results.into())
}

pub async fn list_job(mut context: Context) -> Result<Value> {
    let (Some(record), reports) = named_job(&mut context).await? else {
        return Ok(Map::new().into());
    };
    let mut job = map! { "jid" => record.jid.to_string() };
    job.extend(describe(&record));
    let minions = reports.iter().map(|report| report.minion.as_str()).collect();
    job.shift_insert(job.len() - 1, "Minions".into(), minions);
    let (answered, silent): (Vec<_>, Vec<_>) =
        reports.iter().partition(|report| report.outcome.state.is_answer());
    let result = |Report { outcome, .. }: &Report| {
        Value::from(map! {
            "return" => Results::shown(outcome),
            "retcode" => outcome.retcode,
            "success" => outcome.state == State::Done,
            "state" => outcome.state.to_string(),
            "modules" => outcome.modules.iter().map(ToString::to_string).collect::<Value>(),
        })
    };
    job.extend(map! { "Result" => by_minion(answered, result) });
    if !silent.is_empty() {
        job.extend(map! { "Unanswered" => by_minion(silent, |report| report.outcome.state.to_string().into()) });
    }
    Ok(job.into())
}

pub async fn exit_success(mut context: Context) -> Result<Value> {
    let (_, reports) = named_job(&mut context).await?;
    Ok(by_minion(&reports, |report| (report.outcome.state == State::Done).into()))
}

pub async fn list_jobs(mut context: Context) -> Result<Value> {
    let jobs = context.client.all(ListJobs { only_running: false }).await?;
    let is_sought = |job: &&JobRecord| {
        let mut patterns = context.text("search_function").split(',');
        patterns
            .any(|pattern| job.functions.iter().any(|function| glob::matches(pattern, function)))
            && glob::matches(context.text("search_target"), &job.target.text)
    };
    Ok(jobs
        .iter()
        .filter(is_sought)
        .map(|job| (job.jid.to_string().into(), describe(job).into()))
        .collect::<Map>()
        .into())
}

pub async fn active(mut context: Context) -> Result<Value> {
    let mut active = Map::new();
    for record in context.client.all(ListJobs { only_running: true }).await? {
        let (_, reports) = job(&mut context.client, record.jid).await?;
        let running = reports.iter().filter(|report| report.outcome.state == State::StillRunning);
        let running: Value = running
            .map(|report| map! { report.minion.as_str() => report.outcome.state.to_string() })
            .collect();
        let returned = reports.iter().filter(|report| report.outcome.state.is_answer());
        if running.is_truthy() {
            let mut job = describe(&record);
            job.extend(map! { "Running" => running, "Returned" => returned.map(|report| report.minion.as_str()).collect::<Value>() });
            active.extend(map! { record.jid.to_string() => job });
        }
    }
    Ok(active.into())
}

pub async fn withdraw(mut context: Context) -> Result<Value> {
    let jid = context.text("jid").parse()?;
    Ok(context.client.all(WithdrawJob { jid }).await?.iter().map(MinionId::as_str).collect())
}

pub async fn audit(mut context: Context) -> Result<Value> {
    let count = brine_value::from_value(context.arguments["count"].clone())?;
    let entries =
        context.client.all(ListAudit { only_registry: false, module: None, count }).await?;
    Ok(entries.iter().map(ToString::to_string).collect())
}

async fn named_job(context: &mut Context) -> Result<(Option<JobRecord>, Vec<Report>)> {
    let jid = context.text("jid").parse()?;
    job(&mut context.client, jid).await
}

async fn job(client: &mut Client, jid: Jid) -> Result<(Option<JobRecord>, Vec<Report>)> {
    let (mut record, mut reports) = (None, Vec::new());
    for part in client.all(ShowJob { jid }).await? {
        match part {
            JobPart::Record(found) => record = Some(found),
            JobPart::Report(report) => reports.push(report),
        }
    }
    Ok((record, reports))
}

fn describe(job: &JobRecord) -> Map {
    map! {
        "Function" => match &job.functions[..] {
            [function] => Value::from(function),
            several => several.iter().collect(),
        },
        "Arguments" => job.arguments.clone(),
        "Target" => &job.target.text,
        "Target-type" => job.target.kind.to_string(),
        "User" => &job.user,
        "StartTime" => job.jid.time().strftime("%Y, %b %d %H:%M:%S%.6f").to_string(),
    }
}

fn by_minion<'a>(
    reports: impl IntoIterator<Item = &'a Report>,
    describe: impl Fn(&Report) -> Value,
) -> Value {
    reports
        .into_iter()
        .map(|report| (report.minion.as_str().into(), describe(report)))
        .collect::<Map>()
        .into()
}
