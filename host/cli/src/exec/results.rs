//! Showing results as they arrive, and what they add up to.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::Result;
use brine_model::Jid;
use brine_protocol::operator::{Progress, Report};
use brine_protocol::{Outcome, State};
use brine_value::{Map, Value, map};
use clap::Args;
use tokio::sync::mpsc;

use super::Meter;
use crate::terminal::{Printer, complain};

pub const RULE: &str = "-------------------------------------------";

#[derive(Args, Default)]
#[command(next_help_heading = "Progress and summary", about = None, long_about = None)]
pub struct Style {
    /// Print all results together, at the end
    #[arg(short = 's', long = "static")]
    pub together: bool,
    /// Print the job's id first, with a heading
    #[arg(short, long)]
    pub verbose: bool,
    /// Print the job's id first
    #[arg(long)]
    pub show_jid: bool,
    /// End with counts of the outcomes
    #[arg(long)]
    pub summary: bool,
    /// Leave out minions that did not answer; they still count in the exit status
    #[arg(long)]
    pub hide_timeout: bool,
    /// Show the progress bar from the start
    #[arg(short, long)]
    pub progress: bool,
}

pub struct Results<'a> {
    printer: &'a Printer,
    style: &'a Style,
    meter: Meter,
    jids: Vec<Jid>,
    targets: Option<usize>,
    ended: Vec<(String, State)>,
    held: Map,
}

impl<'a> Results<'a> {
    pub fn new(printer: &'a Printer, style: &'a Style) -> Self {
        Self {
            printer,
            style,
            meter: Meter::new("minions", style.progress),
            jids: Vec::new(),
            targets: None,
            ended: Vec::new(),
            held: Map::new(),
        }
    }

    /// For several jobs that count as one.
    pub fn expect(&mut self, targets: usize) {
        self.targets = Some(targets);
    }

    pub async fn next(&mut self, progress: &mut mpsc::Receiver<Progress>) -> Option<Progress> {
        self.meter.during(self.targets, progress.recv()).await
    }

    pub fn record(&mut self, step: Progress) -> Result<()> {
        match step {
            Progress::Published { jid, targets } => {
                self.jids.push(jid);
                self.targets.get_or_insert(targets);
                if self.style.verbose {
                    self.remark(format_args!("Executing job with jid {jid}\n{RULE}\n"));
                } else if self.style.show_jid {
                    self.remark(format_args!("jid: {jid}"));
                }
            }
            Progress::Report(Report { minion, outcome }) => {
                self.ended.push((minion.to_string(), outcome.state));
                self.meter.count();
                if self.style.hide_timeout && !outcome.state.is_answer() {
                    return Ok(());
                }
                let result = map! { minion.as_str() => Self::shown(&outcome) };
                match self.style.together {
                    true => self.held.extend(result),
                    false => self.meter.above(|| {
                        self.printer.print(&result.into(), outcome.state != State::Done)
                    })?,
                }
            }
        }
        Ok(())
    }

    /// The result, or the target's named state and the reason for it.
    pub fn shown(outcome: &Outcome) -> Value {
        let value =
            outcome.value.unpack().unwrap_or_else(|_| "ERROR: the result cannot be read".into());
        match outcome.state {
            State::Done | State::Failed => value,
            state if state.is_answer() => format!("{state}: {value}").into(),
            state => format!("Minion did not return. [No response]\n{state}: {value}").into(),
        }
    }

    pub fn remark(&self, line: impl Display) {
        self.meter.above(|| self.printer.remark(line));
    }

    /// The exit status is 0 only if every target is done.
    pub fn finish(mut self) -> Result<ExitCode> {
        self.flush()?;
        if self.style.summary {
            self.remark(self.summary());
        }
        if self.ended.iter().all(|(_, state)| *state == State::Done) {
            return Ok(ExitCode::SUCCESS);
        }
        complain("ERROR: Minions returned with non-zero exit code");
        Ok(ExitCode::FAILURE)
    }

    /// Stops waiting for a job that goes on.
    pub fn abandon(mut self, runner: &str) -> Result<()> {
        self.flush()?;
        if let (Some(targets), Some(jid)) = (self.targets, self.jids.last()) {
            let left = targets.saturating_sub(self.ended.len());
            complain(format_args!(
                "\n{left} of {targets} minions have not answered. Those that have the job go on with it; to look it up:"
            ));
            complain(format_args!("    {runner} jobs.lookup_jid {jid}"));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.meter.clear();
        if !self.style.together || self.ended.is_empty() {
            return Ok(());
        }
        self.held.sort_by_cached_key(|minion, _| minion.to_string());
        self.printer.print(&std::mem::take(&mut self.held).into(), false)
    }

    fn summary(&self) -> String {
        let those = |wanted: fn(State) -> bool| -> Vec<_> {
            self.ended
                .iter()
                .filter(|(_, state)| wanted(*state))
                .map(|(minion, _)| minion.as_str())
                .collect()
        };
        let (silent, failed) = (
            those(|state| !state.is_answer()),
            those(|state| state.is_answer() && state != State::Done),
        );
        let mut lines = vec![
            format!("\n\n{RULE}\nSummary\n{RULE}"),
            format!("# of minions targeted: {}", self.ended.len()),
            format!("# of minions returned: {}", self.ended.len() - silent.len()),
            format!("# of minions that did not return: {}", silent.len()),
            format!("# of minions with errors: {}", failed.len()),
        ];
        for (heading, minions) in
            [("Minions which did not return", silent), ("Minions with failures", failed)]
        {
            lines.extend(
                (self.style.verbose && !minions.is_empty())
                    .then(|| format!("{heading}: {}", minions.join(" "))),
            );
        }
        lines.push(RULE.to_owned());
        lines.join("\n")
    }
}
