//! What `--out` and its companions choose.

use std::str::FromStr;

use crate::StateOptions;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outputter {
    #[default]
    Nested,
    Json,
    Yaml,
    Txt,
    Raw,
    Pprint,
    Quiet,
    Key,
    Table,
    NewlineValuesOnly,
    Highstate,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// For JSON, YAML and `pprint`.
    pub indent: Option<Indent>,
    pub color: bool,
    /// The minion's retcode was not 0, which turns the nested outputter's keys red.
    pub failed: bool,
    /// Salt's `strip_colors: False`: the nested outputter lets a value's own colours through.
    /// Every other escape stays inert.
    pub keep_colors: bool,
    pub states: StateOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indent {
    /// A negative number: JSON on one line, YAML in brackets.
    Compact,
    Spaces(u8),
    /// `pretty`: JSON with its keys sorted.
    Pretty,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("there is no outputter named {0:?}; try {known}", known = NAMES.map(|(name, _)| name).join(", "))]
    UnknownOutputter(String),
    #[error("{0:?} is not an indent; give a number up to 255, -1 for none, or `pretty`")]
    BadIndent(String),
    #[error("{0:?} is none of full, terse, mixed and changes, with or without _id")]
    BadStateOutput(String),
}

pub(crate) const NAMES: [(&str, Outputter); 11] = [
    ("nested", Outputter::Nested),
    ("json", Outputter::Json),
    ("yaml", Outputter::Yaml),
    ("txt", Outputter::Txt),
    ("raw", Outputter::Raw),
    ("pprint", Outputter::Pprint),
    ("quiet", Outputter::Quiet),
    ("key", Outputter::Key),
    ("table", Outputter::Table),
    ("newline_values_only", Outputter::NewlineValuesOnly),
    ("highstate", Outputter::Highstate),
];

impl FromStr for Outputter {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let mut names = NAMES.into_iter().chain([("text", Self::Txt)]);
        let found = names.find_map(|(known, outputter)| (known == name).then_some(outputter));
        found.ok_or_else(|| Error::UnknownOutputter(name.into()))
    }
}

impl FromStr for Indent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text.parse(), text.parse::<i64>()) {
            (Ok(spaces), _) => Ok(Self::Spaces(spaces)),
            (_, Ok(..0)) => Ok(Self::Compact),
            _ if text == "pretty" => Ok(Self::Pretty),
            _ => Err(Error::BadIndent(text.into())),
        }
    }
}
