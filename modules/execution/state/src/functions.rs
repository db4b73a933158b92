//! The state functions of the minion's modules, and which of a state's arguments each gets.

use std::collections::HashMap;
use std::rc::Rc;

use brine_sdk::manifest::{Function, Parameter, ParameterKind, ParameterStyle};
use brine_sdk::state::{self, RUNNER_ARGUMENTS};
use brine_sdk::{Map, Value, minion};
use serde::Deserialize;

use crate::plan::State;
use crate::run::COMMAND_OPTIONS;

/// A line for each of Salt's functions, with the names of its arguments. `*` is for all functions.
const SALT_ARGUMENTS: &str = include_str!("salt_arguments.txt");

#[derive(Default)]
pub struct Functions(HashMap<String, Vec<Rc<StateFunction>>>);

pub struct StateFunction {
    /// What to call, such as `file_states.managed`.
    pub path: String,
    signature: Function,
}

#[derive(Deserialize)]
struct Manifest {
    functions: Vec<Function>,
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
            let functions =
                minion::manifest::<Manifest>(&holder).into_iter().flat_map(|found| found.functions);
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
        let has_guard =
            ["onlyif", "unless"].iter().any(|guard| state.arguments.contains_key(*guard));
        let is_heeded = |name: &str| {
            (name != "run" && self.declares(name))
                || RUNNER_ARGUMENTS.contains(&name)
                || (has_guard && COMMAND_OPTIONS.contains(&name))
                || (self.takes_any() && !is_salts("*", name))
        };
        let describe = |name: String| {
            let (place, full) =
                (state.site.near(&name), format!("{}.{}", state.module, state.function));
            if is_salts(&full, &name) || is_salts("*", &name) {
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
        // A formula often writes every argument that it knows of, and leaves most of them empty.
        let is_idle = |name: &str, value: &Value| {
            value.is_null() && is_salts(&format!("{}.{}", state.module, state.function), name)
        };
        let given = state.arguments.iter().map(|(name, value)| (name.to_string(), value));
        given
            .filter(|(name, value)| !is_heeded(name) && !is_idle(name, value))
            .map(|(name, _)| describe(name))
            .collect()
    }

    /// Those of `arguments` that the function gets.
    pub fn select(&self, arguments: &Map) -> Map {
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
        arguments
            .iter()
            .filter(is_passed)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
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
