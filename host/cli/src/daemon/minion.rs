//! `brine minion`. It takes up a changed config by starting afresh, at a moment without jobs.

use std::path::Path;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::Result;
use brine_config::MinionConfig;
use brine_minion::{Minion, Workload};
use clap::{Parser, Subcommand};

use super::{DaemonOptions, Hangups, is_for_the_log, memory, report_reload, stop_signal};
use crate::invocation::Invocation;

/// Be a minion, until SIGTERM or SIGINT; SIGHUP opens the log and reads the config again
#[derive(Parser)]
#[command(after_help = "Example: brine-minion -d -l info")]
pub struct Arguments {
    #[command(flatten)]
    daemon: DaemonOptions,
    #[command(subcommand)]
    instead: Option<Instead>,
}

#[derive(Subcommand)]
enum Instead {
    /// Say why this minion does not work, and what to do: the minion's part of `brine doctor`
    #[command(after_help = "Example: brine-minion doctor")]
    Doctor,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { daemon, instead } = invocation.parse();
    let folder = daemon.config.folder(invocation)?;
    if let Some(Instead::Doctor) = instead {
        return crate::doctor::of_minion(&folder);
    }
    daemon.launch(|| {
        let config = MinionConfig::load(&folder)?;
        daemon.start_log(&config.common)?;
        crate::block_on(serve(&daemon, &folder, config))
    })
}

async fn serve(daemon: &DaemonOptions, folder: &Path, mut config: MinionConfig) -> Result<()> {
    let (mut stop, mut hangups) = (pin!(stop_signal()?), daemon.hangups(&config.common)?);
    let mut minion = Minion::start(config.clone())?;
    let _pid_file = daemon.announce_start(&config.common)?;
    tokio::spawn(memory::keep_heap_trimmed());
    loop {
        let (workload, mut changed) = (minion.workload(), None);
        let end = async {
            tokio::select! {
                () = &mut stop => finish_jobs(&workload, &config).await,
                new = next_change(&mut hangups, folder, &config, &workload) => changed = Some(new),
            }
        };
        minion.serve_until(end).await;
        let Some(changed) = changed else { return Ok(()) };
        minion = match Minion::start(changed.clone()) {
            Ok(minion) => {
                tracing::info!("Started afresh with the changed config");
                config = changed;
                minion
            }
            Err(error) => {
                tracing::error!("The config stays as it is: {error:#}");
                Minion::start(config.clone())?
            }
        };
    }
}

/// Resolves once the config differs from the one in force, and no job runs.
async fn next_change(
    hangups: &mut Hangups<'_>,
    folder: &Path,
    in_force: &MinionConfig,
    workload: &Workload,
) -> MinionConfig {
    let mut changed = None;
    loop {
        let new = tokio::select! {
            new = hangups.next(|| MinionConfig::load(folder), |config| &config.common) => new,
            () = workload.idle(), if changed.is_some() => match changed.take() {
                Some(changed) => return changed,
                None => continue,
            },
        };
        let changes = new.common.changes_since(&in_force.common);
        changed = (!changes.iter().all(|name| is_for_the_log(name))).then_some(new);
        match (&changed, workload.running()) {
            (None, _) => report_reload(&hangups.config, changes),
            (Some(_), 0) => {}
            (Some(_), jobs) => tracing::warn!("The changed config waits for running jobs: {jobs}"),
        }
    }
}

/// A second signal ends the wait.
async fn finish_jobs(workload: &Workload, config: &MinionConfig) {
    workload.close();
    if let (jobs @ 1.., Ok(again)) = (workload.running(), stop_signal()) {
        let seconds = config.stop_timeout.as_secs_f64();
        tracing::warn!("Stopping; running jobs have {seconds} s to finish: {jobs}");
        tokio::select! {
            _ = tokio::time::timeout(config.stop_timeout, workload.idle()) => {}
            () = again => {}
        }
    }
    brine_engine::release_programs();
}
