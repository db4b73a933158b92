//! The command line, under salt-sproxy's names.

use std::path::PathBuf;
use std::time::Duration;

use brine_value::{Map, Value};
use clap::Parser;

use crate::exec::{Size, Style};
use crate::options::{ArgumentOptions, ConfigOptions, RootOptions, TargetOptions, duration};
use crate::terminal::OutputOptions;

/// Run a function on devices from this process, with no proxy minion and no running master
#[derive(Parser)]
#[command(after_help = "Example: brine sproxy -G role:leaf net.cli 'show version' -b 20")]
pub struct Arguments {
    /// Which devices
    pub target: Option<String>,
    /// module.function
    pub function: Option<String>,
    /// Its arguments: values, and name=value
    #[arg(allow_negative_numbers = true)]
    pub arguments: Vec<String>,
    /// How long each device may take, from its turn; 0 is no limit [default: 60]
    #[arg(short, long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Run on this many devices at a time: a number, or a percentage [default and most: 256]
    #[arg(short, long, alias = "batch-size", value_name = "SIZE")]
    pub batch: Option<Size>,
    /// Pause after each device, before the next takes its place
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "0")]
    pub batch_wait: Duration,
    /// Start no more devices once one has failed
    #[arg(long)]
    pub failhard: bool,
    /// List the targets, and run nothing
    #[arg(long)]
    pub preview_target: bool,
    /// Connect to each device whose grains or pillar decide, and match with what it says
    #[arg(long, conflicts_with = "no_connect")]
    pub invasive_targeting: bool,
    /// Dial nothing: for functions that need only pillar and the grains that are known
    #[arg(long)]
    pub no_connect: bool,
    /// Run the function only on devices that first answer test.ping
    #[arg(long)]
    pub test_ping: bool,
    /// Leave devices that are connected to the master to their proxy minions
    #[arg(long, aliases = ["use-existing-proxy", "use-existing-minion"])]
    pub use_proxy: bool,
    /// Put the job and its results on the master's event bus
    #[arg(long)]
    pub events: bool,
    /// Do not keep the grains that devices report
    #[arg(long)]
    pub dont_cache_grains: bool,
    /// Ignore the grains that earlier runs kept
    #[arg(long)]
    pub no_cached_grains: bool,
    /// file, pillar or ansible
    #[arg(short, long, value_name = "KIND")]
    pub roster: Option<String>,
    /// The roster or inventory [default: roster, in the configuration folder]
    #[arg(long, value_name = "FILE")]
    pub roster_file: Option<PathBuf>,
    /// Print the versions of Brine and of its drivers
    #[arg(short = 'V', long)]
    pub versions_report: bool,
    /// Scripts pass these along; each asks for what Brine does anyway.
    #[arg(long, hide = true, aliases = ["dont-cache-pillar", "no-cached-pillar", "preload-targeting"])]
    #[arg(aliases = ["sync-grains", "sync-modules", "sync-proxy", "sync-roster"])]
    sync_all: bool,
    #[command(flatten)]
    pub roots: RootOptions,
    #[command(flatten)]
    pub parsing: ArgumentOptions,
    #[command(flatten)]
    pub config: ConfigOptions,
    #[command(flatten)]
    pub kind: TargetOptions,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub style: Style,
}

impl Arguments {
    /// Some flags can also be set in the master's config.
    pub fn add_configured(&mut self, options: &Map) {
        let is = |option: &str, value| options.get(option).and_then(Value::as_bool) == Some(value);
        self.use_proxy |= is("use_existing_proxy", true);
        self.events |= is("events", true);
        self.no_connect |= is("no_connect", true) && !self.invasive_targeting;
        self.dont_cache_grains |= is("cache_grains", false);
        self.no_cached_grains |= is("use_cached_grains", false);
    }
}
