//! Which step of a run must come before which.

use indexmap::IndexSet;

use super::index::Index;
use super::requisite::{KINDS, Keyword, Kind, Requisite};
use super::state::State;
use crate::problems::Problems;

/// A requisite on an SLS or a glob counts once for each state that it names.
pub const MAX_LINKS: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step {
    pub state: usize,
    /// The dry run that tells a `prereq` whether the state would change.
    pub is_trial: bool,
}

/// A state that runs its `mod_watch` at the end, if another has changed.
pub struct Listening {
    pub listener: usize,
    pub source: usize,
    /// The one of the two that says so.
    pub declared_by: usize,
}

pub struct Graph {
    /// Two for each state: its run, and its trial.
    nodes: Vec<Node>,
    has_trial: Vec<bool>,
    links: usize,
    pub listenings: Vec<Listening>,
}

#[derive(Clone, Default)]
struct Node {
    before: IndexSet<(Step, Kind)>,
    after: Vec<(Step, Kind)>,
}

impl Step {
    pub fn run(state: usize) -> Self {
        Self { state, is_trial: false }
    }

    fn trial(state: usize) -> Self {
        Self { state, is_trial: true }
    }

    pub fn slot(self) -> usize {
        2 * self.state + usize::from(self.is_trial)
    }
}

impl Graph {
    pub fn new(states: &[State], index: &Index, problems: &mut Problems) -> Self {
        let (nodes, has_trial) =
            (vec![Node::default(); 2 * states.len()], vec![false; states.len()]);
        let mut graph = Self { nodes, has_trial, links: 0, listenings: Vec::new() };
        for (own, state) in states.iter().enumerate() {
            let of_kind = |kind| state.requisites.iter().filter(move |it| it.keyword.kind == kind);
            for requisite in KINDS.into_iter().flat_map(|(_, kind)| of_kind(kind)) {
                let Keyword { kind, is_reversed } = requisite.keyword;
                if kind == Kind::Use || (is_reversed && kind != Kind::Listen) {
                    continue;
                }
                for other in index.resolve(requisite, state, problems) {
                    graph.add(own, requisite.keyword, other);
                }
                if graph.links + graph.listenings.len() > MAX_LINKS {
                    too_many_links(requisite, problems);
                    return graph;
                }
            }
        }
        graph
    }

    fn add(&mut self, own: usize, keyword: Keyword, other: usize) {
        match keyword.kind {
            Kind::Listen => {
                let (listener, source) =
                    if keyword.is_reversed { (other, own) } else { (own, other) };
                self.listenings.push(Listening { listener, source, declared_by: own });
            }
            Kind::Prereq => {
                if !std::mem::replace(&mut self.has_trial[other], true) {
                    for (earlier, kind) in self.before(Step::run(other)).collect::<Vec<_>>() {
                        self.link(earlier, kind, Step::trial(other));
                    }
                }
                self.precede(Step::trial(other), Kind::Prereq, own);
                self.link(Step::run(own), Kind::Require, Step::run(other));
            }
            kind => self.precede(Step::run(other), kind, own),
        }
    }

    /// A state's trial waits for all that the state does, but for those that wait for the trial.
    fn precede(&mut self, earlier: Step, kind: Kind, state: usize) {
        if self.has_trial[state] {
            self.link(earlier, kind, Step::trial(state));
        }
        self.link(earlier, kind, Step::run(state));
    }

    fn link(&mut self, earlier: Step, kind: Kind, later: Step) {
        if self.nodes[later.slot()].before.insert((earlier, kind)) {
            self.nodes[earlier.slot()].after.push((later, kind));
            self.links += 1;
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let both = |(state, has_trial): (usize, &bool)| {
            has_trial.then_some(Step::trial(state)).into_iter().chain([Step::run(state)])
        };
        self.has_trial.iter().enumerate().flat_map(both)
    }

    pub fn before(&self, step: Step) -> impl Iterator<Item = (Step, Kind)> {
        self.nodes[step.slot()].before.iter().copied()
    }

    pub fn after(&self, step: Step) -> impl Iterator<Item = (Step, Kind)> {
        self.nodes[step.slot()].after.iter().copied()
    }
}

pub fn too_many_links(requisite: &Requisite, problems: &mut Problems) {
    let message = format_args!("requisites link more than {MAX_LINKS} pairs of states");
    problems.at(&requisite.site, "", message);
}
