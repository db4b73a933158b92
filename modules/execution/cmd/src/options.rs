//! The options that every way of running a program shares.

use brine_common::arguments::seconds;
use brine_common::command_line;
use brine_sdk::calls::Call;
use brine_sdk::process::Command;
use brine_sdk::{Context, Map, Result, Value, bail, ensure, grains};

use crate::outcome::{Judge, Outcome};

/// Declares a function that takes its own parameters and then the shared ones, in Salt's order.
macro_rules! with_options {
    (
        $(#[$($attribute:tt)*])*
        pub fn $name:ident($($own:tt)*) -> $result:ty, |$options:ident| $body:block
    ) => {
        $(#[$($attribute)*])*
        pub fn $name(
            $($own)*,
            runas: Option<String>,
            group: Option<String>,
            shell: Option<String>,
            python_shell: Option<bool>,
            #[default(None)] env: brine_sdk::Value,
            #[default(false)] clean_env: bool,
            template: Option<String>,
            #[default(true)] rstrip: bool,
            umask: Option<String>,
            _output_loglevel: Option<String>,
            #[default(false)] hide_output: bool,
            timeout: Option<f64>,
            #[default(true)] reset_system_locale: bool,
            #[default(false)] ignore_retcode: bool,
            saltenv: Option<String>,
            redirect_stderr: Option<bool>,
            #[default(false)] bg: bool,
            #[default(false)] raise_err: bool,
            prepend_path: Option<String>,
            #[default(None)] success_retcodes: brine_sdk::Value,
            #[default(None)] success_stdout: brine_sdk::Value,
            #[default(None)] success_stderr: brine_sdk::Value,
            #[default(false)] stdin_raw_newlines: bool,
            #[sensitive] context: Option<brine_sdk::Map>,
        ) -> $result {
            let judge = $crate::outcome::Judge {
                success_retcodes: $crate::outcome::codes(&success_retcodes)?,
                success_stdout: brine_common::arguments::words(&success_stdout),
                success_stderr: brine_common::arguments::words(&success_stderr),
                rstrip, hide_output, ignore_retcode, raise_err,
            };
            #[allow(unused_mut)]
            let mut $options = $crate::options::Options {
                runas, group, shell, python_shell, env, clean_env, template, umask, timeout,
                reset_system_locale, saltenv, redirect_stderr, bg, prepend_path,
                stdin_raw_newlines, context, judge,
            };
            $body
        }
    };
}

pub struct Options {
    pub runas: Option<String>,
    pub group: Option<String>,
    pub shell: Option<String>,
    pub python_shell: Option<bool>,
    pub env: Value,
    pub clean_env: bool,
    pub template: Option<String>,
    pub umask: Option<String>,
    pub timeout: Option<f64>,
    pub reset_system_locale: bool,
    pub saltenv: Option<String>,
    pub redirect_stderr: Option<bool>,
    pub bg: bool,
    pub prepend_path: Option<String>,
    pub stdin_raw_newlines: bool,
    /// Variables for `template`.
    pub context: Option<Map>,
    pub judge: Judge,
}

/// What to run. `label` names it in a message, so it holds nothing that a template filled in.
pub struct Launch<'a> {
    pub label: &'a str,
    pub words: Vec<String>,
    pub cwd: Option<String>,
    pub stdin: Option<String>,
}

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Set to `C`, so that output reads the same on every minion.
const LOCALE_VARIABLES: &str = "LANGUAGE LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION \
    LC_MEASUREMENT LC_MESSAGES LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME";

impl Options {
    pub fn run(&self, launch: Launch) -> Result<Outcome> {
        let label = launch.label;
        let has_stdin = launch.stdin.is_some();
        let command = self.command(launch)?;
        if self.bg {
            let is_watched = has_stdin || self.timeout.is_some();
            ensure!(!is_watched, "a command in the background takes no stdin and no timeout");
            return Ok(Outcome::started(command.spawn()?));
        }
        let output = command.run()?;
        let timeout = self.timeout.filter(|_| output.timed_out);
        let notice = timeout.map(|seconds| format!("{label} : Timed out after {seconds} seconds"));
        self.judge.outcome(&output, notice)
    }

    pub fn shell(&self) -> String {
        let chosen = self.shell.clone().or_else(|| grain("shell"));
        chosen.unwrap_or_else(|| "/bin/sh".to_owned())
    }

    /// `template=None` arrives as text.
    pub fn engine(&self) -> Option<&str> {
        self.template.as_deref().filter(|name| *name != "None")
    }

    /// The text as it is, unless `template` is set.
    pub fn render(&self, text: &str) -> Result<String> {
        match self.engine() {
            None => Ok(text.to_owned()),
            Some("jinja") => {
                let call = Call::new("template.render").arg(text).arg(self.context.clone());
                call.keyword("saltenv", self.saltenv.clone()).run()
            }
            Some(other) => bail!("the template engine must be jinja, not '{other}'"),
        }
    }

    fn command(&self, launch: Launch) -> Result<Command> {
        let variables = self.variables()?;
        let mut words = launch.words.into_iter();
        let program = words.next().context("the command is empty")?;
        // The host looks for a program on its own PATH only; a shell heeds the new one.
        let sets_path = variables.iter().any(|(name, _)| name == "PATH");
        let mut command = match sets_path && !program.contains('/') {
            true => Command::new("/bin/sh").args(["-c", r#"exec "$0" "$@""#, &program]),
            false => Command::new(program),
        };
        command = (command.args(words))
            .inherit_env(!self.clean_env)
            .merge_output(self.redirect_stderr.unwrap_or(false));
        for (name, value) in variables {
            command = command.env(name, value);
        }
        if let Some(folder) = launch.cwd.filter(|folder| !folder.is_empty()) {
            command = command.current_dir(folder);
        }
        if let Some(input) = launch.stdin {
            command = command.stdin(match self.stdin_raw_newlines {
                true => input,
                false => input.replace("\\n", "\n"),
            });
        }
        if let Some(user) = &self.runas {
            command = command.user(user);
        }
        if let Some(group) = &self.group {
            command = command.group(group);
        }
        if let Some(text) = &self.umask {
            let mask = u32::from_str_radix(text, 8).ok().filter(|mask| *mask <= 0o777);
            command = command.umask(mask.context("the umask must be octal, such as 022")?);
        }
        if let Some(count) = self.timeout.filter(|count| *count != 0.0) {
            command = command.timeout(seconds("timeout", count)?);
        }
        Ok(command)
    }

    /// Of two with one name, the later counts.
    fn variables(&self) -> Result<Vec<(String, String)>> {
        let mut variables = Vec::new();
        if self.reset_system_locale {
            let names = LOCALE_VARIABLES.split(' ');
            variables.extend(names.map(|name| (name.to_owned(), "C".to_owned())));
        }
        variables.extend(command_line::variables(&self.env)?);
        if let Some(first) = self.prepend_path.as_ref().filter(|path| !path.is_empty()) {
            let rest = match variables.iter().rfind(|(name, _)| name == "PATH") {
                Some((_, given)) => given.clone(),
                None if self.clean_env => DEFAULT_PATH.to_owned(),
                None => minion_path(),
            };
            variables.push(("PATH".to_owned(), format!("{first}:{rest}")));
        }
        Ok(variables)
    }
}

pub fn minion_path() -> String {
    grain("path").unwrap_or_else(|| DEFAULT_PATH.to_owned())
}

/// Commands still run where the operator withholds grains.
fn grain(name: &str) -> Option<String> {
    let text: Option<String> = grains::get(name).ok().flatten();
    text.filter(|text| !text.is_empty())
}
