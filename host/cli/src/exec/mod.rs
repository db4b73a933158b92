//! `brine exec`, or just `brine TARGET FUNCTION`: Salt's `salt`.

mod batch;
mod meter;
mod results;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use brine_model::Call;
use brine_output::Outputter;
use brine_protocol::operator::{
    Presence, Preview, Progress, Publish, Refusal, RefusalKind, Report, Targeted,
};
use brine_value::{Value, map};
use clap::Parser;
use tokio::sync::mpsc;

pub use batch::Size;
pub use meter::Meter;
pub use results::{RULE, Results, Style};

use crate::client::{Client, refusal_kind};
use crate::daemon::stop_signal;
use crate::exit::{INCOMPLETE, INTERRUPTED, NO_MATCH};
use crate::invocation::Invocation;
use crate::options::{
    ArgumentOptions, ConfigOptions, ReturnOptions, TargetOptions, duration, listing,
};
use crate::terminal::{OutputOptions, Printer, complain, say};
use batch::Batches;

/// Run a function on minions
#[derive(Parser)]
#[command(after_help = "Example: brine -G os:Debian cmd.run 'uptime' --batch 10%")]
pub struct Arguments {
    /// Which minions
    target: Option<String>,
    /// module.function; several, with commas between, make a compound command
    function: Option<String>,
    /// Its arguments: values, and name=value
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// How long to wait for a minion that is not running the job [default: 5]
    #[arg(short, long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Hold the job this long for minions that are away [default: the timeout]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    ttl: Option<Duration>,
    /// Print the job's id, and do not wait
    #[arg(long = "async", conflicts_with = "batch")]
    detach: bool,
    /// Run on this many minions at a time: a number, or a percentage
    #[arg(short, long, alias = "batch-size", value_name = "SIZE")]
    batch: Option<Size>,
    /// Pause after each minion of a batch, before the next takes its place
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "0")]
    batch_wait: Duration,
    /// Start no more minions of a batch once one has failed
    #[arg(long)]
    failhard: bool,
    /// Run on this many of the connected targets, chosen at random
    #[arg(long, value_name = "N")]
    subset: Option<std::num::NonZeroUsize>,
    /// List the targets, and run nothing
    #[arg(long)]
    preview_target: bool,
    /// What separates the arguments of a compound command's functions
    #[arg(long, default_value = ",")]
    args_separator: String,
    #[command(flatten)]
    parsing: ArgumentOptions,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    kind: TargetOptions,
    #[command(flatten)]
    returners: ReturnOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    style: Style,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let arguments: Arguments = invocation.parse();
    let Some(target) = arguments
        .target
        .as_ref()
        .filter(|_| arguments.function.is_some() || arguments.preview_target)
    else {
        return Ok(invocation.ask_for_target::<Arguments>());
    };
    let calls = match arguments.calls() {
        Ok(calls) => calls,
        Err(error) => {
            complain(error);
            return Ok(INCOMPLETE.into());
        }
    };
    let config = arguments.config.master(invocation)?;
    let printer = arguments.output.printer_for(&config.common, arguments.function.as_deref())?;
    let job = Publish {
        target: arguments.kind.expression(target)?,
        calls,
        timeout: arguments.timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(config.timeout),
        ttl: arguments.ttl,
        follow: !arguments.detach,
        returners: arguments.returners.read()?,
    };
    let ended =
        crate::block_on(arguments.run(job, &config.operator_socket(), &printer, invocation));
    ended.or_else(|error| explain_no_match(error, &printer, arguments.batch.is_some()))
}

impl Arguments {
    async fn run(
        &self,
        mut job: Publish,
        socket: &Path,
        printer: &Printer,
        invocation: &Invocation,
    ) -> Result<ExitCode> {
        let mut targets = Vec::new();
        if self.preview_target || self.subset.is_some() || self.batch.is_some() {
            targets = preview(socket, &job).await?;
        }
        if let Some(count) = self.subset {
            fastrand::shuffle(&mut targets);
            targets.sort_by_key(|target| target.presence != Presence::Connected);
            let connected =
                targets.iter().filter(|target| target.presence == Presence::Connected).count();
            targets.truncate(count.get().min(connected.max(1)));
            job.target = listing(targets.iter().map(|target| target.minion.as_str()))?;
        }
        if self.preview_target {
            return show_targets(targets, printer);
        }
        if self.detach {
            return start(job, socket, printer).await;
        }

        let mut results = Results::new(printer, &self.style);
        let interrupt = stop_signal()?;
        let work = async {
            match self.batch {
                Some(size) => {
                    Batches { size, wait: self.batch_wait, failhard: self.failhard }
                        .run(job, targets, socket, &mut results)
                        .await
                }
                None => follow(job, socket, &mut results).await,
            }
        };
        let ended = tokio::select! {
            ended = work => Some(ended),
            () = interrupt => None,
        };
        match ended {
            Some(Ok(())) => results.finish(),
            Some(Err(error)) => results.abandon(invocation.runner()).and(Err(error)),
            None => results.abandon(invocation.runner()).map(|()| INTERRUPTED.into()),
        }
    }

    /// Salt splits a compound command's arguments at every separator, inside words too.
    fn calls(&self) -> Result<Vec<Call>> {
        let functions: Vec<_> = self.function.iter().flat_map(|names| names.split(',')).collect();
        let mut groups = vec![Vec::new()];
        for word in &self.arguments {
            let separates = functions.len() > 1 && !self.args_separator.is_empty();
            let pieces = if separates {
                word.split(&self.args_separator).collect()
            } else {
                vec![word.as_str()]
            };
            for (index, piece) in pieces.iter().enumerate() {
                groups.extend((index > 0).then(Vec::new));
                if let Some(group) =
                    groups.last_mut().filter(|_| !piece.is_empty() || pieces.len() == 1)
                {
                    group.push((*piece).to_owned());
                }
            }
        }
        if self.arguments.is_empty() {
            groups.resize(functions.len(), Vec::new());
        }
        ensure!(
            groups.len() == functions.len(),
            "A compound command of {} functions needs as many lists of arguments, with '{}' between; it has {}.",
            functions.len(),
            self.args_separator,
            groups.len()
        );
        Ok(functions
            .iter()
            .zip(groups)
            .map(|(function, words)| self.parsing.call(function, &words))
            .collect())
    }
}

/// Whom the job would be for; nobody is an error.
pub async fn preview(socket: &Path, job: &Publish) -> Result<Vec<Targeted>> {
    let targets =
        Client::connect(socket).await?.all(Preview { target: job.target.clone() }).await?;
    ensure!(!targets.is_empty(), Refusal::no_match());
    Ok(targets)
}

fn show_targets(targets: Vec<Targeted>, printer: &Printer) -> Result<ExitCode> {
    let mut ids = Vec::new();
    for Targeted { minion, presence } in targets {
        match presence {
            Presence::Excluded(why) => complain(format_args!("{minion} is left out: {why}")),
            _ => ids.push(Value::from(minion.as_str())),
        }
    }
    printer.print(&ids.into(), false).map(|()| ExitCode::SUCCESS)
}

/// Publishes the job, and names the targets of which it is known already that they will not get it.
async fn start(job: Publish, socket: &Path, printer: &Printer) -> Result<ExitCode> {
    let mut exit = ExitCode::SUCCESS;
    for step in Client::connect(socket).await?.all(job).await? {
        match step {
            Progress::Published { jid, .. } if printer.outputter == Outputter::Json => {
                printer.print(&map! { "jid" => jid.to_string() }.into(), false)?;
            }
            Progress::Published { jid, .. } => {
                say(format_args!("Executed command with job ID: {jid}"))
            }
            Progress::Report(Report { minion, outcome }) => {
                complain(format_args!("{minion}: {}: {}", outcome.state, outcome.value.unpack()?));
                exit = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit)
}

async fn follow(job: Publish, socket: &Path, results: &mut Results<'_>) -> Result<()> {
    let (sender, mut progress) = mpsc::channel(1);
    let show = async {
        while let Some(step) = results.next(&mut progress).await {
            results.record(step)?;
        }
        Ok(())
    };
    tokio::try_join!(publish(job, socket, sender), show).map(drop)
}

/// Publishes the job, and passes on what the master says of it.
async fn publish(job: Publish, socket: &Path, progress: mpsc::Sender<Progress>) -> Result<()> {
    let mut client = Client::connect(socket).await?;
    let mut steps = client.ask(job)?;
    while let Some(step) = steps.next().await? {
        progress.send(step).await.ok().context("nobody waits for the results")?;
    }
    Ok(())
}

/// Salt's words and status when a target selects nobody. Any other error stays one.
pub fn explain_no_match(
    error: anyhow::Error,
    printer: &Printer,
    in_batches: bool,
) -> Result<ExitCode> {
    let Some(kind @ (RefusalKind::NoMatch | RefusalKind::MalformedTarget)) = refusal_kind(&error)
    else {
        return Err(error);
    };
    printer.remark("No minions matched the target. No command was sent, no jid was assigned.");
    if in_batches {
        printer.remark("No minions matched the target.");
    }
    if printer.outputter == Outputter::Json {
        printer.print(&map! {}.into(), false)?;
    }
    match kind {
        RefusalKind::NoMatch => complain("ERROR: No return received"),
        _ => complain(format_args!("ERROR: {error}")),
    }
    Ok(NO_MATCH.into())
}
