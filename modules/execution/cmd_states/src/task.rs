//! Running a state's command or script.

use brine_sdk::calls::Call;
use brine_sdk::files::{self, FileKind};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{ErrorKind, Map, Result, Value, bail, ensure, map};

use crate::stateful;

pub struct Task<'a> {
    pub name: &'a str,
    pub run: Run,
    /// Keywords for the `cmd` module.
    pub options: Map,
    /// True, or a list that holds `test_name`: what to run in a test.
    pub stateful: Value,
    pub ignore_timeout: bool,
}

pub struct Script {
    pub source: Option<String>,
    pub args: Option<String>,
    pub defaults: Option<Map>,
    pub context: Option<Map>,
}

impl Task<'_> {
    pub fn run_command(&self) -> Result<Outcome> {
        let Some(line) = self.line() else {
            let comment = format!("Command \"{}\" would have been executed", self.name);
            return Ok(self.forecast(comment, map! { "cmd" => self.name }));
        };
        self.execute(Call::new("cmd.run_all").arg(line), format!("Command \"{line}\" run"))
    }

    pub fn run_script(&self, script: Script) -> Result<Outcome> {
        let Some(line) = self.line() else {
            let comment = format!("Command '{}' would have been executed", self.name);
            return Ok(self.forecast(comment, Map::new()));
        };
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let variables = Map::from_iter(script.defaults.into_iter().chain(script.context).flatten());
        let call = Call::new("cmd.script")
            .arg(script.source.as_deref().unwrap_or(first))
            .arg(script.args.as_deref().unwrap_or(rest))
            .keyword("context", variables);
        self.execute(call.keyword("saltenv", &self.run.saltenv), format!("Command '{line}' run"))
    }

    /// What to run, which in a test is nothing but a `test_name`.
    fn line(&self) -> Option<&str> {
        match self.run.test {
            true => self.stateful.as_list()?.first()?.get("test_name")?.as_str(),
            false => Some(self.name),
        }
    }

    fn forecast(&self, comment: String, changes: Map) -> Outcome {
        match self.stateful.is_truthy() {
            true => Outcome::would_change("", Map::new()),
            false => Outcome::would_change(comment, changes),
        }
    }

    fn execute(&self, mut call: Call, comment: String) -> Result<Outcome> {
        if let Some(folder) = self.options.get("cwd").and_then(Value::as_str) {
            ensure!(!is_missing(folder), "Desired working directory \"{folder}\" is not available");
        }
        // A driver knows fewer keywords than the `cmd` module, so it gets only those that are set.
        call.keywords.extend(self.options.clone().into_iter().filter(|(_, it)| !it.is_null()));
        if call.keywords.contains_key("template") {
            call = call.keyword("saltenv", &self.run.saltenv);
        }
        let Value::Map(mut changes) = call.reply()?.value else {
            bail!("{} returned no mapping", call.function);
        };
        let stdout = changes.get("stdout").and_then(Value::as_str).unwrap_or_default();
        if self.ignore_timeout && stdout.contains(" : Timed out after ") {
            changes.extend(map! { "retcode" => 0 });
        }
        let has_failed = changes.get("retcode").is_some_and(Value::is_truthy);
        let mut outcome = match self.stateful.is_truthy() {
            true => stateful::interpret(changes),
            false => Outcome::changed(comment, changes),
        };
        if has_failed {
            outcome.result = Some(false);
        } else if self.run.test && outcome.result == Some(true) && !outcome.changes.is_empty() {
            outcome.result = None;
        }
        Ok(outcome)
    }
}

/// A device's folders cannot be seen from here, so a refusal says nothing.
fn is_missing(folder: &str) -> bool {
    match files::metadata(folder) {
        Ok(found) => found.kind != FileKind::Directory,
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
