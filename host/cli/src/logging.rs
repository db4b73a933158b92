//! Where `tracing` writes.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, Result};
use brine_config::{Common, LogLevel};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::MakeWriterExt;

pub fn to_terminal(level: Option<LogLevel>) {
    let level = level.map_or(LevelFilter::WARN, |level| level.0);
    let logger = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .without_time();
    let _ = logger.with_writer(std::io::stderr).try_init();
}

/// A daemon logs to stderr, and to its log file if it is detached or its config names one.
pub fn for_daemon(config: &Common, level: Option<LogLevel>, detached: bool) -> Result<()> {
    let level = level.unwrap_or(config.log_level).0;
    let logger = tracing_subscriber::fmt().with_target(false);
    if !(detached || config.logs_to_file) {
        logger
            .with_max_level(level)
            .with_writer(std::io::stderr)
            .init();
        return Ok(());
    }
    let path = &config.folders.log_file;
    let open = || {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        File::options()
            .create(true)
            .append(true)
            .mode(0o640)
            .open(path)
    };
    let file = open().with_context(|| format!("cannot write the log file {}", path.display()))?;
    let file_level = config.log_level_logfile.map_or(level, |level| level.0);
    let to_stderr = std::io::stderr.with_filter(move |event| *event.level() <= level);
    let to_file = file.with_filter(move |event| *event.level() <= file_level);
    logger
        .with_max_level(level.max(file_level))
        .with_writer(to_stderr.and(to_file))
        .init();
    Ok(())
}
