//! The runners for a cluster of masters.

use anyhow::Result;
use brine_config::MasterConfig;
use brine_protocol::operator::{ListMasters, MasterLoad};
use brine_value::{Map, Value, map};

use super::Context;

pub async fn masters(mut context: Context) -> Result<Value> {
    let describe = |MasterLoad { name, release, leads, minions, running_jobs }| {
        let load = map! { "minions" => minions, "running_jobs" => running_jobs, "leads" => leads, "version" => release };
        (name.into(), load.into())
    };
    Ok(context.client.all(ListMasters {}).await?.into_iter().map(describe).collect::<Map>().into())
}

pub fn migrate(config: &MasterConfig, _: &Map) -> Result<Value> {
    let counts = brine_master::migrate(config)?.into_iter().filter(|(_, rows)| *rows > 0);
    let moved: Map = counts.map(|(table, rows)| (table.into(), rows.into())).collect();
    Ok(map! { "moved" => moved, "comment" => "The master can be started now." }.into())
}
