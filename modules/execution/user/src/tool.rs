//! Command lines for `useradd`, `usermod` and `userdel`, in which a value stays a value.

use brine_sdk::process::Command;
use brine_sdk::{Result, ensure, log, set_retcode};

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

    /// A tool's failure is an error that quotes it.
    pub fn apply_to(self, user: &str) -> Result<()> {
        self.0.arg(checked_name(user)?).run()?.check().map(drop)
    }

    /// In Salt's form, a tool's failure fails the job with the result False. The cause is logged.
    pub fn run_on(self, user: &str) -> Result<bool> {
        let outcome = self.0.arg(checked_name(user)?).run()?.check();
        if let Err(error) = &outcome {
            log::error(error.to_string());
            set_retcode(1);
        }
        Ok(outcome.is_ok())
    }
}

pub fn checked_name(name: &str) -> Result<&str> {
    let is_name = !name.is_empty() && !name.starts_with('-') && !name.contains(',');
    ensure!(is_name && fits_a_field(name), "{name:?} cannot be a user's or a group's name");
    Ok(name)
}

pub fn checked_root(root: &str) -> Result<&str> {
    ensure!(root.starts_with('/'), "the root '{root}' is no absolute path");
    Ok(root)
}

pub fn fits_a_field(text: &str) -> bool {
    !text.contains(|c: char| c == ':' || c.is_control())
}
