//! The options that masters and minions share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use brine_roots::{ExtPillar, MergeStrategy, PillarSettings, PillarSource, Roots};
use brine_target::Nodegroups;
use brine_value::{Map, Value};
use indexmap::IndexMap;
use tracing::level_filters::LevelFilter;

use crate::settings::Settings;
use crate::{Error, Folders, unsupported};

/// The file server's options that shape state trees.
pub const TREE_OPTIONS: &[&str] = &[
    "default_top",
    "failhard",
    "nodegroups",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

#[derive(Clone)]
pub struct Common {
    pub folders: Folders,
    pub log_level: LogLevel,
    /// Set when the config names a log file; a daemon logs to the file either way.
    pub logs_to_file: bool,
    pub log_level_logfile: Option<LogLevel>,
    pub log_format: LogFormat,
    /// The default outputter of the command line.
    pub output: Option<String>,
    pub sources: Sources,
    /// Everything in the files, for `config.get` and templates.
    pub options: Map,
    pub(crate) unknown: Vec<Error>,
    unsupported: Option<Error>,
}

/// Where pillar and `salt://` files come from, on a master or with `call --local`.
#[derive(Clone)]
pub struct Sources {
    pub file_roots: IndexMap<String, Vec<PathBuf>>,
    pub pillar_roots: IndexMap<String, Vec<PathBuf>>,
    pub pillarenv: Option<String>,
    pub nodegroups: Nodegroups,
    ext_pillar: Vec<ExtPillar>,
    merge_strategy: MergeStrategy,
    merge_lists: bool,
    gpg_keydir: PathBuf,
}

/// One of Salt's level names.
#[derive(Clone, Copy, Debug)]
pub struct LogLevel(pub LevelFilter);

#[derive(Clone, Copy, Default)]
pub enum LogFormat {
    #[default]
    Text,
    /// An object on each line.
    Json,
}

impl Common {
    /// Comes after the role's own options, so that what is left over is unknown.
    pub(crate) fn read(mut settings: Settings, folders: Folders) -> Result<Self, Error> {
        let unsupported = unsupported::find(&mut settings);
        settings.allow(TREE_OPTIONS);
        Ok(Self {
            log_level: settings.parsed("log_level")?.unwrap_or(LogLevel(LevelFilter::WARN)),
            logs_to_file: settings.values().contains_key("log_file"),
            log_level_logfile: settings.parsed("log_level_logfile")?,
            log_format: settings.parsed("log_format")?.unwrap_or_default(),
            output: settings.get("output")?,
            sources: Sources::read(&mut settings, &folders.config, &folders.root)?,
            options: settings.values().clone(),
            unknown: settings.unknown(),
            unsupported,
            folders,
        })
    }

    /// Refuses an option that cannot safely be ignored. Programs that only talk to a running
    /// master need not ask.
    pub fn check_supported(&self) -> Result<(), Error> {
        self.unsupported.clone().map_or(Ok(()), Err)
    }

    pub fn warn_of_unknown_options(&self) {
        self.unknown.iter().for_each(|remark| tracing::warn!("{remark}"));
    }

    /// The options that were added, removed or given another value.
    pub fn changes_since(&self, before: &Self) -> BTreeSet<String> {
        let names = self.options.keys().chain(before.options.keys());
        let changed = names.filter(|name| self.options.get(*name) != before.options.get(*name));
        changed.map(Value::to_string).collect()
    }

    pub fn files(&self) -> Roots {
        Roots::new(self.sources.file_roots.clone())
    }

    /// What a minion is told of the file server.
    pub fn file_settings(&self) -> Value {
        let stated = |key: &&str| Some(((*key).into(), self.options.get(*key)?.clone()));
        let mut settings: Map = TREE_OPTIONS.iter().filter_map(stated).collect();
        settings.insert("environments".into(), self.sources.file_roots.keys().collect());
        settings.into()
    }

    pub fn pillar(&self) -> PillarSource {
        let sources = self.sources.clone();
        PillarSource::new(PillarSettings {
            roots: Roots::new(sources.pillar_roots),
            nodegroups: sources.nodegroups,
            ext_pillar: sources.ext_pillar,
            merge_strategy: sources.merge_strategy,
            merge_lists: sources.merge_lists,
            gpg_keydir: sources.gpg_keydir,
            opts: Value::Map(self.options.clone()),
        })
    }
}

impl Sources {
    fn read(settings: &mut Settings, config: &Path, root: &Path) -> Result<Self, Error> {
        let base = |folder| [("base".to_owned(), vec![root.join(folder)])].into();
        Ok(Self {
            file_roots: settings.or("file_roots", base("srv/salt"))?,
            pillar_roots: settings.or("pillar_roots", base("srv/pillar"))?,
            pillarenv: settings.parsed("pillarenv")?,
            nodegroups: settings.with("nodegroups", Nodegroups::from_value)?.unwrap_or_default(),
            ext_pillar: settings.with("ext_pillar", ExtPillar::parse_list)?.unwrap_or_default(),
            merge_strategy: settings.parsed("pillar_source_merging_strategy")?.unwrap_or_default(),
            merge_lists: settings.or("pillar_merge_lists", false)?,
            gpg_keydir: settings.or("gpg_keydir", config.join("gpgkeys"))?,
        })
    }
}

impl FromStr for LogLevel {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Ok(Self(match name.to_lowercase().as_str() {
            "quiet" => LevelFilter::OFF,
            "critical" | "error" => LevelFilter::ERROR,
            "warning" | "warn" => LevelFilter::WARN,
            "info" | "profile" => LevelFilter::INFO,
            "debug" => LevelFilter::DEBUG,
            "trace" | "garbage" | "all" => LevelFilter::TRACE,
            _ => {
                return Err(format!(
                    "{name:?} is none of quiet, error, warning, info, debug, trace"
                ));
            }
        }))
    }
}

impl FromStr for LogFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err(format!("{name:?} is neither text nor json")),
        }
    }
}
