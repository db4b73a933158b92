//! Showing each device's end, and what they add up to, as salt-sproxy does.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use brine_model::MinionId;
use brine_output::Outputter;
use brine_protocol::operator::Refusal;
use brine_protocol::{Job, Outcome, State};
use brine_value::{Map, Value, map};

use super::visit::End;
use crate::exec::{Meter, RULE, Results, Style};
use crate::terminal::{Printer, complain};

/// The exit statuses when a function gave an error in place of a result, and when nothing came.
const RAISED: u8 = 11;
const NO_RESPONSE: u8 = 69;

pub struct Tally<'a> {
    printer: &'a Printer,
    style: &'a Style,
    has_job: bool,
    candidates: usize,
    meter: Meter,
    ended: Vec<(MinionId, Class)>,
    status: u8,
    held: Map,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Done,
    Failed,
    Silent,
    Unreachable,
}

impl End {
    pub fn status(&self) -> u8 {
        match self {
            Self::Matched | Self::Unmatched => 0,
            Self::Unreachable(_) | Self::Skipped => 1,
            Self::TimedOut => NO_RESPONSE,
            Self::Reported(outcome) if !outcome.state.is_answer() => NO_RESPONSE,
            Self::Reported(outcome) if !outcome.returned => RAISED,
            Self::Reported(outcome) => outcome.retcode.try_into().unwrap_or(1),
        }
    }

    /// What stands for the device among the results.
    pub fn shown(&self) -> Value {
        match self {
            Self::Matched | Self::Unmatched => Value::Null,
            Self::Reported(outcome) => Results::shown(outcome),
            Self::Unreachable(reason) => format!("Device unreachable: {reason}").into(),
            Self::TimedOut => "Minion did not return. [No response]".into(),
            Self::Skipped => Results::shown(&Outcome::because(
                State::NotDelivered,
                "--failhard stopped the run before its turn",
            )),
        }
    }

    fn class(&self) -> Option<Class> {
        Some(match self {
            Self::Unmatched => return None,
            Self::Unreachable(_) => Class::Unreachable,
            Self::TimedOut | Self::Skipped => Class::Silent,
            Self::Reported(outcome) if !outcome.state.is_answer() => Class::Silent,
            Self::Reported(outcome) if outcome.state != State::Done => Class::Failed,
            Self::Reported(_) | Self::Matched => Class::Done,
        })
    }
}

impl<'a> Tally<'a> {
    pub fn new(
        printer: &'a Printer,
        style: &'a Style,
        candidates: usize,
        job: Option<&Job>,
    ) -> Self {
        if let Some(job) = job.filter(|_| style.verbose || style.show_jid) {
            printer.remark(format_args!("Executing job with jid {}\n{RULE}\n", job.record.jid));
        }
        Self {
            meter: Meter::new("devices", style.progress),
            has_job: job.is_some(),
            ended: Vec::new(),
            status: 0,
            held: Map::new(),
            printer,
            style,
            candidates,
        }
    }

    pub async fn during<T>(&mut self, step: impl Future<Output = T>) -> T {
        self.meter.during(Some(self.candidates), step).await
    }

    pub fn record(&mut self, id: &MinionId, end: &End) -> Result<()> {
        self.meter.count();
        let Some(class) = end.class() else {
            return Ok(());
        };
        self.ended.push((id.clone(), class));
        self.status = self.status.max(end.status());
        let style = self.style;
        let is_in_summary =
            style.summary && style.verbose && self.printer.outputter != Outputter::Json;
        match class {
            Class::Silent if style.hide_timeout => {}
            Class::Done if !self.has_job => {}
            _ if !self.has_job || (class == Class::Unreachable && is_in_summary) => {
                self.meter.above(|| complain(format_args!("{id}: {}", end.shown())));
            }
            _ if style.together => self.held.extend(map! { id.as_str() => end.shown() }),
            _ => {
                let result = map! { id.as_str() => end.shown() }.into();
                self.meter.above(|| self.printer.print(&result, class != Class::Done))?;
            }
        }
        Ok(())
    }

    /// The highest of all devices.
    pub fn status(&self) -> u8 {
        self.status
    }

    /// Sorted.
    pub fn those(&self, wanted: &[Class]) -> Vec<&str> {
        let found = self.ended.iter().filter(|(_, class)| wanted.contains(class));
        let mut ids: Vec<_> = found.map(|(id, _)| id.as_str()).collect();
        ids.sort_unstable();
        ids
    }

    /// The end of a preview that had to ask the devices.
    pub fn preview(mut self) -> Result<ExitCode> {
        self.meter.clear();
        ensure!(!self.ended.is_empty(), Refusal::no_match());
        self.printer.print(&self.those(&[Class::Done]).into(), false)?;
        Ok(self.status.into())
    }

    pub fn finish(mut self) -> Result<ExitCode> {
        self.meter.clear();
        ensure!(!self.ended.is_empty(), Refusal::no_match());
        if self.style.summary {
            self.printer.remark(self.summary());
        }
        if self.status != 0 {
            self.printer.remark("ERROR: Minions returned with non-zero exit code");
        }
        self.flush().map(|()| self.status.into())
    }

    pub fn abandon(mut self) -> Result<()> {
        self.meter.clear();
        complain(format_args!(
            "\nInterrupted after {} of {} devices. What was under way on others may be half done.",
            self.ended.len(),
            self.candidates
        ));
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        if !self.style.together || !self.has_job {
            return Ok(());
        }
        self.held.sort_by_cached_key(|id, _| id.to_string());
        self.printer.print(&std::mem::take(&mut self.held).into(), false)
    }

    fn summary(&self) -> String {
        let [silent, failed, unreachable] =
            [Class::Silent, Class::Failed, Class::Unreachable].map(|class| self.those(&[class]));
        let mut lines = vec![
            format!("\n\n{RULE}\nSummary\n{RULE}"),
            format!("# of devices targeted: {}", self.ended.len()),
            format!(
                "# of devices returned: {}",
                self.ended.len() - silent.len() - unreachable.len()
            ),
            format!("# of devices that did not return: {}", silent.len()),
            format!("# of devices with errors: {}", failed.len()),
            format!("# of devices unreachable: {}", unreachable.len()),
        ];
        for (what, ids) in [
            ("didn't return (timeout)", silent),
            ("returned \"bad\" output", failed),
            ("are unreachable", unreachable),
        ] {
            if self.style.verbose && !ids.is_empty() {
                lines.push(format!("\nThe following devices {what}:\n - {}", ids.join("\n - ")));
            }
        }
        lines.push(RULE.to_owned());
        lines.join("\n")
    }
}
