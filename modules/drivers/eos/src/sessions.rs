//! A candidate is a configuration session, which the device checks, compares and commits whole.

use brine_network::{Configuration, Source, outcome_unknown, unsaved};
use brine_prompt::{Fault, statements};
use brine_sdk::{Context, Result, random};

use crate::Eos;

/// On the device, so that a rollback outlasts this driver. NAPALM uses the same file.
const CHECKPOINT: &str = "flash:rollback-0";

impl Eos {
    fn session(&self) -> Result<&str> {
        self.session.as_deref().context("no configuration is loaded")
    }

    /// Sends the command once, and then saves.
    fn apply(&mut self, command: &str) -> Result<()> {
        match self.transport.change(command) {
            Err(Fault::Lost(cause)) => return Err(outcome_unknown(cause)),
            outcome => outcome?,
        }
        self.session = None;
        if self.saves {
            self.transport.change("write memory").map_err(unsaved)?;
        }
        Ok(())
    }
}

impl Configuration for Eos {
    fn text(&mut self, source: Source) -> Result<String> {
        let command = match source {
            Source::Running => "show running-config".to_owned(),
            Source::Startup => "show startup-config".to_owned(),
            Source::Candidate => format!("show session-config named {}", self.session()?),
        };
        Ok(self.transport.text(&command)?)
    }

    fn load(&mut self, text: &str, replace: bool) -> Result<()> {
        let mut lines = statements(text)?;
        if replace {
            lines.splice(..0, statements("rollback clean-config")?);
        }
        let fresh = || format!("brine-{:08x}", random::up_to(u32::MAX.into()));
        Ok(self.transport.configure(self.session.get_or_insert_with(fresh), &lines)?)
    }

    fn compare(&mut self) -> Result<String> {
        let command = format!("show session-config named {} diffs", self.session()?);
        let diff = self.transport.text(&command)?;
        let is_heading =
            |line: &&str| line.is_empty() || line.starts_with("--- ") || line.starts_with("+++ ");
        Ok(diff.trim_end().lines().skip_while(is_heading).collect::<Vec<_>>().join("\n"))
    }

    fn commit(&mut self) -> Result<Option<String>> {
        let commit = format!("configure session {} commit", self.session()?);
        let checkpoint = self.transport.change(&format!("copy running-config {CHECKPOINT}"));
        checkpoint.context("nothing was committed, for want of a checkpoint")?;
        self.apply(&commit).map(|()| None)
    }

    fn discard(&mut self) -> Result<()> {
        let Some(session) = self.session.take() else { return Ok(()) };
        Ok(self.transport.change(&format!("configure session {session} abort"))?)
    }

    fn rollback(&mut self) -> Result<()> {
        self.apply(&format!("configure replace {CHECKPOINT}"))
    }
}
