//! Running a command line.

use brine_common::command_line::split;
use brine_sdk::{Map, Result, function, map};

use crate::options::{Launch, Options};
use crate::outcome::Outcome;

with_options! {
    /// Run a command line in a shell, and return its output with stderr mixed in.
    /// With python_shell=False the line is split into words, and no shell reads it.
    ///
    ///     brine '*' cmd.run 'ls -l | wc -l' cwd=/srv runas=www-data timeout=10
    #[function(alias = "shell")]
    pub fn run(cmd: &str, cwd: Option<&str>, #[sensitive] stdin: Option<String>)
    -> Result<String>, |options| {
        options.redirect_stderr.get_or_insert(true);
        Ok(run_line(cmd, cwd, stdin, &options)?.stdout)
    }
}

with_options! {
    /// Run a command line, and return its stdout only.
    #[function]
    pub fn run_stdout(cmd: &str, cwd: Option<&str>, #[sensitive] stdin: Option<String>)
    -> Result<String>, |options| {
        Ok(run_line(cmd, cwd, stdin, &options)?.stdout)
    }
}

with_options! {
    /// Run a command line, and return its stderr only.
    #[function]
    pub fn run_stderr(cmd: &str, cwd: Option<&str>, #[sensitive] stdin: Option<String>)
    -> Result<String>, |options| {
        Ok(run_line(cmd, cwd, stdin, &options)?.stderr)
    }
}

with_options! {
    /// Run a command line, and return its pid, retcode, stdout and stderr.
    ///
    ///     brine '*' cmd.run_all 'grep -c error /var/log/syslog' success_retcodes='[1]'
    #[function]
    pub fn run_all(cmd: &str, cwd: Option<&str>, #[sensitive] stdin: Option<String>)
    -> Result<Map>, |options| {
        Ok(run_line(cmd, cwd, stdin, &options)?.into_map())
    }
}

with_options! {
    /// Run a command line, and return its exit status.
    #[function]
    pub fn retcode(cmd: &str, cwd: Option<&str>, #[sensitive] stdin: Option<String>)
    -> Result<Option<i32>>, |options| {
        options.redirect_stderr.get_or_insert(true);
        Ok(run_line(cmd, cwd, stdin, &options)?.retcode)
    }
}

with_options! {
    /// Start a command line that outlives the job, and return its pid. Its output is discarded.
    #[function]
    pub fn run_bg(cmd: &str, cwd: Option<&str>) -> Result<Map>, |options| {
        options.bg = true;
        Ok(map! { "pid" => run_line(cmd, cwd, None, &options)?.pid })
    }
}

fn run_line(
    label: &str,
    cwd: Option<&str>,
    stdin: Option<String>,
    options: &Options,
) -> Result<Outcome> {
    let line = options.render(label)?;
    let cwd = cwd.map(|folder| options.render(folder)).transpose()?;
    let words = match options.python_shell.unwrap_or(true) {
        true => vec![options.shell(), "-c".to_owned(), line],
        false => split(&line)?,
    };
    options.run(Launch { label, words, cwd, stdin })
}
