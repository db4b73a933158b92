//! Running a plan, step by step.

mod attempt;
mod guards;
mod report;
mod slots;
mod verdict;

use std::collections::{HashMap, HashSet};

use brine_sdk::minion::{self, Stale};
use brine_sdk::state::Outcome;
use brine_sdk::{Map, Value, log};

pub use guards::COMMAND_OPTIONS;

use crate::functions::Functions;
use crate::plan::{Kind, Plan, State, Step};
use attempt::Occasion;
use report::Report;
use verdict::Verdict;

#[derive(Clone, Copy)]
pub struct Mode {
    pub test: bool,
    pub failhard: bool,
}

pub struct Runner<'a> {
    plan: &'a Plan,
    functions: Functions,
    mode: Mode,
    /// By the steps' slots.
    reports: Vec<Option<Report>>,
    results: Map,
    /// What each state module has asked to be reminded of.
    memories: HashMap<String, Value>,
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan, functions: Functions, mode: Mode) -> Self {
        let reports = vec![None; 2 * plan.states.len()];
        Self { plan, functions, mode, reports, results: Map::new(), memories: HashMap::new() }
    }

    /// Each state's result under its tag, and whether the run has failed.
    pub fn run(mut self) -> (Map, bool) {
        for &step in &self.plan.steps {
            // A trial may have settled the state already.
            if self.report(step).is_none() && !self.take(step) {
                break;
            }
        }
        let listeners_succeeded = self.notify_listeners();
        let has_failed = !listeners_succeeded
            || (0..self.plan.states.len()).any(|state| self.fails_the_run(state));
        (self.results, has_failed)
    }

    /// Whether the run goes on.
    fn take(&mut self, step: Step) -> bool {
        let state = &self.plan.states[step.state];
        let trial = self.report(Step { is_trial: true, ..step }).cloned();
        let report = match (self.refusal(state), self.verdict(step), trial) {
            (Some(refusal), ..) => refusal,
            (None, Verdict::Skip(comment), _) => Report::not_run(Some(true), comment),
            // What the trial foresaw has not happened.
            (None, Verdict::Blocked(_), Some(trial)) => {
                Report::not_run(trial.outcome.result, trial.outcome.comment)
            }
            (None, Verdict::Blocked(failed), None) => Report::not_run(
                Some(false),
                format!("One or more requisite failed: {}", failed.join(", ")),
            ),
            (None, Verdict::Run { .. }, _) if step.is_trial => {
                self.reports[step.slot()] = Some(self.attempt(state, step, &Occasion::Trial));
                return true;
            }
            (None, Verdict::Run { changed }, _) => {
                let report = self.attempt(state, step, &Occasion::Run);
                match changed.filter(|_| !report.has_changes() && !report.is_guarded) {
                    None => report,
                    Some(changed) => self.attempt(state, step, &Occasion::Watch(changed)),
                }
            }
        };
        self.reports[step.slot()] = Some(report.clone());
        self.reports[Step::run(step.state).slot()] = Some(report.clone());
        self.record(state, report)
    }

    /// A mistyped argument fails its state even on a day when the state has nothing to do.
    fn refusal(&mut self, state: &State) -> Option<Report> {
        let unheeded = self.functions.find(&state.module, &state.function)?.unheeded(state);
        (!unheeded.is_empty())
            .then(|| Report::timed(|| Outcome::failed(unheeded.join("\n")).into()))
    }

    /// Whether the run goes on.
    fn record(&mut self, state: &State, report: Report) -> bool {
        let is_set = |name| state.argument(name).map(Value::is_truthy);
        let stops = report.has_failed()
            && !self.mode.test
            && is_set("failhard").unwrap_or(self.mode.failhard);
        for (name, what) in [("reload_grains", Stale::Grains), ("reload_pillar", Stale::Pillar)] {
            if is_set(name) == Some(true) && minion::refresh(what).is_err() {
                log::warning(format!("{name} failed in {}", state.site.near(name)));
            }
        }
        self.results.insert(state.tag().into(), report.into_map(state, self.results.len()).into());
        !stops
    }

    /// Whether none of them failed.
    fn notify_listeners(&mut self) -> bool {
        let plan = self.plan;
        let positions: HashMap<usize, usize> =
            plan.steps.iter().enumerate().map(|(at, step)| (step.state, at)).collect();
        let has_changed = |state| self.report(Step::run(state)).is_some_and(Report::has_changes);
        let listenings = plan.graph.listenings.iter();
        let mut due: Vec<_> = listenings
            .filter(|it| has_changed(it.source) && positions.contains_key(&it.listener))
            .collect();
        due.sort_by_key(|listening| positions.get(&listening.declared_by));

        let (mut notified, mut succeeded) = (HashSet::new(), true);
        for listener in
            due.iter().map(|it| it.listener).filter(|&listener| notified.insert(listener))
        {
            let state = &plan.states[listener];
            let report = self
                .refusal(state)
                .unwrap_or_else(|| self.attempt(state, Step::run(listener), &Occasion::Listen));
            succeeded &= !report.has_failed();
            let (id, function) = (format!("listener_{}", state.id), "mod_watch".to_owned());
            if !self.record(&State { id, function, ..state.clone() }, report) {
                break;
            }
        }
        succeeded
    }

    /// A failure is forgiven if states with `onfail_stop: False` have dealt with it.
    fn fails_the_run(&self, state: usize) -> bool {
        let step = Step::run(state);
        let forgives = |&(later, kind): &(Step, Kind)| {
            kind == Kind::Onfail
                && self.plan.states[later.state].argument("onfail_stop") == Some(&false.into())
        };
        let mut handlers = self.plan.graph.after(step).filter(forgives).peekable();
        let has_succeeded = |(handler, _)| self.report(handler).is_some_and(|it| !it.has_failed());
        self.report(step).is_some_and(Report::has_failed)
            && !(handlers.peek().is_some() && handlers.all(has_succeeded))
    }

    fn report(&self, step: Step) -> Option<&Report> {
        self.reports[step.slot()].as_ref()
    }
}
