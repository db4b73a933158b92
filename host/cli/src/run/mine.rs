//! The `mine` runner.

use anyhow::Result;
use brine_model::{Argument, Call};
use brine_protocol::operator::{Mined, Progress, Publish, ReadMine};
use brine_value::{Map, Value, map};

use super::Context;
use crate::exec::Results;

/// With several names, such as `a,b`, the answer is by name first.
pub async fn get(mut context: Context) -> Result<Value> {
    let (target, names) = (context.target()?, context.text("fun").to_owned());
    let mut by_name = Map::new();
    for name in names.split(',') {
        let request = ReadMine { target: target.clone(), name: Some(name.to_owned()) };
        let mut values = Map::new();
        for Mined { minion, value, .. } in context.client.all(request).await? {
            values
                .extend(map! { minion.as_str() => value.map(|value| value.unpack()).transpose()? });
        }
        if name == names {
            return Ok(values.into());
        }
        by_name.extend((!values.is_empty()).then(|| (name.into(), values.into())));
    }
    Ok(by_name.into())
}

pub async fn age(mut context: Context) -> Result<Value> {
    let request = ReadMine { target: context.target()?, name: None };
    let entries = context.client.all(request).await?;
    let of_minion = |entries: &[Mined]| {
        let ages = entries.iter().map(|entry| ((&entry.name).into(), entry.age.as_secs().into()));
        (entries[0].minion.as_str().into(), ages.collect::<Map>().into())
    };
    Ok(entries.chunk_by(|a, b| a.minion == b.minion).map(of_minion).collect::<Map>().into())
}

pub async fn update(mut context: Context) -> Result<Value> {
    let given = ["clear", "mine_functions"].into_iter().filter(|name| context.flag(name));
    let arguments =
        given.map(|name| Argument::Keyword(name.into(), context.arguments[name].clone()));
    let call = Call { function: "mine.update".to_owned(), arguments: arguments.collect() };
    let job = Publish::new(context.target()?, vec![call], context.timeout);
    let mut results = Map::new();
    for step in context.client.all(job).await? {
        if let Progress::Report(report) = step {
            results.extend(map! { report.minion.as_str() => Results::shown(&report.outcome) });
        }
    }
    Ok(results.into())
}
