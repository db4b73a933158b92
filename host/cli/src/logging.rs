//! Where `tracing` writes.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use brine_config::{Common, LogLevel};
use clap::Args;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::MakeWriterExt;

#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub struct LogOptions {
    /// quiet, error, warning, info, debug or trace
    #[arg(short, long, value_name = "LEVEL", global = true)]
    log_level: Option<LogLevel>,
    /// Also log to this file
    #[arg(long, value_name = "FILE", global = true)]
    log_file: Option<PathBuf>,
    /// The file's level, if it is not the same
    #[arg(long, value_name = "LEVEL", global = true)]
    log_file_level: Option<LogLevel>,
}

impl LogOptions {
    /// The config's settings are the daemon's, so a command goes by its options alone.
    pub fn start_for_command(&self) -> Result<()> {
        let level = self.log_level.map_or(LevelFilter::WARN, |level| level.0);
        let logger = tracing_subscriber::fmt().with_target(false);
        // A command may read both configs, and so come here twice.
        let Some(path) = &self.log_file else {
            let _ = logger.with_max_level(level).with_writer(std::io::stderr).try_init();
            return Ok(());
        };
        let open = || {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            File::options().create(true).append(true).mode(0o640).open(path)
        };
        let file =
            open().with_context(|| format!("cannot write the log file {}", path.display()))?;
        let file_level = self.log_file_level.map_or(level, |level| level.0);
        let to_stderr = std::io::stderr.with_filter(move |event| *event.level() <= level);
        let to_file = file.with_filter(move |event| *event.level() <= file_level);
        let _ = logger
            .with_max_level(level.max(file_level))
            .with_writer(to_stderr.and(to_file))
            .try_init();
        Ok(())
    }

    /// A daemon has a log file if it is detached, or if its config names one.
    pub fn start_for_daemon(&self, config: &Common, detached: bool) -> Result<()> {
        let configured_file =
            (detached || config.logs_to_file).then(|| config.folders.log_file.clone());
        let merged = Self {
            log_level: self.log_level.or(Some(config.log_level)),
            log_file: self.log_file.clone().or(configured_file),
            log_file_level: self.log_file_level.or(config.log_level_logfile),
        };
        merged.start_for_command()
    }
}
