//! The two ways to an EOS device, behind the same commands.

use brine_network::Settings;
use brine_prompt::{Fault, Line, Shell, Statement};
use brine_sdk::{Result, Value};

use crate::eapi::Eapi;

pub enum Transport {
    Eapi(Eapi),
    Ssh(Shell),
}

impl Transport {
    pub fn open(settings: &Settings) -> Result<Self> {
        if settings.text("transport") == Some("ssh") {
            let setup = &["terminal length 0", "terminal width 511"];
            return Shell::open(setup, settings.timeout).map(Self::Ssh);
        }
        let eapi = Eapi { timeout: settings.timeout };
        eapi.greet()?;
        Ok(Self::Eapi(eapi))
    }

    pub fn is_alive(&mut self) -> bool {
        match self {
            Self::Eapi(eapi) => eapi.greet().is_ok(),
            Self::Ssh(shell) => shell.is_alive(),
        }
    }

    pub fn settle(&mut self) -> Result<()> {
        match self {
            Self::Eapi(_) => Ok(()),
            Self::Ssh(shell) => Ok(shell.leave_configuration()?),
        }
    }

    pub fn text(&mut self, command: &str) -> Result<String, Fault> {
        match self {
            Self::Eapi(eapi) => eapi.text(&line(command)?),
            Self::Ssh(shell) => shell.run(&line(command)?),
        }
    }

    /// For a command that changes the configuration, and so perhaps the device's name.
    pub fn change(&mut self, command: &str) -> Result<(), Fault> {
        match self {
            Self::Eapi(eapi) => eapi.text(&line(command)?).map(drop),
            Self::Ssh(shell) => shell.change(&line(command)?),
        }
    }

    pub fn json(&mut self, command: &str) -> Result<Value, Fault> {
        let shell = match self {
            Self::Eapi(eapi) => return eapi.json(&line(command)?),
            Self::Ssh(shell) => shell,
        };
        serde_json::from_str(&shell.run(&line(&format!("{command} | json"))?)?).map_err(|_| {
            Fault::Rejected { command: command.into(), reason: "its output is not JSON".into() }
        })
    }

    /// Enters the statements in a configuration session, up to the first that is rejected.
    pub fn configure(&mut self, session: &str, statements: &[Statement]) -> Result<(), Fault> {
        let enter = line(&format!("configure session {session}"))?;
        match self {
            Self::Eapi(eapi) => eapi.configure(&enter, statements),
            Self::Ssh(shell) => shell.configure(&enter, statements),
        }
    }
}

fn line(command: &str) -> Result<Line, Fault> {
    Line::new(command).map_err(|error| Fault::Unsent(error.to_string()))
}
