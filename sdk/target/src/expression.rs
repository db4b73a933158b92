//! A target as it was typed.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use brine_value::Value;
use serde::{Deserialize, Serialize};

use crate::{Error, words};

pub const DEFAULT_DELIMITER: &str = ":";

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    pub kind: Kind,
    pub text: String,
    /// What separates the keys of a grain or pillar target. Compound targets name their own.
    pub delimiter: String,
}

impl Expression {
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), delimiter: DEFAULT_DELIMITER.into() }
    }

    /// A target that was given as data, where ids and compound words may come as a list.
    pub fn from_value(kind: Kind, value: &Value) -> Result<Self, Error> {
        let text = match (kind, value) {
            // As in Salt, only text names a minion.
            (Kind::List, Value::List(ids)) => {
                words::join(ids.iter().filter_map(Value::as_str), ',')
            }
            (Kind::Compound, Value::List(items)) => {
                words::join(items.iter().map(Value::to_string), ' ')
            }
            (_, Value::Null | Value::Bytes(_) | Value::List(_) | Value::Map(_)) => {
                return Err(Error::new(format!("a {kind} target cannot be {}", value.kind())));
            }
            (_, scalar) => scalar.to_string(),
        };
        Ok(Self::new(kind, text))
    }
}

/// Salt's `tgt_type`.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Glob,
    Pcre,
    List,
    Grain,
    GrainPcre,
    Pillar,
    PillarPcre,
    PillarExact,
    Ipcidr,
    Nodegroup,
    Compound,
}

impl Kind {
    const ALL: [Self; 11] = [
        Self::Glob,
        Self::Pcre,
        Self::List,
        Self::Grain,
        Self::GrainPcre,
        Self::Pillar,
        Self::PillarPcre,
        Self::PillarExact,
        Self::Ipcidr,
        Self::Nodegroup,
        Self::Compound,
    ];
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|kind| kind.to_string() == name).ok_or_else(|| {
            let known = Self::ALL.map(|kind| kind.to_string()).join(", ");
            Error::new(format!("unknown kind of target {name:?}; the kinds are {known}"))
        })
    }
}
