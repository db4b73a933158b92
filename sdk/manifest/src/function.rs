//! A function's signature and flags.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use brine_value::Value;
use serde::{Deserialize, Serialize};

use crate::name::is_identifier;

/// Catalogs and messages hold manifests, and must stay within what can be read back.
const MAX_DEFAULT_DEPTH: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    /// In a driver, `module.function` takes that function's place on the driver's devices.
    pub name: String,
    pub help: String,
    pub parameters: Vec<Parameter>,
    /// Changes nothing, so a repeat is harmless and the minion's journal is skipped.
    pub read_only: bool,
    /// Brief, and needed when the minion is busy: it does not queue behind other jobs.
    pub immediate: bool,
    /// The result goes to the waiting caller, and is stored nowhere.
    pub sensitive: bool,
    /// It is a state function: state files name it, and it says what it changed.
    pub state: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parameter {
    pub name: String,
    /// For a variadic or keywords parameter, the kind of each element.
    pub kind: ParameterKind,
    pub style: ParameterStyle,
    /// What an optional parameter gets when it is left out.
    pub default: Value,
    /// Withheld from logs and job records.
    pub sensitive: bool,
}

/// How a command-line word is converted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParameterKind {
    /// The word as typed.
    Text,
    Integer,
    Number,
    Boolean,
    /// The word read as YAML, as Salt does.
    #[default]
    #[serde(other)]
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParameterStyle {
    #[default]
    Required,
    Optional,
    /// Takes the remaining positional arguments, as a list. Later parameters go by name only.
    Variadic,
    /// Takes the keywords that no other parameter has, as a map.
    Keywords,
}

impl Function {
    pub fn parameter_of(&self, style: ParameterStyle) -> Option<&Parameter> {
        self.parameters.iter().find(|found| found.style == style)
    }

    /// What makes this signature unusable, if anything.
    pub fn problem(&self) -> Option<String> {
        if !self.name.splitn(2, '.').all(is_identifier) {
            return Some("needs a name of ASCII letters, digits and _".to_owned());
        }
        let mut names = HashSet::new();
        for Parameter { name, default, .. } in &self.parameters {
            if !is_identifier(name) || !names.insert(name) {
                return Some(format!("has a repeated or malformed parameter {name:?}"));
            }
            if !default.nests_within(MAX_DEFAULT_DEPTH) {
                return Some(format!("has a default nested more than {MAX_DEFAULT_DEPTH} deep"));
            }
        }
        let count = |style| self.parameters.iter().filter(|p| p.style == style).count();
        let doubled = count(ParameterStyle::Variadic) > 1 || count(ParameterStyle::Keywords) > 1;
        doubled.then(|| "has more than one variadic or keywords parameter".to_owned())
    }
}

/// The signature as Salt's users know it: `run(cmd, cwd=None, *args, **kwargs)`.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let spell = |Parameter { name, style, default, .. }: &Parameter| match style {
            ParameterStyle::Required => name.clone(),
            ParameterStyle::Optional => format!("{name}={}", default.repr()),
            ParameterStyle::Variadic => format!("*{name}"),
            ParameterStyle::Keywords => format!("**{name}"),
        };
        let parameters: Vec<_> = self.parameters.iter().map(spell).collect();
        write!(f, "{}({})", self.name, parameters.join(", "))
    }
}
