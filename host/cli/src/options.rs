//! The options that several programs share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brine_config::{MasterConfig, MinionConfig, Sources};
use brine_model::{Argument, Call};
use brine_protocol::Returners;
use brine_target::{Expression, Kind};
use brine_value::{Map, Value};
use brine_yaml::word;
use clap::Args;

use crate::invocation::Invocation;
use crate::logging::LogOptions;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ConfigOptions {
    /// The folder of the configuration files
    #[arg(short, long, value_name = "DIR", env = "SALT_CONFIG_DIR", global = true)]
    config_dir: Option<PathBuf>,
    #[command(flatten)]
    pub log: LogOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Kinds of target (the default is a glob over ids)", about = None, long_about = None)]
pub struct TargetOptions {
    /// A regular expression over ids
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// Ids, separated by commas
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// A grain and a glob: os:Deb*
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// A grain and a regular expression
    #[arg(short = 'P', long, group = "kind")]
    grain_pcre: bool,
    /// A pillar key and a glob
    #[arg(short = 'I', long, group = "kind")]
    pillar: bool,
    /// A pillar key and a regular expression
    #[arg(short = 'J', long, group = "kind")]
    pillar_pcre: bool,
    /// A pillar key and its exact value
    #[arg(long, group = "kind")]
    pillar_exact: bool,
    /// An address or a subnet
    #[arg(short = 'S', long, group = "kind")]
    ipcidr: bool,
    /// A nodegroup of the master's config
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// Several kinds with and, or, not: 'G@os:Debian and not db*'
    #[arg(short = 'C', long, group = "kind")]
    compound: bool,
    /// What separates the steps of a grain's or pillar's key
    #[arg(long, default_value = ":")]
    delimiter: String,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ArgumentOptions {
    /// Keyword arguments to pass as text, whatever they look like
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    no_parse: Vec<String>,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct RootOptions {
    /// Serve salt:// from here, and not from a master
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// Read pillar from here, and not from a master
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Returners", about = None, long_about = None)]
pub struct ReturnOptions {
    /// Also send each result to these returners
    #[arg(long = "return", value_name = "NAMES", value_delimiter = ',')]
    returners: Vec<String>,
    /// Use the returners' options that have this prefix
    #[arg(long = "return_config", alias = "return-config", value_name = "PREFIX")]
    return_config: Option<String>,
    /// Options for the returners, as a YAML mapping
    #[arg(long = "return_kwargs", alias = "return-kwargs", value_name = "YAML")]
    return_kwargs: Option<String>,
}

impl RootOptions {
    pub fn are_given(&self) -> bool {
        !(self.file_root.is_empty() && self.pillar_root.is_empty())
    }

    pub fn apply_to(&self, sources: &mut Sources) -> Result<()> {
        for (given, roots) in [
            (&self.file_root, &mut sources.file_roots),
            (&self.pillar_root, &mut sources.pillar_roots),
        ] {
            for folder in given {
                ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
            }
            if !given.is_empty() {
                *roots = [("base".to_owned(), given.clone())].into();
            }
        }
        Ok(())
    }
}

impl ReturnOptions {
    pub fn read(&self) -> Result<Returners> {
        let kwargs = match self.return_kwargs.as_deref().map(brine_yaml::load) {
            None => Map::new(),
            Some(Ok(Value::Map(kwargs))) => kwargs,
            Some(_) => bail!("--return_kwargs takes a mapping, such as '{{\"db\": 1}}'"),
        };
        Ok(Returners { names: self.returners.clone(), config: self.return_config.clone(), kwargs })
    }
}

impl ConfigOptions {
    pub fn folder(&self, invocation: &Invocation) -> Result<PathBuf> {
        let Some(named) = &self.config_dir else {
            let salts = Some(PathBuf::from("/etc/salt")).filter(|_| invocation.has_salts_name());
            return Ok(salts
                .filter(|folder| folder.is_dir())
                .unwrap_or_else(brine_config::default_folder));
        };
        ensure!(named.is_dir(), "the configuration folder {} does not exist", named.display());
        Ok(std::path::absolute(named)?)
    }

    /// For a command, as opposed to a daemon: also starts logging to the terminal.
    pub fn master(&self, invocation: &Invocation) -> Result<MasterConfig> {
        self.log.start_for_command()?;
        Ok(MasterConfig::load(&self.folder(invocation)?)?)
    }

    pub fn minion(&self, invocation: &Invocation) -> Result<MinionConfig> {
        self.log.start_for_command()?;
        Ok(MinionConfig::load(&self.folder(invocation)?)?)
    }
}

impl TargetOptions {
    pub fn expression(&self, text: &str) -> Result<Expression> {
        let flags = [
            (self.pcre, Kind::Pcre),
            (self.list, Kind::List),
            (self.grain, Kind::Grain),
            (self.grain_pcre, Kind::GrainPcre),
            (self.pillar, Kind::Pillar),
            (self.pillar_pcre, Kind::PillarPcre),
            (self.pillar_exact, Kind::PillarExact),
            (self.ipcidr, Kind::Ipcidr),
            (self.nodegroup, Kind::Nodegroup),
            (self.compound, Kind::Compound),
        ];
        let expression =
            match flags.into_iter().find(|(set, _)| *set).map_or(Kind::Glob, |(_, kind)| kind) {
                Kind::List => listing(text.split(|c: char| c == ',' || c.is_whitespace()))?,
                kind => Expression::new(kind, text),
            };
        Ok(Expression { delimiter: self.delimiter.clone(), ..expression })
    }
}

/// The target that is exactly these minions.
pub fn listing<'a>(ids: impl IntoIterator<Item = &'a str>) -> Result<Expression> {
    let ids: Value = ids.into_iter().filter(|id| !id.is_empty()).collect();
    Ok(Expression::from_value(Kind::List, &ids)?)
}

pub fn everyone() -> Expression {
    Expression::new(Kind::Glob, "*")
}

impl ArgumentOptions {
    pub fn call(&self, function: &str, words: &[String]) -> Call {
        let arguments = words.iter().flat_map(|typed| match word::keyword(typed) {
            Some((name, text)) if self.no_parse.iter().any(|listed| listed == name) => {
                vec![Argument::Keyword(name.to_owned(), text.into())]
            }
            _ => marked_keywords(typed).unwrap_or_else(|| vec![Argument::Word(typed.clone())]),
        });
        Call { function: function.to_owned(), arguments: arguments.collect() }
    }
}

/// Salt reads a map with `__kwarg__: true` as keyword arguments.
fn marked_keywords(typed: &str) -> Option<Vec<Argument>> {
    let Value::Map(mut keywords) = typed.contains("__kwarg__").then(|| word::read(typed))? else {
        return None;
    };
    keywords.shift_remove("__kwarg__").filter(Value::is_truthy)?;
    Some(
        keywords
            .into_iter()
            .map(|(name, value)| Argument::Keyword(name.to_string(), value))
            .collect(),
    )
}

/// Seconds, or a number with one of s, m, h and d.
pub fn duration(text: &str) -> Result<Duration> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("", 1.0)];
    let seconds = units
        .iter()
        .find_map(|(unit, scale)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale));
    let span = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.filter(|span| *span <= Duration::from_hours(366 * 24))
        .context("expected a time of up to a year, such as 30, 5m or 1h")
}
