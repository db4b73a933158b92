//! Findings, printed as they come, since the next check may wait for the network.

use std::fmt::Display;
use std::process::ExitCode;

use crate::terminal::say;

/// Of names in one finding.
const MAX_LISTED: usize = 10;

#[derive(Default)]
pub struct Report {
    failures: usize,
    warnings: usize,
}

impl Report {
    pub fn begin(&self, heading: impl Display) {
        say(format_args!("{heading}:"));
    }

    pub fn ok(&self, what: impl Display) {
        say(format_args!("  ok    {what}"));
    }

    /// It works, or would, but deserves a look.
    pub fn warn(&mut self, what: impl Display, remedy: impl Display) {
        self.warnings += 1;
        say(format_args!("  WARN  {what}\n        -> {remedy}"));
    }

    pub fn fail(&mut self, what: impl Display, remedy: impl Display) {
        self.failures += 1;
        say(format_args!("  FAIL  {what}\n        -> {remedy}"));
    }

    pub fn findings(&self) -> usize {
        self.failures + self.warnings
    }

    pub fn conclude(self) -> ExitCode {
        say(format_args!("\nFailures: {}. Warnings: {}.", self.failures, self.warnings));
        if self.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// The first few, and how many more there are.
pub fn some_of(names: &[impl Display]) -> String {
    let shown: Vec<_> = names.iter().take(MAX_LISTED).map(ToString::to_string).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
