//! `brine doctor`: why a master, minion or proxy does not work, and what to do. It changes nothing.

mod files;
mod link;
mod master;
mod minion;
mod report;
mod trees;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use brine_config::is_set_up;
use clap::Parser;

use crate::invocation::Invocation;
use crate::options::ConfigOptions;
use report::Report;

/// Say why a master, minion or proxy does not work, and what to do. Exits 1 if something fails
#[derive(Parser)]
#[command(after_help = "Example: brine doctor -c /etc/salt")]
pub struct Arguments {
    /// Look at this role only [default: each that is set up]
    #[arg(value_parser = ROLES)]
    role: Option<String>,
    #[command(flatten)]
    config: ConfigOptions,
}

const ROLES: [&str; 3] = ["master", "minion", "proxy"];

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { role, config } = invocation.parse();
    let folder = config.folder(invocation)?;
    let is_wanted =
        |name: &&str| role.as_ref().map_or(is_set_up(&folder, name), |role| role == name);
    let roles: Vec<_> = ROLES.into_iter().filter(is_wanted).collect();
    ensure!(
        !roles.is_empty(),
        "nothing is set up in {}; name the folder with -c, or a role: brine doctor master",
        folder.display()
    );
    examine(async |report| {
        for role in roles {
            match role {
                "master" => master::examine(&folder, report).await,
                "minion" => minion::examine(&folder, report).await,
                _ => minion::examine_proxy(&folder, report).await,
            }
        }
    })
}

/// For `brine-minion`, which must not reach the master's code.
pub fn of_minion(folder: &Path) -> Result<ExitCode> {
    examine(async |report| minion::examine(folder, report).await)
}

fn examine(checks: impl AsyncFnOnce(&mut Report)) -> Result<ExitCode> {
    crate::block_on(async {
        let mut report = Report::default();
        checks(&mut report).await;
        Ok(report.conclude())
    })
}
