//! `brine master` and `brine syndic`.

use std::convert::Infallible;
use std::path::Path;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use brine_config::MasterConfig;
use brine_master::{AlreadyRunning, Reloader, Server, StateLock};
use clap::Parser;
use tokio::time::timeout;

use super::syndic::Syndic;
use super::{DaemonOptions, Hangups, memory, report_reload, returners, stop_signal};
use crate::invocation::Invocation;

/// Be the master, until SIGTERM or SIGINT; SIGHUP opens the log and reads the config again
#[derive(Parser)]
#[command(after_help = "Example: brine master -d -l info")]
pub struct Arguments {
    #[command(flatten)]
    daemon: DaemonOptions,
}

/// Be a master below the one that `syndic_master` names; signals are as for `brine master`
#[derive(Parser)]
#[command(after_help = "Example: brine syndic -d -l info")]
pub struct SyndicArguments {
    #[command(flatten)]
    daemon: DaemonOptions,
}

/// A master with `syndic_master` is a syndic, by whichever name it is started.
pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { daemon } = invocation.parse();
    daemon.launch(|| {
        let folder = daemon.config.folder(invocation)?;
        serve(&daemon, &folder, MasterConfig::load(&folder)?)
    })
}

pub fn main_of_syndic(invocation: &Invocation) -> Result<ExitCode> {
    let SyndicArguments { daemon } = invocation.parse();
    daemon.launch(|| {
        let folder = daemon.config.folder(invocation)?;
        let (mut config, file) = (MasterConfig::load(&folder)?, folder.join("master"));
        ensure!(config.upper.is_some(), "a syndic needs `syndic_master` in {}", file.display());
        config.common.folders.pid_file.set_file_name("syndic.pid");
        serve(&daemon, &folder, config)
    })
}

fn serve(daemon: &DaemonOptions, folder: &Path, config: MasterConfig) -> Result<()> {
    let (common, syndic) = (config.common.clone(), Syndic::of(&config)?);
    daemon.start_log(&common)?;
    crate::run_on(tokio::runtime::Builder::new_multi_thread(), async {
        let (mut stop, hangups) = (pin!(stop_signal()?), daemon.hangups(&common)?);
        let mut pid_file = None;
        let lock = match StateLock::take(&config).await {
            Err(error) if syndic.is_some() && error.is::<AlreadyRunning>() => {
                pid_file = Some(daemon.announce_start(&common)?);
                stand_by(&config, &mut stop).await?
            }
            lock => Some(lock?),
        };
        let Some(lock) = lock else { return Ok(()) };
        let has_classic_minions = config.classic_minions;
        let server = tokio::select! {
            biased;
            server = Server::start(config, lock, brine_bundled::MODULES) => server?,
            () = &mut stop => return Ok(()),
        };
        memory::unmap_bundled_modules();
        memory::trim_heap();
        let server = server.with_runners(crate::run::for_peer);
        let _returners = returners::start(&server, &common)?;
        let classic = has_classic_minions.then(|| brine_classic::start(server.classic_desk()));
        let _classic = classic.transpose()?;
        let _uplink = syndic.map(|syndic| syndic.start(&server));
        let _pid_file = pid_file.map_or_else(|| daemon.announce_start(&common), Ok)?;
        let reloader = server.reloader();
        tokio::select! {
            stopped = server.serve_until(stop) => stopped,
            never = reload(hangups, folder, reloader) => match never {},
        }
    })
}

async fn reload(mut hangups: Hangups<'_>, folder: &Path, mut master: Reloader) -> Infallible {
    loop {
        let config = hangups.next(|| MasterConfig::load(folder), |config| &config.common).await;
        match master.apply(config) {
            Ok(waiting) => report_reload(&hangups.config, waiting),
            Err(error) => tracing::error!("The config stays as it is: {error:#}"),
        }
    }
}

/// Salt's syndic is two daemons, and here either does the work of both. `None` if stopped first.
async fn stand_by(
    config: &MasterConfig,
    stop: impl Future<Output = ()>,
) -> Result<Option<StateLock>> {
    tracing::warn!("This syndic is already running in another process; standing by");
    let mut stop = pin!(stop);
    while timeout(Duration::from_millis(500), &mut stop).await.is_err() {
        if let Some(lock) = StateLock::try_take(config)? {
            return Ok(Some(lock));
        }
    }
    Ok(None)
}
