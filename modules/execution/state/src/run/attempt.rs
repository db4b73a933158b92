//! Calling a state's function: its guards before, `check_cmd` after, and `retry` around them.

use std::time::Duration;

use brine_sdk::calls::Call;
use brine_sdk::state::{self, Outcome, Run};
use brine_sdk::value::{from_value, to_value};
use brine_sdk::{Context, Result, Value, bail, random, time};

use super::{Report, Runner, guards, slots};
use crate::functions::StateFunction;
use crate::plan::{Kind, State, Step};
use crate::problems::cause;

pub enum Occasion {
    Run,
    /// The dry run for a `prereq`.
    Trial,
    /// `mod_watch`, since these states have changed.
    Watch(Vec<String>),
    /// `mod_watch`, at the end of the run.
    Listen,
}

impl Runner<'_> {
    pub(super) fn attempt(&mut self, state: &State, step: Step, occasion: &Occasion) -> Report {
        Report::timed(|| {
            let retry = match state.argument("retry").map(Retry::read).transpose() {
                Ok(retry) => retry.filter(|_| !matches!(occasion, Occasion::Trial)),
                Err(error) => {
                    return Outcome::failed(format!("{}: {error}", state.site.near("retry")))
                        .into();
                }
            };
            let is_test = self.mode.test;
            let mut once = || {
                self.once(state, step, occasion)
                    .unwrap_or_else(|error| Outcome::failed(cause(&error)).into())
            };
            match retry {
                None => once(),
                Some(retry) if is_test => retry.foretell(once()),
                Some(retry) => retry.repeat(once),
            }
        })
    }

    fn once(&mut self, state: &State, step: Step, occasion: &Occasion) -> Result<Report> {
        let name = if let Occasion::Run | Occasion::Trial = occasion {
            &state.function
        } else {
            "mod_watch"
        };
        let Some(function) = self.functions.find(&state.module, name) else {
            let missing = State { function: name.to_owned(), ..state.clone() };
            bail!("{}: {}", state.site.near(&state.function), self.functions.explain(&missing));
        };
        // Before a watch, the guards have only just let the state run.
        let excuse = if let Occasion::Watch(_) = occasion { None } else { guards::excuse(state)? };
        let mut report = match excuse {
            Some(comment) => Report::guarded(comment),
            None => self.call(&function, state, step, occasion)?.into(),
        };
        if let Some(commands) =
            state.argument("check_cmd").filter(|_| !function.declares("check_cmd"))
        {
            let passes = guards::all_succeed(commands)?;
            report.outcome.result = Some(passes);
            report.outcome.comment = format!(
                "check_cmd determined the state {}",
                if passes { "succeeded" } else { "failed" }
            );
        }
        Ok(report)
    }

    fn call(
        &mut self,
        function: &StateFunction,
        state: &State,
        step: Step,
        occasion: &Occasion,
    ) -> Result<Outcome> {
        let mut keywords = function.select(state);
        keywords.insert("name".into(), (&state.name).into());
        keywords.values_mut().try_for_each(slots::fill)?;
        let run = Run {
            test: self.mode.test || matches!(occasion, Occasion::Trial),
            saltenv: state.argument("saltenv").map_or(state.environment.clone(), Value::to_string),
            sls: state.sls.clone(),
            id: state.id.clone(),
            changed: if let Occasion::Watch(changed) = occasion {
                changed.clone()
            } else {
                Vec::new()
            },
            memory: self.memories.get(&state.module).cloned().unwrap_or_default(),
        };
        if function.declares("run") {
            keywords.insert("run".into(), to_value(&run)?);
        }
        if function.declares("sfun") {
            keywords.insert("sfun".into(), (&state.function).into());
        }
        if function.declares("require") {
            let required = self.plan.graph.before(step).filter(|(_, kind)| *kind == Kind::Require);
            keywords.insert(
                "require".into(),
                required.map(|(earlier, _)| self.plan.states[earlier.state].to_map()).collect(),
            );
        }
        let reply =
            Call { function: function.path.clone(), positional: Vec::new(), keywords }.reply()?;
        // Serde's message would quote the result, which may be secret.
        let outcome = reply
            .value
            .get("result")
            .is_some()
            .then(|| from_value::<Outcome>(reply.value).ok())
            .flatten();
        let mut outcome = outcome.with_context(|| {
            format!("{} must return a mapping with result, changes and comment", function.path)
        })?;
        if let Some(memory) = outcome.memory.take() {
            self.memories.insert(state.module.clone(), memory);
        }
        Ok(outcome)
    }
}

struct Retry {
    attempts: u64,
    until: bool,
    /// In seconds, as is `splay`.
    interval: u64,
    splay: u64,
}

impl Retry {
    fn read(value: &Value) -> Result<Self> {
        let mut retry = Self { attempts: 2, until: true, interval: 30, splay: 0 };
        let options = match value {
            Value::Bool(wanted) => {
                return Ok(Self { attempts: if *wanted { 2 } else { 0 }, ..retry });
            }
            // A list of single entries is an easy slip, and can mean nothing else.
            Value::List(options) => options,
            options => std::slice::from_ref(options),
        };
        for options in options {
            for (name, value) in options.as_map().context("`retry` must be True or a mapping")? {
                let name = name.to_string();
                let count = || {
                    value
                        .as_i64()
                        .and_then(|number| number.try_into().ok())
                        .with_context(|| format!("`{name}` must be a whole number"))
                };
                match &*name {
                    "attempts" => retry.attempts = count()?,
                    "interval" => retry.interval = count()?,
                    "splay" => retry.splay = count()?,
                    "until" => {
                        retry.until = value.as_bool().context("`until` must be True or False")?
                    }
                    _ => bail!(
                        "`retry` has no option '{name}'{}",
                        state::hint(&name, ["attempts", "interval", "splay", "until"])
                    ),
                }
            }
        }
        Ok(retry)
    }

    fn repeat(&self, mut once: impl FnMut() -> Report) -> Report {
        let (mut report, mut history) = (once(), String::new());
        for attempt in 1..self.attempts {
            let Outcome { result, comment, .. } = &report.outcome;
            if *result == Some(self.until) {
                break;
            }
            let result = Value::from(*result);
            history += &format!(
                "Attempt {attempt}: Returned a result of \"{result}\", with the following comment: \"{comment}\"\n"
            );
            time::sleep(Duration::from_secs(
                self.interval.saturating_add(random::up_to(self.splay)),
            ));
            report = once();
        }
        report.outcome.comment.insert_str(0, &history);
        report
    }

    fn foretell(&self, mut report: Report) -> Report {
        let (Self { attempts, interval, splay, .. }, until) = (self, Value::from(self.until));
        report.outcome.comment += &format!(
            "  The state would be retried every {interval} seconds (with a splay of up to {splay} seconds) a maximum of {attempts} times or until a result of {until} is returned"
        );
        report
    }
}
