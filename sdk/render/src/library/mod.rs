//! The filters, tests and functions that Jinja and Salt give a template.
//!
//! Each group of filters answers `None` to a name that is not its own.

mod addresses;
mod chance;
mod combinations;
mod encoding;
mod functions;
mod mappings;
mod numbers;
mod predicates;
mod regex;
mod salt;
mod selection;
mod sequences;
mod text;

pub(crate) use functions::GLOBAL_FUNCTIONS;
pub(crate) use regex::Patterns;

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object};

type Group = fn(&mut Evaluator, &str, &Object, &Arguments) -> Result<Option<Object>>;

const FILTERS: [Group; 11] = [
    selection::filter,
    text::filter,
    sequences::filter,
    numbers::filter,
    encoding::filter,
    mappings::filter,
    regex::filter,
    combinations::filter,
    addresses::filter,
    chance::filter,
    salt::filter,
];

impl Evaluator<'_> {
    /// `None` if there is no such filter.
    pub fn filter(
        &mut self,
        name: &str,
        value: &Object,
        arguments: &Arguments,
    ) -> Result<Option<Object>> {
        if let "default" | "d" = name {
            return default(value, arguments).map(Some);
        }
        self.descend()?;
        self.heap.scan(value.defined()?)?;
        let mut result = None;
        for group in FILTERS {
            result = group(self, name, value, arguments).map_err(|error| in_filter(name, error))?;
            if result.is_some() {
                break;
            }
        }
        self.ascend();
        result.map(|result| self.heap.admit(result)).transpose()
    }
}

fn default(value: &Object, arguments: &Arguments) -> Result<Object> {
    let [default, if_false] = arguments.bind(["default_value", "boolean"])?;
    let is_lacking = value.is_undefined() || (if_false.truth()? && !value.truth()?);
    Ok(if is_lacking { default.or("") } else { value.clone() })
}

/// Names the innermost filter that failed.
fn in_filter(name: &str, error: String) -> String {
    if error.starts_with('`') { error } else { format!("`{name}`: {error}") }
}
