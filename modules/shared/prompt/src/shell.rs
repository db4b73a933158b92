//! Logging in, running commands and entering configuration.

use std::time::Duration;

use brine_sdk::device::{self, Credential};
use brine_sdk::{Context, Result, bail, ensure};

use crate::terminal::{Expect, Stop, Terminal};
use crate::{Fault, Line, Statement, signs};

pub struct Shell {
    setup: &'static [&'static str],
    timeout: Duration,
    /// None after hanging up. The next command logs in again.
    terminal: Option<Terminal>,
}

impl Shell {
    /// Logs in to the driver's device. `setup` turns the pager off and the like; a device need not
    /// know these commands. `timeout` bounds each answer.
    pub fn open(setup: &'static [&'static str], timeout: Duration) -> Result<Self> {
        let mut shell = Self { setup, timeout, terminal: None };
        shell.terminal = Some(shell.log_in()?);
        Ok(shell)
    }

    /// The command's output, without echo and prompt.
    pub fn run(&mut self, command: &Line) -> Result<String, Fault> {
        self.reconnect()?;
        let (output, _) = self.exchange(command, |it| it.type_line(command, Expect::Output))?;
        match signs::refusal(&output) {
            Some(reason) => Err(rejected(command, reason)),
            None => Ok(output),
        }
    }

    /// Runs a command that must succeed without objection, and may change the device's name.
    pub fn change(&mut self, command: &Line) -> Result<(), Fault> {
        self.reconnect()?;
        let (output, _) = self.exchange(command, |it| it.type_line(command, Expect::Change))?;
        signs::objection(&output).map_or(Ok(()), |reason| Err(rejected(command, reason)))
    }

    /// Types the statements in the mode that `enter` starts, up to the first that does not take.
    pub fn configure(&mut self, enter: &Line, statements: &[Statement]) -> Result<(), Fault> {
        self.reconnect()?;
        self.enter(enter)?;
        let typed = statements.iter().try_for_each(|statement| {
            // An `exit` too many must not turn the rest into commands of another mode.
            if !self.is_configuring() {
                self.enter(enter)?;
            }
            self.type_statement(statement)
        });
        let left = self.leave_configuration();
        typed.and(left)
    }

    pub fn is_alive(&mut self) -> bool {
        Line::new("").is_ok_and(|nothing| self.change(&nothing).is_ok())
    }

    /// Returns to the top level, or hangs up.
    pub fn leave_configuration(&mut self) -> Result<(), Fault> {
        if self.is_configuring() {
            let end = Line::new("end").map_err(|error| Fault::Unsent(error.to_string()))?;
            self.exchange(&end, |terminal| terminal.type_line(&end, Expect::Change))?;
        }
        if self.is_configuring() {
            self.terminal = None;
        }
        Ok(())
    }

    fn is_configuring(&self) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.prompt.is_configuring)
    }

    fn enter(&mut self, enter: &Line) -> Result<(), Fault> {
        let (output, _) = self.exchange(enter, |it| it.type_line(enter, Expect::Change))?;
        if self.is_configuring() { Ok(()) } else { Err(rejected(enter, output.trim())) }
    }

    fn type_statement(&mut self, Statement { line, text, .. }: &Statement) -> Result<(), Fault> {
        let (opening, expect) = match text {
            Some(text) => (&text.opening, Expect::Invitation),
            None => (line, Expect::Change),
        };
        let (output, stop) = self.exchange(line, |it| it.type_line(opening, expect))?;
        match (text, stop) {
            (Some(text), Stop::Invitation) => {
                self.exchange(line, |it| it.type_text(&text.lines, &text.end)).map(drop)
            }
            // At a prompt, the text would run as commands.
            (Some(_), _) => Err(rejected(line, output.trim())),
            (None, _) => signs::objection(&output).map_or(Ok(()), |why| Err(rejected(line, why))),
        }
    }

    /// Hangs up unless the device is left waiting for a command, or for text.
    fn exchange(
        &mut self,
        command: &Line,
        talk: impl FnOnce(&mut Terminal) -> Result<(String, Stop)>,
    ) -> Result<(String, Stop), Fault> {
        let closed = || Fault::Lost("the connection is closed".to_owned());
        let mut terminal = self.terminal.take().ok_or_else(closed)?;
        match talk(&mut terminal) {
            Err(error) => Err(Fault::Lost(format!("at '{command}': {error}"))),
            Ok((_, Stop::Question(question))) => {
                Err(Fault::Asked { command: command.to_string(), question })
            }
            Ok(answer) => {
                self.terminal = Some(terminal);
                Ok(answer)
            }
        }
    }

    /// Devices drop idle sessions. Nothing has been typed yet, so nothing is repeated.
    fn reconnect(&mut self) -> Result<(), Fault> {
        if self.terminal.as_mut().is_some_and(Terminal::drain) {
            return Ok(());
        }
        // The next command was meant for that mode, which a new session is not in.
        if self.terminal.take().is_some_and(|terminal| terminal.prompt.is_configuring) {
            return Err(Fault::Unsent("the device closed the connection".to_owned()));
        }
        self.terminal = Some(self.log_in().map_err(|error| Fault::Unsent(error.to_string()))?);
        Ok(())
    }

    fn log_in(&self) -> Result<Terminal> {
        let mut terminal = Terminal::open(self.timeout)?;
        let mut greet = || {
            unquestioned(terminal.read(None, Expect::Change)?.1)?;
            // These also put right a first prompt that was only a line of the banner.
            for command in self.setup {
                unquestioned(terminal.type_line(&Line::new(command)?, Expect::Change)?.1)?;
            }
            enable(&mut terminal)
        };
        greet().context("cannot log in")?;
        Ok(terminal)
    }
}

fn enable(terminal: &mut Terminal) -> Result<()> {
    if terminal.prompt.is_privileged {
        return Ok(());
    }
    let (_, stop) = terminal.type_line(&Line::new("enable")?, Expect::Output)?;
    if matches!(&stop, Stop::Question(question) if signs::asks_for_password(question)) {
        let missing = "the device asks for an enable password: set `secret` in `optional_args`";
        ensure!(device::has(Credential::EnablePassword), "{missing}");
        terminal.type_enable_password()?;
        ensure!(terminal.prompt.is_privileged, "the device rejected the enable password");
        return Ok(());
    }
    // An account that may not enable can still show most things.
    unquestioned(stop)
}

fn unquestioned(stop: Stop) -> Result<()> {
    if let Stop::Question(question) = stop {
        bail!("the device asked '{question}', and Brine answers no question");
    }
    Ok(())
}

fn rejected(command: &Line, reason: &str) -> Fault {
    Fault::Rejected { command: command.to_string(), reason: reason.to_owned() }
}
