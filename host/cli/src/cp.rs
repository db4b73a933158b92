//! `brine cp`: Salt's `salt-cp`. Files travel in pieces, each a job, so any size fits.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use brine_model::{Argument, Call, JobId, MinionId};
use brine_output::Outputter;
use brine_protocol::operator::{Presence, Progress, Publish, Report};
use brine_protocol::{Outcome, State};
use brine_value::{Map, Value, map};
use clap::Parser;

use crate::client::Client;
use crate::exec::{Results, Style, explain_no_match, preview};
use crate::invocation::Invocation;
use crate::options::{ConfigOptions, TargetOptions, duration, listing};
use crate::terminal::{OutputOptions, Printer};

const PIECE_BYTES: u64 = 1 << 20;

/// Copy files and folders from here to minions
#[derive(Parser)]
#[command(after_help = "Example: brine cp 'web*' motd /etc/motd")]
#[command(mut_arg("compound", |compound| compound.short(None)))]
pub struct Arguments {
    /// Which minions
    target: String,
    /// What to copy, and last the absolute path to copy it to
    #[arg(num_args = 2.., required = true)]
    paths: Vec<PathBuf>,
    /// How long to wait for a minion that does not answer [default: 5]
    #[arg(short, long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Copies are always chunked; this is for scripts written for Salt.
    #[arg(short = 'C', long, hide = true)]
    chunked: bool,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    kind: TargetOptions,
    #[command(flatten)]
    output: OutputOptions,
}

struct Source {
    path: PathBuf,
    /// Its path below the destination, if that is a folder.
    name: String,
}

/// A copy to several minions. One that fails is sent nothing further.
struct Copy {
    client: Client,
    job: Publish,
    copied: BTreeMap<MinionId, Map>,
    failed: Vec<Report>,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let arguments: Arguments = invocation.parse();
    let config = arguments.config.master(invocation)?;
    let printer = arguments.output.printer(&config.common, Outputter::Nested)?;
    let target = arguments.kind.expression(&arguments.target)?;
    let job = Publish::new(target, Vec::new(), arguments.timeout.unwrap_or(config.timeout));
    let copied = crate::block_on(copy(&arguments.paths, job, &config.operator_socket(), &printer));
    copied.or_else(|error| explain_no_match(error, &printer, false))
}

async fn copy(
    paths: &[PathBuf],
    job: Publish,
    socket: &Path,
    printer: &Printer,
) -> Result<ExitCode> {
    let (destination, given) = paths.split_last().context("name a destination")?;
    let into_folder = given.len() > 1 || given.iter().any(|path| path.is_dir());
    let mut sources = Vec::new();
    for path in given {
        let whole =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let name = path.file_name().or(whole.file_name()).unwrap_or_default();
        gather(path, Path::new(name), &mut sources)?;
    }
    let mut copy = Copy {
        client: Client::connect(socket).await?,
        copied: BTreeMap::new(),
        failed: Vec::new(),
        job,
    };
    for target in preview(socket, &copy.job).await? {
        match target.presence {
            Presence::Excluded(why) => {
                copy.failed.push(Report {
                    minion: target.minion,
                    outcome: Outcome::because(State::NotDelivered, why),
                });
            }
            _ => drop(copy.copied.insert(target.minion, Map::new())),
        }
    }
    for source in &sources {
        let sent = copy.send(source, &destination.to_string_lossy(), into_folder).await;
        sent.with_context(|| format!("cannot copy {}", source.path.display()))?;
    }
    let style = Style::default();
    let mut results = Results::new(printer, &style);
    let done = copy
        .copied
        .into_iter()
        .map(|(minion, files)| Report { minion, outcome: Outcome::returned(&files.into(), 0) });
    done.chain(copy.failed).try_for_each(|report| results.record(Progress::Report(report)))?;
    results.finish()
}

/// A loop of links ends in the system's error, after some forty rounds.
fn gather(path: &Path, name: &Path, sources: &mut Vec<Source>) -> Result<()> {
    let kind = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    if kind.is_dir() {
        let mut entries =
            path.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
        entries.sort();
        return entries
            .iter()
            .try_for_each(|entry| gather(&path.join(entry), &name.join(entry), sources));
    }
    ensure!(kind.is_file(), "{} is no regular file", path.display());
    let name =
        name.to_str().with_context(|| format!("the name of {} is not UTF-8", path.display()))?;
    sources.push(Source { path: path.to_owned(), name: name.to_owned() });
    Ok(())
}

impl Copy {
    async fn send(&mut self, source: &Source, destination: &str, into_folder: bool) -> Result<()> {
        let file = File::open(&source.path)?;
        let mode = file.metadata()?.permissions().mode() & 0o777;
        let (transfer, mut offset) = (JobId::random().to_string(), 0);
        while !self.copied.is_empty() {
            let mut piece = Vec::new();
            let length = (&file).take(PIECE_BYTES).read_to_end(&mut piece)? as u64;
            let last = length < PIECE_BYTES;
            self.publish(map! {
                "dest" => destination,
                "name" => &source.name,
                "transfer" => &transfer,
                "offset" => offset,
                "data" => Value::Bytes(piece),
                "last" => last,
                "mode" => mode,
                "relative" => into_folder,
            })
            .await?;
            offset += length;
            if last {
                break;
            }
        }
        Ok(())
    }

    async fn publish(&mut self, arguments: Map) -> Result<()> {
        let arguments =
            arguments.into_iter().map(|(name, value)| Argument::Keyword(name.to_string(), value));
        let job = Publish {
            target: listing(self.copied.keys().map(MinionId::as_str))?,
            calls: vec![Call {
                function: "cp.recv_part".to_owned(),
                arguments: arguments.collect(),
            }],
            ..self.job.clone()
        };
        for step in self.client.all(job).await? {
            let Progress::Report(report) = step else {
                continue;
            };
            match (report.outcome.state, report.outcome.value.unpack()?) {
                (State::Done, Value::Map(files)) => {
                    self.copied.entry(report.minion).or_default().extend(files)
                }
                (State::Done, _) => {}
                _ => {
                    self.copied.remove(&report.minion);
                    self.failed.push(report);
                }
            }
        }
        Ok(())
    }
}
