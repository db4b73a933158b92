//! State functions: `#[function(state)]`. Each brings something to a wanted state, and says what
//! that took.

use serde::{Deserialize, Serialize};

use crate::Map;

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// `None`: this was a test, and something would change.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
}

impl Outcome {
    pub fn unchanged(comment: impl Into<String>) -> Self {
        Self::changed(comment, Map::new())
    }

    pub fn changed(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: Some(true), comment: comment.into(), changes }
    }

    pub fn would_change(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: None, ..Self::changed(comment, changes) }
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::unchanged(comment) }
    }
}
