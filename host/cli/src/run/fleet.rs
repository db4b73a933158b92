//! The `manage`, `cache`, `pillar` and `fileserver` runners.

use std::collections::BTreeSet;

use anyhow::Result;
use brine_model::{Call, MinionId};
use brine_protocol::RELEASE;
use brine_protocol::operator::{
    ChangeKeys, KeyAction, ListFiles, ListKeys, ListMinions, Minion, Progress, Publish, ShowPillar,
};
use brine_value::{Map, Value, map};

use super::Context;
use crate::options::{everyone, listing};

pub async fn up(mut context: Context) -> Result<Value> {
    Ok(ping(&mut context).await?.0.into())
}

pub async fn down(mut context: Context) -> Result<Value> {
    let (_, down) = ping(&mut context).await?;
    if context.flag("removekeys") {
        let mut keys = context.client.all(ListKeys {}).await?;
        keys.retain(|key| down.iter().any(|id| id == key.id.as_str()));
        context.client.all(ChangeKeys { action: KeyAction::Delete, keys }).await?;
    }
    Ok(down.into())
}

pub async fn status(mut context: Context) -> Result<Value> {
    let (up, down) = ping(&mut context).await?;
    Ok(map! { "up" => up, "down" => down }.into())
}

pub async fn present(mut context: Context) -> Result<Value> {
    let minions = minions(&mut context, false).await?;
    Ok(minions.iter().filter(|minion| minion.connected).map(|minion| minion.id.as_str()).collect())
}

pub async fn grains(mut context: Context) -> Result<Value> {
    let known = minions(&mut context, true)
        .await?
        .into_iter()
        .filter_map(|minion| Some((minion.id, minion.grains?)));
    Ok(known
        .map(|(id, grains)| Ok((id.as_str().into(), grains.unpack()?)))
        .collect::<Result<Map>>()?
        .into())
}

pub async fn versions(mut context: Context) -> Result<Value> {
    let numbers = |release: &str| {
        release.split('.').map(|number| number.parse().unwrap_or(0)).collect::<Vec<u32>>()
    };
    let mut groups = Map::new();
    for Minion { id, connected, release, .. } in
        context.client.all(ListMinions { target: everyone(), with_grains: false }).await?
    {
        let group = match release
            .as_ref()
            .filter(|_| connected)
            .map(|release| numbers(release).cmp(&numbers(RELEASE)))
        {
            Some(_) if release.as_ref().is_some_and(|it| it.starts_with("Salt")) => "Classic",
            None if connected => "Below a syndic",
            None => "Minion offline",
            Some(std::cmp::Ordering::Less) => "Minion requires update",
            Some(std::cmp::Ordering::Equal) => "Up to date",
            Some(std::cmp::Ordering::Greater) => "Minion newer than master",
        };
        if let Value::Map(members) = groups.entry(group.into()).or_insert(Map::new().into()) {
            members.insert(
                id.as_str().into(),
                release.filter(|_| connected).map_or(connected.into(), Value::from),
            );
        }
    }
    groups.extend(map! { "Master" => RELEASE });
    Ok(groups.into())
}

pub async fn show_pillar(mut context: Context) -> Result<Value> {
    let environment = Some(context.text("pillarenv").to_owned()).filter(|name| !name.is_empty());
    let request = ShowPillar { minion: context.text("minion").parse()?, environment };
    Ok(context.client.one(request).await?.unpack()?)
}

pub async fn file_list(context: Context) -> Result<Value> {
    served(context, false).await
}

pub async fn dir_list(context: Context) -> Result<Value> {
    served(context, true).await
}

async fn served(mut context: Context, directories: bool) -> Result<Value> {
    let environment = context.text("saltenv").to_owned();
    Ok(context.client.all(ListFiles { environment, directories }).await?.into())
}

async fn minions(context: &mut Context, with_grains: bool) -> Result<Vec<Minion>> {
    let target = context.target()?;
    context.client.all(ListMinions { target, with_grains }).await
}

/// Who answers and who does not. A minion without a session is not waited for.
async fn ping(context: &mut Context) -> Result<(Vec<String>, Vec<String>)> {
    let minions = minions(context, false).await?;
    let connected: Vec<_> =
        minions.iter().filter(|minion| minion.connected).map(|minion| minion.id.as_str()).collect();
    let mut up = BTreeSet::new();
    if !connected.is_empty() {
        let calls = vec![Call::from_words("test.ping", [])];
        let job = Publish::new(listing(connected)?, calls, context.timeout);
        up.extend(context.client.all(job).await?.into_iter().filter_map(|step| match step {
            Progress::Report(report) if report.outcome.state.is_answer() => Some(report.minion),
            _ => None,
        }));
    }
    let down = minions.iter().map(|minion| &minion.id).filter(|id| !up.contains(*id));
    Ok((up.iter().map(MinionId::to_string).collect(), down.map(MinionId::to_string).collect()))
}
