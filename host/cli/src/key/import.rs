//! `brine key import`: taking over a Salt master's keys.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use brine_classic::Imported;
use brine_config::MasterConfig;
use brine_master::OfflineKeys;
use brine_protocol::operator::KeyState::{Accepted, Rejected, Unaccepted};

use crate::terminal::{complain, say, user};

pub async fn import(pki: &Path, config: &MasterConfig) -> Result<ExitCode> {
    let held = OfflineKeys::open(config).await?.context("the master is running; stop it first")?;
    let Imported { master, keys, problems } =
        brine_classic::import(pki, config, &held, &user()).await?;
    let [accepted, unaccepted, rejected] = [Accepted, Unaccepted, Rejected]
        .map(|state| keys.iter().filter(|key| key.state == state).count());
    say(format_args!("Imported the master's key, {master}"));
    say(format_args!(
        "Imported {accepted} accepted, {unaccepted} unaccepted and {rejected} rejected keys"
    ));
    if !config.classic_minions {
        say("Those minions can join once the master's config has `classic_minions: True`");
    }
    problems.iter().for_each(|problem| complain(format_args!("Left out {problem}")));
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
