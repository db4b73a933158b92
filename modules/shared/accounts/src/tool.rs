//! Command lines for `useradd`, `groupmod` and their kin, in which a value stays a value.

use brine_common::programs::false_on_failure;
use brine_sdk::process::{Command, Output};
use brine_sdk::{Result, ensure};

use crate::{checked_name, checked_root, fits_a_field};

/// A command line that lacks only the account's name.
pub struct Tool(Command);

impl Tool {
    pub fn new(program: &str, root: Option<&str>) -> Result<Self> {
        let root = root.map(checked_root).transpose()?;
        let options = root.into_iter().flat_map(|root| ["--root", root]);
        Ok(Self(Command::new(program).args(options)))
    }

    pub fn flag(self, name: &str, condition: bool) -> Self {
        Self(self.0.args(condition.then(|| format!("--{name}"))))
    }

    /// In one word, since the tools look for `-R` even where another option's value should be.
    pub fn option(self, name: &str, value: Option<impl ToString>) -> Result<Self> {
        let Some(value) = value.map(|value| value.to_string()) else {
            return Ok(self);
        };
        ensure!(fits_a_field(&value), "{value:?} has a colon or a control character");
        Ok(Self(self.0.arg(format!("--{name}={value}"))))
    }

    /// For a state: the tool's failure is an error that quotes it.
    pub fn apply_to(self, account: &str) -> Result<()> {
        self.run(account)?.check().map(drop)
    }

    /// For a function: the tool's failure fails the job, with the result False.
    pub fn attempt_on(self, account: &str) -> Result<bool> {
        false_on_failure(self.run(account)?.check())
    }

    fn run(self, account: &str) -> Result<Output> {
        self.0.arg(checked_name(account)?).run()
    }
}
