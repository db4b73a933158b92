//! The `backup` runner.

use anyhow::Result;
use brine_config::MasterConfig;
use brine_protocol::operator::Backup;
use brine_value::{Map, Value, map};

use super::Context;

pub async fn create(mut context: Context) -> Result<Value> {
    let folder = std::path::absolute(context.text("folder"))?;
    let bytes = context.client.one(Backup { folder: folder.clone() }).await?;
    Ok(map! { "folder" => folder.display().to_string(), "bytes" => bytes }.into())
}

pub fn restore(config: &MasterConfig, arguments: &Map) -> Result<Value> {
    brine_master::restore(config, arguments["folder"].to_string().as_ref())?;
    Ok("Restored. The master can be started now.".into())
}
