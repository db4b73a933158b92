//! What a state's requisites make of it, now that they have run.

use indexmap::IndexSet;

use super::{Report, Runner};
use crate::plan::{Kind, State, Step};

pub enum Verdict {
    /// With the watched states that have changed, if any has, each as `module: id`. As in Salt,
    /// those of `watch_any` count but are not named.
    Run {
        changed: Option<Vec<String>>,
    },
    Skip(&'static str),
    /// With the requisites that failed, each as `sls.id`.
    Blocked(Vec<String>),
}

impl Runner<'_> {
    pub(super) fn verdict(&self, step: Step) -> Verdict {
        use Kind::*;
        let done: Vec<(Kind, &State, &Report)> = (self.plan.graph.before(step))
            .filter_map(|(earlier, kind)| {
                Some((kind, &self.plan.states[earlier.state], self.report(earlier)?))
            })
            .collect();
        let any = |kinds: &[Kind], holds: &dyn Fn(&Report) -> bool| {
            done.iter().any(|(kind, _, report)| kinds.contains(kind) && holds(report))
        };
        let has = |kinds: &[Kind]| any(kinds, &|_| true);
        let has_changed = |report: &Report| !report.has_failed() && report.has_changes();
        let is_true = |report: &Report| report.outcome.result == Some(true);

        let all_failed = |kind| {
            any(&[kind], &Report::has_failed) && !any(&[kind], &|it| it.has_run && !it.has_failed())
        };
        if any(&[Require, Watch, Prereq], &Report::has_failed)
            || all_failed(RequireAny)
            || all_failed(WatchAny)
        {
            let failed = done.iter().filter(|(.., report)| report.has_failed());
            let names: IndexSet<_> =
                failed.map(|(_, state, _)| format!("{}.{}", state.sls, state.id)).collect();
            return Verdict::Blocked(names.into_iter().collect());
        }
        if any(&[Prereq], &is_true) {
            return match any(&[Prereq], &|trial| trial.outcome.result.is_none()) {
                true => Verdict::Run { changed: None },
                false => Verdict::Skip("No changes detected"),
            };
        }

        let watched = done.iter().filter(|(kind, _, report)| *kind == Watch && has_changed(report));
        let changed = any(&[Watch, WatchAny], &has_changed).then(|| {
            watched.map(|(_, state, _)| format!("{}: {}", state.module, state.id)).collect()
        });
        let lacks_failure = any(&[OnfailAll], &is_true)
            || [Onfail, OnfailAny].iter().any(|&kind| {
                any(&[kind], &is_true) && !any(&[kind], &|it| it.has_run && !is_true(it))
            });
        let has_change = any(&[Onchanges, OnchangesAny], &has_changed);
        if lacks_failure && (!has_change || changed.is_none()) {
            return Verdict::Skip("State was not run because onfail req did not change");
        }
        if has(&[Onchanges, OnchangesAny]) && !has_change {
            return Verdict::Skip("State was not run because none of the onchanges reqs changed");
        }
        Verdict::Run { changed }
    }
}
