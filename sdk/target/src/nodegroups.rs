//! The `nodegroups` option: named targets.

use std::collections::BTreeMap;

use brine_value::Value;
use serde::{Deserialize, Serialize};

use crate::{Error, Expression, Kind, words};

/// As in Salt, a faulty group (a cycle, a bad expression) fails only the targets that use it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Nodegroups(BTreeMap<String, Expression>);

impl Nodegroups {
    /// Reads a mapping from names to definitions, each a string or a list of words.
    pub fn from_value(value: &Value) -> Result<Self, Error> {
        let groups = match value {
            Value::Null => return Ok(Self::default()),
            Value::Map(groups) => groups,
            other => {
                return Err(Error::new(format!(
                    "nodegroups must be a mapping, not {}",
                    other.kind()
                )));
            }
        };
        let read = |(name, definition): (&Value, &Value)| {
            let name = name.to_string();
            let text = text_of(definition).map_err(|error| error.in_nodegroup(&name))?;
            Ok((name, infer(text)))
        };
        groups.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Expression> {
        self.0.get(name)
    }
}

fn text_of(definition: &Value) -> Result<String, Error> {
    let items = definition.as_list().unwrap_or(std::slice::from_ref(definition));
    if let Some(item) = items.iter().find(|item| matches!(item, Value::List(_) | Value::Map(_))) {
        let message = format!("expected a string or a list of strings, found {}", item.kind());
        return Err(Error::new(message));
    }
    match definition {
        Value::Null => Ok(String::new()),
        other => Ok(Expression::from_value(Kind::Compound, other)?.text),
    }
}

/// A definition with no operator, `X@` or `*` is a list of ids, or else one regex.
fn infer(text: String) -> Expression {
    let words = words::split(&text, char::is_whitespace);
    let words: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let is_compound = |word: &&str| {
        matches!(*word, "and" | "or" | "not" | "(" | ")")
            || matches!(
                word.as_bytes(),
                [b'A'..=b'Z', b'@', ..] | [b'G' | b'P' | b'I' | b'J', _, b'@', ..]
            )
            || word.contains('*')
    };
    match words[..] {
        _ if words.is_empty() || words.iter().any(is_compound) => {
            Expression::new(Kind::Compound, text)
        }
        [word] if word.contains(['(', ')', '[', ']', '{', '}', '\\']) => {
            Expression::new(Kind::Pcre, word)
        }
        _ if text.contains('?') => Expression::new(Kind::Compound, text),
        _ => Expression::new(Kind::List, words.join(",")),
    }
}
