//! `brine master` and `brine minion`, and what all daemons share: detaching, the pid file and signals.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use brine_config::{Common, MasterConfig, MinionConfig};
use brine_master::Server;
use brine_minion::Minion;
use clap::Parser;
use nix::unistd::{dup2_stderr, dup2_stdout, setsid};
use tokio::signal::unix::{SignalKind, signal};

use crate::options::ConfigOptions;
use crate::program::Invocation;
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

pub fn master(invocation: &Invocation) -> Result<ExitCode> {
    launch(invocation, |arguments| {
        let config = MasterConfig::load(&arguments.config.folder(invocation)?)?;
        let common = config.common.clone();
        arguments.config.log.start_for_daemon(&common, arguments.detached)?;
        crate::run_on(tokio::runtime::Builder::new_multi_thread(), async {
            let stop = stop_signal()?;
            let server = Server::start(config, brine_bundled::MODULES).await?;
            let server = server.with_runners(crate::run::for_peer);
            let _returners = crate::returners::start(&server, &common)?;
            let _pid_file = arguments.announce_start(&common)?;
            server.serve_until(stop).await
        })
    })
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
