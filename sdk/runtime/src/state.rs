//! State functions: `#[function(state)]`. Each brings something to a wanted state, and says what
//! that took.

use serde::{Deserialize, Serialize};

use crate::value::nearest;
use crate::{Map, Value};

/// The arguments that any state may have, since the runner heeds them.
#[rustfmt::skip]
pub const RUNNER_ARGUMENTS: &[&str] = &[
    "require", "require_in", "require_any", "watch", "watch_in", "watch_any",
    "onchanges", "onchanges_in", "onchanges_any", "onfail", "onfail_in", "onfail_any", "onfail_all",
    "onfail_stop", "prereq", "prereq_in", "listen", "listen_in", "use", "use_in",
    "unless", "onlyif", "creates", "check_cmd", "cmd_opts_exclude", "retry", "failhard",
    "names", "order", "saltenv", "no_log", "parallel", "aggregate",
    "reload_grains", "reload_pillar", "reload_modules", "force_reload_modules",
];

/// What the runner passes for a parameter named `run`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// Say what would change, and change nothing.
    pub test: bool,
    pub saltenv: String,
    pub sls: String,
    pub id: String,
    /// For `mod_watch`: the watched states that have changed.
    pub changed: Vec<String>,
    /// The last [`Outcome::memory`] of this state module, in this run.
    pub memory: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// `None`: this was a test, and something would change.
    pub result: Option<bool>,
    #[serde(default)]
    pub comment: String,
    #[serde(default)]
    pub changes: Map,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// For the module's later states in this run. It is never shown.
    #[serde(default)]
    pub memory: Option<Value>,
}

impl Outcome {
    pub fn unchanged(comment: impl Into<String>) -> Self {
        Self::changed(comment, Map::new())
    }

    pub fn changed(comment: impl Into<String>, changes: Map) -> Self {
        let (comment, warnings) = (comment.into(), Vec::new());
        Self { result: Some(true), comment, changes, warnings, memory: None }
    }

    pub fn would_change(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: None, ..Self::changed(comment, changes) }
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::unchanged(comment) }
    }
}

/// What a function with `#[keywords]` says of a name that is none of those it knows.
pub fn unknown_argument<'a>(
    function: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let hint = hint(name, known.into_iter().chain(RUNNER_ARGUMENTS.iter().copied()));
    format!("{function} has no argument '{name}'{hint}")
}

/// The end of a message about a slip: `; did you mean 'contents'?`, or nothing.
pub fn hint<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|name| format!("; did you mean '{name}'?")).unwrap_or_default()
}
