//! From high data to states in the order of their run.

mod graph;
mod index;
mod order;
mod requisite;
mod state;

use std::collections::HashSet;

use brine_sdk::Value;
use brine_sdk::value::glob;

pub use graph::{Graph, Step};
pub use requisite::Kind;
pub use state::State;

use crate::functions::Functions;
use crate::problems::Problems;
use crate::tree::High;
use graph::{MAX_LINKS, too_many_links};
use index::Index;
use requisite::{Keyword, Requisite};

const MAX_STATES: usize = 100_000;

pub struct Plan {
    pub states: Vec<State>,
    pub graph: Graph,
    pub steps: Vec<Step>,
}

impl Plan {
    /// Fails with `problems` too, once it has added its own.
    pub fn new(
        high: High,
        functions: &mut Functions,
        mut problems: Problems,
    ) -> Result<Self, Problems> {
        let mut states = declared(&high, &mut problems);
        if problems.is_incomplete {
            return Err(problems);
        }
        let exclusions = Exclusions::of(&high);
        extend(&mut states, &high, &exclusions, &mut problems);
        share_arguments(&mut states, &high.files, &mut problems);
        let mut expanded = Vec::new();
        for state in states {
            expanded.extend(state.expand(MAX_STATES - expanded.len(), &mut problems));
            if expanded.len() > MAX_STATES {
                return Err(Problems::one(format_args!("There are more than {MAX_STATES} states")));
            }
        }
        let mut states = expanded;
        reverse_requisites(&mut states, &high.files, &exclusions, &mut problems);
        states.retain(|state| !exclusions.cover(state));
        for state in &mut states {
            weaken_watches(state, functions);
        }
        let graph = Graph::new(&states, &Index::new(&states, &high.files), &mut problems);
        let steps = order::sort(&mut states, &graph, &mut problems);
        problems.or(Self { states, graph, steps })
    }

    /// Keeps the states with this id, and those that must run before them.
    pub fn narrow_to(&mut self, id: &str) -> Result<(), Problems> {
        let mut needed: HashSet<Step> =
            self.steps.iter().copied().filter(|step| self.states[step.state].id == id).collect();
        if needed.is_empty() {
            let hint = brine_sdk::state::hint(id, self.states.iter().map(|state| &*state.id));
            return Err(Problems::one(format_args!("No matches for ID '{id}' found{hint}")));
        }
        for step in self.steps.iter().rev() {
            if needed.contains(step) {
                needed.extend(self.graph.before(*step).map(|(earlier, _)| earlier));
            }
        }
        self.steps.retain(|step| needed.contains(step));
        Ok(())
    }

    pub fn to_value(&self) -> Value {
        self.steps
            .iter()
            .filter(|step| !step.is_trial)
            .map(|step| self.states[step.state].to_map())
            .collect()
    }
}

/// Finds what is wrong within single declarations.
pub fn check_forms(high: &High, problems: &mut Problems) {
    declared(high, problems);
}

fn declared(high: &High, problems: &mut Problems) -> Vec<State> {
    let mut states = Vec::new();
    for (id, declaration) in &high.declarations {
        for (module, items) in &declaration.states {
            let mut state = State::new(id, module, declaration);
            state.take(items, &declaration.site, problems);
            check_function(&state, problems);
            states.push(state);
        }
    }
    states
}

fn check_function(State { function, module, id, site, .. }: &State, problems: &mut Problems) {
    if function.is_empty() {
        problems.at(
            site,
            module,
            format_args!("`{module}` in ID '{id}' has no function; write `{module}.function`"),
        );
    }
}

fn extend(states: &mut Vec<State>, high: &High, exclusions: &Exclusions, problems: &mut Problems) {
    for (id, extension) in
        high.extensions.iter().filter(|(_, from)| !exclusions.cover_sls(&from.sls))
    {
        for (module, items) in &extension.states {
            let find = |is_it: &dyn Fn(&State) -> bool| {
                states.iter().position(|state| state.module == *module && is_it(state))
            };
            let found = match high.declarations.get(id) {
                Some(_) => find(&|state| state.id == *id),
                None => find(&|state| state.name == *id),
            };
            let state = match (found, high.declarations.get(id)) {
                (Some(position), _) => &mut states[position],
                (None, Some(declaration)) => states.push_mut(State::new(id, module, declaration)),
                (None, None) => {
                    let hint =
                        brine_sdk::state::hint(id, high.declarations.keys().map(String::as_str));
                    problems.at(
                        &extension.site,
                        "",
                        format_args!(
                            "Cannot extend ID '{id}', which no included SLS declares{hint}"
                        ),
                    );
                    continue;
                }
            };
            if items.iter().any(|item| item.get("name").is_some()) {
                state.arguments.shift_remove("names");
            }
            state.take(items, &extension.site, problems);
            if found.is_none() {
                state.site = extension.site.clone();
                check_function(state, problems);
            }
        }
    }
}

/// `use` and `use_in`. What a state has from another is not passed on.
fn share_arguments(states: &mut [State], files: &[String], problems: &mut Problems) {
    let (index, mut shared) = (Index::new(states, files), Vec::new());
    for (own, state) in states.iter().enumerate() {
        for requisite in state.requisites.iter().filter(|it| it.keyword.kind == Kind::Use) {
            for other in index.resolve(requisite, state, problems) {
                let (to, from) =
                    if requisite.keyword.is_reversed { (other, own) } else { (own, other) };
                let mut arguments = states[from].arguments.clone();
                arguments.retain(|key, _| {
                    key.as_str() != Some("names") && !states[to].arguments.contains_key(key)
                });
                shared.push((to, arguments));
            }
        }
    }
    for (to, arguments) in shared {
        states[to].arguments.extend(arguments);
    }
}

/// Gives each state the requisites that others' `_in` forms mean for it.
fn reverse_requisites(
    states: &mut [State],
    files: &[String],
    exclusions: &Exclusions,
    problems: &mut Problems,
) {
    let (index, mut added, mut seen) = (Index::new(states, files), Vec::new(), HashSet::new());
    for state in states.iter().filter(|state| !exclusions.cover(state)) {
        for requisite in &state.requisites {
            // Listeners keep their form, which decides their order.
            let Keyword { kind, is_reversed: true } = requisite.keyword else { continue };
            if matches!(kind, Kind::Use | Kind::Listen) {
                continue;
            }
            for other in index.resolve(requisite, state, problems) {
                if seen.insert((other, kind, &state.module, &state.id)) {
                    let keyword = Keyword { kind, is_reversed: false };
                    let (scope, target) = (Some(state.module.clone()), state.id.clone());
                    added.push((
                        other,
                        Requisite { keyword, scope, target, site: requisite.site.clone() },
                    ));
                }
            }
            if added.len() > MAX_LINKS {
                return too_many_links(requisite, problems);
            }
        }
    }
    for (position, requisite) in added {
        states[position].requisites.push(requisite);
    }
}

/// In a module without `mod_watch`, to watch is only to require.
fn weaken_watches(state: &mut State, functions: &mut Functions) {
    for Requisite { keyword, .. } in
        state.requisites.iter_mut().filter(|it| !it.keyword.is_reversed)
    {
        let weaker = match keyword.kind {
            Kind::Watch => Kind::Require,
            Kind::WatchAny => Kind::RequireAny,
            _ => continue,
        };
        if functions.find(&state.module, "mod_watch").is_none() {
            keyword.kind = weaker;
        }
    }
}

struct Exclusions {
    ids: HashSet<String>,
    sls_globs: Vec<String>,
}

impl Exclusions {
    fn of(high: &High) -> Self {
        let ids = high.exclusions.iter().filter_map(|entry| entry.get("id"));
        let globs =
            high.exclusions.iter().filter_map(|entry| entry.get("sls").unwrap_or(entry).as_str());
        Self {
            ids: ids.map(Value::to_string).collect(),
            sls_globs: globs.map(str::to_owned).collect(),
        }
    }

    fn cover(&self, state: &State) -> bool {
        self.ids.contains(&state.id) || self.cover_sls(&state.sls)
    }

    fn cover_sls(&self, sls: &str) -> bool {
        self.sls_globs.iter().any(|pattern| glob::matches(pattern, sls))
    }
}
