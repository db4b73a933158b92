//! The daemons, and what they share: detaching, pid files, signals and telling systemd.

pub mod master;
mod memory;
pub mod minion;
pub mod proxy;
mod returners;
pub mod swarm;
pub mod syndic;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use brine_config::Common;
use clap::Args;
use nix::unistd::{dup2_stderr, dup2_stdout, setsid};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::options::ConfigOptions;
use crate::terminal;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct DaemonOptions {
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
    detached: bool,
}

/// Removes the pid file when the daemon stops.
pub struct PidFile(Option<PathBuf>);

/// SIGHUP, which opens the log and reads the config again.
pub struct Hangups<'a> {
    signal: Signal,
    options: &'a DaemonOptions,
    config: Common,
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

impl DaemonOptions {
    /// Serves in this process, or in a detached one.
    pub fn launch(&self, serve: impl FnOnce() -> Result<()>) -> Result<ExitCode> {
        if self.detached {
            setsid()?;
        } else if self.daemon {
            return detach();
        }
        serve().map(|()| ExitCode::SUCCESS)
    }

    pub fn start_log(&self, config: &Common) -> Result<()> {
        self.config.log.start_for_daemon(config, self.detached)
    }

    /// Listens from now on.
    pub fn hangups(&self, config: &Common) -> Result<Hangups<'_>> {
        Ok(Hangups { signal: signal(SignalKind::hangup())?, options: self, config: config.clone() })
    }

    pub fn announce_start(&self, config: &Common) -> Result<PidFile> {
        let path = self
            .pid_file
            .clone()
            .or_else(|| self.detached.then(|| config.folders.pid_file.clone()));
        if let Some(path) = &path {
            let write = || {
                path.parent().map(brine_model::private::create_visible_dir).transpose()?;
                let file =
                    File::options().write(true).create(true).truncate(true).mode(0o644).open(path);
                writeln!(file?, "{}", std::process::id())
            };
            write().with_context(|| format!("cannot write the pid file {}", path.display()))?;
        }
        if self.detached {
            let nowhere = File::options().write(true).open("/dev/null")?;
            dup2_stderr(&nowhere)?;
            terminal::say("serving");
            dup2_stdout(&nowhere)?;
        }
        if let Err(error) = sd_notify::notify(&[sd_notify::NotifyState::Ready]) {
            tracing::warn!("Cannot tell systemd of the start: {error}");
        }
        Ok(PidFile(path))
    }
}

impl Hangups<'_> {
    /// The config at the next signal that finds it sound. Safe to cancel.
    async fn next<C>(
        &mut self,
        load: impl Fn() -> Result<C, brine_config::Error>,
        common: fn(&C) -> &Common,
    ) -> C {
        loop {
            self.signal.recv().await;
            let read = load().and_then(|new| common(&new).check_supported().map(|()| new));
            // A rotated log is opened again even if the config is broken.
            read.iter().for_each(|new| self.config = common(new).clone());
            if let Err(error) = self.options.start_log(&self.config) {
                tracing::error!("The log stays where it is: {error:#}");
            }
            match read {
                Ok(new) => return new,
                Err(error) => tracing::error!("The config stays as it is: {error}"),
            }
        }
    }
}

/// `waiting` are the changed options that this daemon cannot take up while it runs.
fn report_reload(config: &Common, mut waiting: BTreeSet<String>) {
    waiting.retain(|name| !is_for_the_log(name));
    config.warn_of_unknown_options();
    match Vec::from_iter(waiting).join(", ") {
        none if none.is_empty() => tracing::info!("Read the config again"),
        names => tracing::warn!("Read the config again; these take a restart: {names}"),
    }
}

fn is_for_the_log(option: &str) -> bool {
    option.starts_with("log_")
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
