//! Names and versions that are safe to print and to use as keys.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 64;

/// The part of `cmd.run` before the dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ModuleName(String);

/// A release's label. Brine compares versions only for equality.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(String);

#[derive(Debug, thiserror::Error)]
pub enum InvalidName {
    #[error(
        "{0:?} is no module name: use up to {MAX_LENGTH} of a-z, 0-9 and _, starting with a letter"
    )]
    Module(String),
    #[error("{0:?} is no version: use up to {MAX_LENGTH} letters, digits, dots, - and +")]
    Version(String),
}

impl TryFrom<String> for ModuleName {
    type Error = InvalidName;

    fn try_from(name: String) -> Result<Self, InvalidName> {
        let lowercase = name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.contains(|c: char| c.is_ascii_uppercase());
        match lowercase && is_identifier(&name) {
            true => Ok(Self(name)),
            false => Err(InvalidName::Module(name)),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = InvalidName;

    fn try_from(version: String) -> Result<Self, InvalidName> {
        match is_spelled_with(&version, ".-+") {
            true => Ok(Self(version)),
            false => Err(InvalidName::Version(version)),
        }
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    is_spelled_with(name, "_")
}

fn is_spelled_with(text: &str, punctuation: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    (1..=MAX_LENGTH).contains(&text.len()) && text.chars().all(allowed)
}

macro_rules! as_text {
    ($($name:ty),*) => {$(
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                text.to_owned().try_into()
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }
    )*};
}

as_text!(ModuleName, Version);
