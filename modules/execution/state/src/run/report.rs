//! What became of one state.

use std::time::Duration;

use brine_sdk::state::Outcome;
use brine_sdk::{Map, Value, map, time};

use crate::plan::State;

#[derive(Clone)]
pub struct Report {
    pub outcome: Outcome,
    /// False if its requisites kept it from running.
    pub has_run: bool,
    /// `onlyif`, `unless` or `creates` said that there is nothing to do.
    pub is_guarded: bool,
    started: Duration,
    duration: Duration,
}

impl From<Outcome> for Report {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            has_run: true,
            is_guarded: false,
            started: Duration::ZERO,
            duration: Duration::ZERO,
        }
    }
}

impl Report {
    pub fn timed(work: impl FnOnce() -> Self) -> Self {
        let (started, clock) = (time::now(), time::monotonic());
        let report = work();
        Self { started, duration: time::monotonic() - clock, ..report }
    }

    pub fn not_run(result: Option<bool>, comment: impl Into<String>) -> Self {
        let outcome = Outcome { result, ..Outcome::unchanged(comment) };
        Self { has_run: false, started: time::now(), ..outcome.into() }
    }

    pub fn guarded(comment: String) -> Self {
        Self { is_guarded: true, ..Outcome::unchanged(comment).into() }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.result == Some(false)
    }

    pub fn has_changes(&self) -> bool {
        !self.outcome.changes.is_empty()
    }

    pub fn into_map(self, state: &State, number: usize) -> Map {
        let Outcome { result, mut changes, mut comment, mut warnings, .. } = self.outcome;
        warnings.extend_from_slice(&state.warnings);
        if state.argument("no_log").is_some_and(Value::is_truthy) {
            const HIDDEN: &str = "<hidden by no_log>";
            changes.values_mut().for_each(|change| *change = HIDDEN.into());
            comment = HIDDEN.to_owned();
        }
        let (seconds, micros) = (self.started.as_secs(), self.started.subsec_micros());
        let mut shown = map! {
            "name" => &state.name,
            "changes" => changes,
            "result" => result,
            "comment" => comment,
            "__sls__" => (!state.sls.is_empty()).then_some(&state.sls),
            "__run_num__" => number,
            "start_time" => format!("{:02}:{:02}:{:02}.{micros:06}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60),
            "duration" => self.duration.as_micros() as f64 / 1000.0,
            "__id__" => &state.id,
        };
        shown.extend((!warnings.is_empty()).then(|| ("warnings".into(), warnings.into())));
        shown.extend((!self.has_run).then(|| ("__state_ran__".into(), false.into())));
        shown.extend(self.is_guarded.then(|| ("skip_watch".into(), true.into())));
        shown
    }
}
