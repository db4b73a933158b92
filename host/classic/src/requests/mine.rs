//! The mine, which classic and native minions share.

use anyhow::{Result, ensure};
use brine_master::ClassicMinion;
use brine_target::{Expression, Kind};
use brine_value::{Map, Value, map};
use serde::Deserialize;

const MAX_NAMES: usize = 64;

#[derive(Deserialize)]
pub struct Set {
    data: Map,
    #[serde(default)]
    clear: bool,
}

#[derive(Deserialize)]
pub struct Delete {
    fun: String,
}

#[derive(Deserialize)]
pub struct Get {
    tgt: Value,
    #[serde(default)]
    tgt_type: Kind,
    /// A list of names, or text with commas.
    fun: Value,
}

pub async fn set(minion: &ClassicMinion, Set { data, clear }: Set) -> Result<()> {
    let entry = |value: Value| match value.get("__saltmine_acl__") {
        None => map! { "value" => value },
        Some(_) => map! {
            "value" => value.get("__data__").cloned(),
            "allow_tgt" => value.get("allow_tgt").cloned(),
            "allow_tgt_type" => value.get("allow_tgt_type").cloned(),
        },
    };
    let entries = data.into_iter().map(|(name, value)| (name, entry(value).into()));
    minion.set_mine(entries.collect(), clear).await
}

pub async fn delete(minion: &ClassicMinion, Delete { fun }: Delete) -> Result<()> {
    minion.set_mine(map! { fun => Value::Null }, false).await
}

pub async fn get(minion: &ClassicMinion, Get { tgt, tgt_type, fun }: Get) -> Result<Value> {
    let target = Expression::from_value(tgt_type, &tgt)?;
    let names: Vec<_> = match fun {
        Value::Str(name) if !name.contains(',') => return minion.get_mine(&target, name).await,
        Value::List(names) => names.iter().map(Value::to_string).collect(),
        text => text.to_string().split(',').map(str::to_owned).collect(),
    };
    ensure!(names.len() <= MAX_NAMES, "at most {MAX_NAMES} names can be read at once");
    let mut by_name = Map::new();
    for name in names {
        let values = minion.get_mine(&target, name.clone()).await?;
        by_name.extend(values.is_truthy().then(|| (name.into(), values)));
    }
    Ok(by_name.into())
}
