//! What a syndic and its upper master say to each other, within a session of [`crate::link`].
//!
//! The syndic introduces itself and reports its [`Subtree`]. [`Order`]s follow once that is accepted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use brine_model::{BootTime, JobId, MinionId};
use brine_registry::Catalog;
use brine_target::{Expression, Nodegroups};
use brine_wire::PublicKey;
use serde::{Deserialize, Serialize};

use crate::operator::{Refusal, Targeted};
use crate::{Event, Job, Outcome};

pub const MAX_SUBTREE_MINIONS: usize = 100_000;
pub const MAX_SUBTREE_MASTERS: usize = 1000;

/// The most steps, or events, in one request.
pub const MAX_BATCH: usize = 500;

/// The upper master passes over every id that the syndic is not enrolled for.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SyndicRequest {
    /// Replaces the one before.
    Subtree(Arc<Subtree>),
    /// Is answered with a [`Mirror`].
    Catalog,
    /// Answers the [`Order::Match`] of that number.
    Matches(u64, Result<Vec<Targeted>, Refusal>),
    Steps(Vec<Step>),
    Events {
        /// Random, so that a repeat of the request fires nothing.
        batch: JobId,
        events: Vec<Arc<Event>>,
    },
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Subtree {
    /// At any depth.
    pub minions: BTreeMap<MinionId, Contact>,
    /// The syndic's own key and those of all syndics below it, which give a cycle away.
    pub masters: Vec<PublicKey>,
    /// Running jobs whose way down is cut, though their minion is connected by another.
    pub stranded: BTreeSet<(JobId, MinionId)>,
}

/// Whether a job would reach a minion now. The best comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contact {
    Connected,
    Away,
    /// This syndic, on the way to it, is not connected.
    CutOff(MinionId),
}

/// How far a job from above has come on one minion.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub job: JobId,
    pub minion: MinionId,
    /// `None`: the minion has accepted it.
    pub outcome: Option<Arc<Outcome>>,
}

/// The upper master's registry, without the components.
#[derive(Serialize, Deserialize)]
pub struct Mirror {
    pub catalog: Arc<Catalog>,
    /// For the targets of its rollouts and grants.
    pub nodegroups: Nodegroups,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Match(u64, Question),
    /// A syndic does its tasks one after the other, also across sessions.
    Task(Task),
}

/// Which minions below a target is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub target: Expression,
    /// Those of the master that the target was given to.
    pub nodegroups: Nodegroups,
    /// How long the answer is waited for.
    pub patience: Duration,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// The registry has changed, or this is a new session.
    Mirror,
    /// A job may come again, and for more minions.
    Job {
        job: Arc<Job>,
        minions: Vec<MinionId>,
        /// On the syndic's own clock.
        deadline: BootTime,
    },
    /// These were sent in an earlier session and never will be again. What became of them?
    Inquire(Vec<(JobId, MinionId)>),
}
