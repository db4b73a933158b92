//! Which roster the flags and the master's config ask for.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use brine_config::{Common, MasterConfig};
use brine_roster::Roster;
use brine_value::{Map, Value};

use super::Arguments;

/// Empty if none is asked for.
pub fn read(config: &MasterConfig, arguments: &Arguments) -> Result<Roster> {
    let common = &config.common;
    let option = |name: &str| common.options.get(name).filter(|value| value.is_truthy());
    let file = arguments.roster_file.clone().unwrap_or_else(|| {
        let name = option("roster_file").map_or("roster".to_owned(), Value::to_string);
        let beside_config = common.folders.config.join(&name);
        if beside_config.exists() || option("roster_file").is_none() {
            beside_config
        } else {
            PathBuf::from(name)
        }
    });
    match kind(common, arguments).as_deref() {
        None | Some("None") => Ok(Roster::default()),
        Some("file" | "flat") => {
            Roster::from_file(&file, &common.options.clone().into()).context("the roster")
        }
        Some("ansible") => Roster::from_ansible(&file).context("the inventory"),
        Some("pillar") => from_pillar(common),
        Some(other) => bail!("there is no roster {other:?}; there are file, pillar and ansible"),
    }
}

/// The default file, if it is there and nothing asks for it.
pub fn unread_file(common: &Common, arguments: &Arguments) -> Option<PathBuf> {
    let file = common.folders.config.join("roster");
    (kind(common, arguments).is_none() && file.is_file()).then_some(file)
}

fn kind(common: &Common, arguments: &Arguments) -> Option<String> {
    let option = |name: &str| common.options.get(name).filter(|value| value.is_truthy());
    let configured = option("proxy_roster").or(option("roster")).map(Value::to_string);
    let has_file = arguments.roster_file.is_some() || option("roster_file").is_some();
    arguments.roster.clone().or(configured).or(has_file.then(|| "file".to_owned()))
}

fn from_pillar(common: &Common) -> Result<Roster> {
    let setting = |name| {
        let value = common.options.get("roster_pillar")?.get(name);
        value.filter(|value| !value.is_null()).map(Value::to_string)
    };
    let id = setting("minion_id").unwrap_or("*".to_owned());
    let key = setting("pillar_key").unwrap_or("devices".to_owned());
    let environment = setting("pillarenv").or(common.sources.pillarenv.clone());
    let pillar = common.pillar().compile(&id, &Map::new().into(), environment.as_deref())?;
    Roster::from_pillar(&pillar, &key)
        .with_context(|| format!("the roster in the pillar of '{id}'"))
}
