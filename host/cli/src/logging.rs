//! Where `tracing` writes.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use brine_config::{Common, LogFormat, LogLevel};
use clap::Args;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriterExt};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, Registry, fmt, reload};

type Output = Box<dyn Layer<Registry> + Send + Sync>;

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
    /// text, or json for an object on each line
    #[arg(long, value_name = "FORMAT", global = true)]
    log_format: Option<LogFormat>,
}

impl LogOptions {
    /// The config's settings are the daemon's, so a command goes by its options alone.
    pub fn start_for_command(&self) -> Result<()> {
        static CURRENT: OnceLock<reload::Handle<Option<Output>, Registry>> = OnceLock::new();
        let current = CURRENT.get_or_init(|| {
            let (layer, handle) = reload::Layer::new(None);
            Registry::default().with(layer).init();
            handle
        });
        Ok(current.reload(self.open()?)?)
    }

    /// A daemon has a log file if it is detached, or if its config names one. Starting again opens
    /// that anew; if that fails, the log goes on as it was.
    pub fn start_for_daemon(&self, config: &Common, detached: bool) -> Result<()> {
        let configured_file =
            (detached || config.logs_to_file).then(|| config.folders.log_file.clone());
        let merged = Self {
            log_level: self.log_level.or(Some(config.log_level)),
            log_file: self.log_file.clone().or(configured_file),
            log_file_level: self.log_file_level.or(config.log_level_logfile),
            log_format: self.log_format.or(Some(config.log_format)),
        };
        merged.start_for_command()
    }

    fn open(&self) -> Result<Output> {
        let level = self.log_level.map_or(LevelFilter::WARN, |level| level.0);
        let to_stderr = std::io::stderr.with_filter(move |event| *event.level() <= level);
        let (finest, writer) = match &self.log_file {
            None => (level, BoxMakeWriter::new(to_stderr)),
            Some(path) => {
                let own = self.log_file_level.map_or(level, |level| level.0);
                let to_file = append_to(path)?.with_filter(move |event| *event.level() <= own);
                (level.max(own), BoxMakeWriter::new(to_stderr.and(to_file)))
            }
        };
        // Its complaint about a closed stderr would go to stderr, and panic.
        let lines = fmt::layer().with_target(false).log_internal_errors(false).with_writer(writer);
        Ok(match self.log_format.unwrap_or_default() {
            LogFormat::Text => lines.and_then(finest).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).and_then(finest).boxed(),
        })
    }
}

fn append_to(path: &Path) -> Result<File> {
    let open = || {
        path.parent().map(brine_model::private::create_visible_dir).transpose()?;
        File::options().create(true).append(true).mode(0o640).open(path)
    };
    open().with_context(|| format!("cannot write the log file {}", path.display()))
}
