//! The state functions of the minion's modules, and which of a state's arguments each gets.

use std::collections::HashMap;
use std::rc::Rc;

use brine_common::manifests;
use brine_sdk::manifest::{Function, Parameter, ParameterKind, ParameterStyle};
use brine_sdk::state::{self, RUNNER_ARGUMENTS};
use brine_sdk::value::nearest;
use brine_sdk::{Map, Value, minion};

use crate::plan::State;
use crate::run::COMMAND_OPTIONS;
use crate::variables;

/// A line for each of Salt's functions, with the names of its arguments. `*` is for all functions.
const SALT_ARGUMENTS: &str = include_str!("salt_arguments.txt");

#[derive(Default)]
pub struct Functions(HashMap<String, Vec<Rc<StateFunction>>>);

pub struct StateFunction {
    /// What to call, such as `file_states.managed`.
    pub path: String,
    signature: Function,
}

impl Functions {
    pub fn find(&mut self, module: &str, function: &str) -> Option<Rc<StateFunction>> {
        self.of(module).iter().find(|found| found.signature.name == function).cloned()
    }

    /// Why there is no such function.
    pub fn explain(&mut self, State { module, function, sls, .. }: &State) -> String {
        let full = format!("{module}.{function}");
        let hint = match self.of(module) {
            _ if salt_arguments(&full).is_some() => {
                "; Salt has it, but this minion's modules do not".to_owned()
            }
            [] => {
                let modules = minion::modules().unwrap_or_default();
                let names: Vec<_> = modules
                    .iter()
                    .map(|name| format!("{}.{function}", name.trim_end_matches("_states")))
                    .collect();
                state::hint(
                    &full,
                    names.iter().filter(|name| salt_arguments(name).is_some()).map(String::as_str),
                )
            }
            known => {
                let names: Vec<_> = known
                    .iter()
                    .map(|found| format!("{module}.{}", found.signature.name))
                    .collect();
                state::hint(&full, names.iter().map(String::as_str))
            }
        };
        format!("State '{full}' was not found in SLS '{sls}'{hint}")
    }

    fn of(&mut self, module: &str) -> &[Rc<StateFunction>] {
        let in_module = |holder: String| {
            let functions = manifests::functions(&holder).into_iter().flatten();
            functions.filter(|function| function.state).map(move |signature| {
                Rc::new(StateFunction { path: format!("{holder}.{}", signature.name), signature })
            })
        };
        let holders = || [format!("{module}_states"), module.to_owned()];
        self.0
            .entry(module.to_owned())
            .or_insert_with(|| holders().into_iter().flat_map(in_module).collect())
    }
}

impl StateFunction {
    pub fn declares(&self, name: &str) -> bool {
        self.parameter(name).is_some()
    }

    /// A line for each argument of `state` that nothing would heed.
    pub fn unheeded(&self, state: &State) -> Vec<String> {
        let describe = |name: String| {
            let (place, full) =
                (state.site.near(&name), format!("{}.{}", state.module, state.function));
            if is_salts_argument(state, &name) {
                return format!(
                    "{place}: Salt's {full} has the argument '{name}', but Brine's does not"
                );
            }
            let known = self.signature.parameters.iter().map(|parameter| &*parameter.name);
            format!(
                "{place}: {}",
                state::unknown_argument(&full, &name, known.filter(|name| *name != "run"))
            )
        };
        let unknown = self.unknown(state).map(|(name, _)| name.to_string());
        unknown.filter(|name| !self.is_variable(state, name)).map(describe).collect()
    }

    /// Those of the state's arguments that the function gets.
    pub fn select(&self, state: &State) -> Map {
        let is_passed = |(name, value): &(&Value, &Value)| {
            let name = name.as_str().unwrap_or_default();
            match self.parameter(name) {
                Some(Parameter { style: ParameterStyle::Optional, kind, .. }) => {
                    !value.is_null() || *kind == ParameterKind::Any
                }
                Some(_) => true,
                None => self.takes_any() && !RUNNER_ARGUMENTS.contains(&name),
            }
        };
        let owned = |(name, value): (&Value, &Value)| (name.clone(), value.clone());
        let mut selected: Map = state.arguments.iter().filter(is_passed).map(owned).collect();
        // Any other unknown argument has kept the state from running.
        let variables: Map = self.unknown(state).map(owned).collect();
        if !variables.is_empty() {
            selected.insert("defaults".into(), variables::under_defaults(variables, state));
        }
        selected
    }

    /// The arguments that neither the function nor the runner takes.
    fn unknown<'a>(&self, state: &'a State) -> impl Iterator<Item = (&'a Value, &'a Value)> {
        let has_guard =
            ["onlyif", "unless"].iter().any(|guard| state.arguments.contains_key(*guard));
        state.arguments.iter().filter(move |(name, value)| {
            let name = name.as_str().unwrap_or_default();
            let is_heeded = (name != "run" && self.declares(name))
                || RUNNER_ARGUMENTS.contains(&name)
                || (has_guard && COMMAND_OPTIONS.contains(&name))
                || (self.takes_any() && !is_salts("*", name));
            // A formula often writes every argument that it knows of, and leaves most of them empty.
            !(is_heeded || (value.is_null() && is_salts_argument(state, name)))
        })
    }

    fn is_variable(&self, state: &State, name: &str) -> bool {
        let known = self.signature.parameters.iter().map(|parameter| &*parameter.name);
        self.declares("defaults")
            && !is_salts_argument(state, name)
            && nearest(name, known.chain(RUNNER_ARGUMENTS.iter().copied())).is_none()
            && variables::is_variable(state, name)
    }

    fn parameter(&self, name: &str) -> Option<&Parameter> {
        let mut parameters = self.signature.parameters.iter();
        parameters
            .find(|parameter| parameter.name == name && parameter.style != ParameterStyle::Keywords)
    }

    fn takes_any(&self) -> bool {
        self.signature.parameter_of(ParameterStyle::Keywords).is_some()
    }
}

fn salt_arguments(function: &str) -> Option<&'static str> {
    SALT_ARGUMENTS.lines().find_map(|line| line.strip_prefix(function)?.strip_prefix(':'))
}

fn is_salts(function: &str, argument: &str) -> bool {
    salt_arguments(function).is_some_and(|names| names.split(' ').any(|name| name == argument))
}

fn is_salts_argument(State { module, function, .. }: &State, argument: &str) -> bool {
    is_salts(&format!("{module}.{function}"), argument) || is_salts("*", argument)
}
