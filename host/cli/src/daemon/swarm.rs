//! `brine swarm`: thousands of minions in one process, for measuring a master.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use brine_config::MinionConfig;
use brine_minion::Swarm;
use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{DaemonOptions, stop_signal};
use crate::invocation::Invocation;

/// For jobs and the caches.
const SPARE_DESCRIPTORS: u64 = 256;

/// Be many minions of this machine, to put a master under load. Each runs every job for real
#[derive(Parser)]
#[command(after_help = "Example: brine swarm -c etc --count 1000")]
pub struct Arguments {
    /// How many
    #[arg(long)]
    count: u32,
    /// Their ids are this and a number
    #[arg(long, default_value = "swarm")]
    prefix: String,
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { count, prefix, daemon } = invocation.parse();
    daemon.launch(|| {
        let config = MinionConfig::load(&daemon.config.folder(invocation)?)?;
        let (_, limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
        // Its lock, and two connections to each master.
        let each = 1 + 2 * config.masters.entries().len() as u64;
        let room = limit.saturating_sub(SPARE_DESCRIPTORS) / each;
        ensure!(
            u64::from(count) <= room,
            "only {limit} files may be open, enough for {room} minions"
        );
        setrlimit(Resource::RLIMIT_NOFILE, limit, limit)?;
        let ids = (1..=count).map(|number| format!("{prefix}{number}").parse());
        let (ids, common) = (ids.collect::<Result<_, _>>()?, config.common.clone());
        daemon.start_log(&common)?;
        crate::block_on(async {
            let stop = stop_signal()?;
            let _swarm = Swarm::start(config, ids).await?;
            let _pid_file = daemon.announce_start(&common)?;
            stop.await;
            Ok(())
        })
    })
}
