//! `brine master`, `syndic` and `minion`, and what daemons share: detaching, pid files and signals.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::pin::pin;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use brine_config::{Common, MasterConfig, MinionConfig};
use brine_master::{AlreadyRunning, Server, StateLock};
use brine_minion::Minion;
use clap::Parser;
use nix::unistd::{dup2_stderr, dup2_stdout, setsid};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;

use crate::memory;
use crate::options::ConfigOptions;
use crate::program::{Invocation, Program};
use crate::syndic::Syndic;
use crate::terminal;

/// Serve until SIGTERM or SIGINT
#[derive(Parser)]
pub struct Arguments {
    #[command(flatten)]
    pub config: ConfigOptions,
    /// Go into the background once the start has succeeded
    #[arg(short, long)]
    daemon: bool,
    /// Write the process id here
    #[arg(long, value_name = "FILE")]
    pid_file: Option<PathBuf>,
    /// This is the background process that --daemon started.
    #[arg(long, hide = true)]
    pub detached: bool,
}

/// Removes the pid file when the daemon stops.
pub struct PidFile(Option<PathBuf>);

/// A master with `syndic_master` is a syndic, by whichever name it is started.
pub fn master(invocation: &Invocation) -> Result<ExitCode> {
    launch(invocation, |arguments| {
        let folder = arguments.config.folder(invocation)?;
        let config = MasterConfig::load(&folder)?;
        let (mut common, syndic) = (config.common.clone(), Syndic::of(&config)?);
        if invocation.program == Program::Syndic {
            let file = folder.join("master");
            ensure!(syndic.is_some(), "a syndic needs `syndic_master` in {}", file.display());
            common.folders.pid_file.set_file_name("syndic.pid");
        }
        arguments.config.log.start_for_daemon(&common, arguments.detached)?;
        crate::run_on(tokio::runtime::Builder::new_multi_thread(), async {
            let (mut stop, mut pid_file) = (pin!(stop_signal()?), None);
            let lock = match StateLock::take(&config).await {
                Err(error) if syndic.is_some() && error.is::<AlreadyRunning>() => {
                    pid_file = Some(arguments.announce_start(&common)?);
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
            let _returners = crate::returners::start(&server, &common)?;
            let classic = has_classic_minions.then(|| brine_classic::start(server.classic_desk()));
            let _classic = classic.transpose()?;
            let _uplink = syndic.map(|syndic| syndic.start(&server));
            let _pid_file = pid_file.map_or_else(|| arguments.announce_start(&common), Ok)?;
            server.serve_until(stop).await
        })
    })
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

pub fn minion(invocation: &Invocation) -> Result<ExitCode> {
    launch(invocation, |arguments| {
        let config = MinionConfig::load(&arguments.config.folder(invocation)?)?;
        let common = config.common.clone();
        arguments.config.log.start_for_daemon(&common, arguments.detached)?;
        crate::block_on(async {
            let stop = stop_signal()?;
            let minion = Minion::start(config)?;
            let _pid_file = arguments.announce_start(&common)?;
            tokio::spawn(memory::keep_heap_trimmed());
            minion.serve_until(stop).await;
            Ok(())
        })
    })
}

pub fn launch(
    invocation: &Invocation,
    serve: impl FnOnce(&Arguments) -> Result<()>,
) -> Result<ExitCode> {
    let arguments: Arguments = invocation.parse();
    arguments.launch(|| serve(&arguments))
}

/// Starts this program again, and waits until that says it is serving, or fails in plain sight.
fn detach() -> Result<ExitCode> {
    let mut words = std::env::args_os();
    let mut command = Command::new(std::env::current_exe()?);
    command.arg0(words.next().unwrap_or_default()).args(words).arg("--detached");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    if child.stdout.take().is_some_and(|mut said| said.read_exact(&mut [0]).is_ok()) {
        return Ok(ExitCode::SUCCESS);
    }
    child.wait()?;
    Ok(ExitCode::FAILURE)
}

impl Arguments {
    /// Serves in this process, or in a detached one.
    pub fn launch(&self, serve: impl FnOnce() -> Result<()>) -> Result<ExitCode> {
        if self.detached {
            setsid()?;
        } else if self.daemon {
            return detach();
        }
        serve().map(|()| ExitCode::SUCCESS)
    }

    pub fn announce_start(&self, config: &Common) -> Result<PidFile> {
        let path = self
            .pid_file
            .clone()
            .or_else(|| self.detached.then(|| config.folders.pid_file.clone()));
        if let Some(path) = &path {
            let write = || {
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, format!("{}\n", std::process::id()))
            };
            write().with_context(|| format!("cannot write the pid file {}", path.display()))?;
        }
        if self.detached {
            let nowhere = File::options().write(true).open("/dev/null")?;
            dup2_stderr(&nowhere)?;
            terminal::say("serving");
            dup2_stdout(&nowhere)?;
        }
        Ok(PidFile(path))
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(fs::remove_file);
    }
}

/// Listens from now on, and resolves at SIGTERM or SIGINT.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
