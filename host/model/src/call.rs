//! A function and its arguments, as an operator or a module asks for it.

use brine_manifest::Manifest;
use brine_value::{Value, nearest};
use serde::{Deserialize, Serialize};

/// In Salt's list of arguments, this key tells the map of keywords from a positional one.
pub const KEYWORDS_MARK: &str = "__kwarg__";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// `module.function`.
    pub function: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// As typed. The function's signature decides what it means.
    Word(String),
    Positional(Value),
    Keyword(String, Value),
}

impl Call {
    pub fn from_words(function: &str, words: impl IntoIterator<Item = String>) -> Self {
        Self {
            function: function.to_owned(),
            arguments: words.into_iter().map(Argument::Word).collect(),
        }
    }

    /// The module's name and the function's own.
    pub fn split(&self) -> (&str, &str) {
        self.function.split_once('.').unwrap_or((&self.function, ""))
    }

    /// What to say when this function is not in `manifest`, which is that of its module or of
    /// the module with the nearest name.
    pub fn not_available(&self, manifest: Option<&Manifest>) -> String {
        let suggestion = manifest.and_then(|manifest| {
            let names = manifest.functions.iter().map(|function| function.name.as_str());
            let function = nearest(self.split().1, names)?;
            Some(format!(" Did you mean '{}.{function}'?", manifest.name))
        });
        format!("'{}' is not available.{}", self.function, suggestion.unwrap_or_default())
    }
}
