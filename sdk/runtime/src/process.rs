//! Running programs, under `run:` rules. No shell reads the arguments.

use std::borrow::Cow;
use std::time::Duration;

use crate::host::process;
use crate::{Error, ErrorKind, Result, bail, time};

pub use process::Output;

/// Runs a program to its end. That it fails is no error: see [`Output::check`].
pub fn run(program: &str, arguments: impl IntoIterator<Item: Into<String>>) -> Result<Output> {
    Command::new(program).args(arguments).run()
}

/// Where the program of this name is, if anywhere.
pub fn which(name: &str) -> Option<String> {
    process::which(name)
}

#[derive(Clone, Debug)]
#[must_use = "a command does nothing until it is run"]
pub struct Command(process::Command);

impl Command {
    /// `program` is an absolute path, or a name to find in the system's program folders.
    pub fn new(program: impl Into<String>) -> Self {
        Self(process::Command {
            program: program.into(),
            arguments: Vec::new(),
            environment: Vec::new(),
            inherit_environment: false,
            directory: None,
            user: None,
            group: None,
            umask: None,
            stdin: Vec::new(),
            merge_output: false,
            timeout_milliseconds: None,
        })
    }

    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, more: impl IntoIterator<Item: Into<String>>) -> Self {
        self.0.arguments.extend(more.into_iter().map(Into::into));
        self
    }

    /// Adds to a bare environment of `PATH`, `HOME`, `USER`, `LOGNAME` and `LC_ALL`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.environment.push((name.into(), value.into()));
        self
    }

    /// Starts from the minion's own environment instead. Only `run:*` permits this.
    pub fn inherit_env(mut self, inherit: bool) -> Self {
        self.0.inherit_environment = inherit;
        self
    }

    pub fn current_dir(mut self, directory: impl Into<String>) -> Self {
        self.0.directory = Some(directory.into());
        self
    }

    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.0.user = Some(user.into());
        self
    }

    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.0.group = Some(group.into());
        self
    }

    pub fn umask(mut self, umask: u32) -> Self {
        self.0.umask = Some(umask);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.0.stdin = input.into();
        self
    }

    /// Sends stderr to stdout, in the order written.
    pub fn merge_output(mut self, merge: bool) -> Self {
        self.0.merge_output = merge;
        self
    }

    /// When it passes, the whole process group is killed and [`Output::timed_out`] is set.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout_milliseconds = Some(time::milliseconds(timeout));
        self
    }

    pub fn run(&self) -> Result<Output> {
        Ok(process::run(&self.0)?)
    }

    /// Starts a program that outlives the job, discards its output, and returns its pid.
    pub fn spawn(&self) -> Result<u32> {
        Ok(process::spawn(&self.0)?)
    }
}

impl Output {
    pub fn success(&self) -> bool {
        self.status == 0 && !self.timed_out
    }

    /// Turns a failure of the program into an error, which quotes its stderr.
    pub fn check(self) -> Result<Self> {
        if self.timed_out {
            return Err(Error::new(ErrorKind::TimedOut, "the program timed out"));
        }
        match (self.status, self.stderr_text().trim()) {
            (0, _) => {}
            (status, "") => bail!("the program ended with status {status}"),
            (status, stderr) => bail!("the program ended with status {status}: {stderr}"),
        }
        Ok(self)
    }

    /// With U+FFFD for what is not UTF-8.
    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}
