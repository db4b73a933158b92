//! Targets of the form `key:key:pattern`, for grains and pillar.
//!
//! The pattern may itself hold the delimiter (`mac:02:00:*`), so only the data tells where the
//! keys end. Every tail of the target is therefore prepared as a pattern.

use std::fmt::Write;

use brine_value::{Map, Value, glob, path};

use crate::Error;
use crate::regex::{Budget, PrefixRegex};

/// The most pieces that the delimiter may cut a target into.
const MAX_PARTS: usize = 32;
/// The most mappings and lists that one target may enter in one minion's data.
const MAX_VISITS: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Mode {
    /// Ignores case.
    Glob,
    /// Ignores case, and matches from the start.
    Regex,
    /// Heeds case, and gives `*` no meaning.
    Exact,
}

#[derive(Debug)]
pub struct Lookup(Vec<Part>);

/// A piece of the target, ready to serve as a key or as the start of the pattern.
#[derive(Debug)]
struct Part {
    key: String,
    /// The key as YAML would have read it: `80`, `true`.
    typed_key: Option<Value>,
    is_star: bool,
    /// The target from this part on.
    tail: String,
    pattern: Pattern,
}

#[derive(Debug)]
enum Pattern {
    LowercaseGlob(String),
    Regex(PrefixRegex),
    BadRegex(Error),
    Exact,
}

impl Lookup {
    pub fn parse(
        text: &str,
        delimiter: &str,
        mode: Mode,
        budget: &mut Budget,
    ) -> Result<Self, Error> {
        if delimiter.is_empty() {
            return Err(Error::new("the delimiter is empty"));
        }
        let keys: Vec<_> = text.split(delimiter).collect();
        if keys.len() < 2 {
            let message = format!("expected {delimiter:?} and a pattern after the key");
            return Err(Error::at(text, text.len(), message));
        }
        if keys.len() > MAX_PARTS {
            return Err(Error::new(format!("a key path has more than {MAX_PARTS} parts")));
        }
        let mut parts = Vec::new();
        let mut start = 0;
        for key in keys {
            let tail = &text[start..];
            let pattern = match mode {
                Mode::Glob => Pattern::LowercaseGlob(tail.to_lowercase()),
                Mode::Regex if start > 0 => PrefixRegex::ignoring_case(tail, budget)
                    .map_err(|error| error.within(text, start))
                    .map_or_else(Pattern::BadRegex, Pattern::Regex),
                // The first part is always a key.
                Mode::Regex | Mode::Exact => Pattern::Exact,
            };
            let is_star = key == "*" && mode != Mode::Exact;
            parts.push(Part {
                key: key.into(),
                typed_key: path::typed_key(key),
                is_star,
                tail: tail.into(),
                pattern,
            });
            start += key.len() + delimiter.len();
        }
        budget.check()?;
        check_regex(&parts)?;
        Ok(Self(parts))
    }

    /// `None` unless it can only be this text.
    pub fn first_key(&self) -> Option<&str> {
        let first = self.0.first().filter(|first| !first.is_star && first.typed_key.is_none());
        first.map(|first| first.key.as_str())
    }

    pub fn matches(&self, data: &Value) -> Result<bool, Error> {
        match data {
            Value::Map(map) if !map.is_empty() => Search::default().below(map, &self.0),
            _ => Ok(false),
        }
    }
}

/// Fails unless some tail is a valid regex. One that starts inside brackets does not count.
fn check_regex(parts: &[Part]) -> Result<(), Error> {
    let bracketed = parts[1..].iter().position(|part| part.key.contains(['(', '[']));
    let mut fault = Ok(());
    for part in parts[1..].iter().take(bracketed.map_or(usize::MAX, |at| at + 1)) {
        match &part.pattern {
            // A lone `*` is no regex, but it does match any mapping.
            Pattern::BadRegex(error) if part.tail != "*" => fault = Err(error.clone()),
            _ => return Ok(()),
        }
    }
    fault
}

/// One walk through one minion's data. `parts`, what is left of the target, is never empty.
#[derive(Default)]
struct Search {
    visits: usize,
    scratch: String,
}

impl Search {
    /// Takes the first part as a key of `map`.
    fn below(&mut self, map: &Map, parts: &[Part]) -> Result<bool, Error> {
        let [first, rest @ ..] = parts else {
            return Ok(false);
        };
        if rest.is_empty() {
            return Ok(false);
        }
        if first.is_star {
            return self.mapping(map, parts);
        }
        match map.get(first.key.as_str()).or_else(|| map.get(first.typed_key.as_ref()?)) {
            Some(value) => self.value(value, rest),
            None => Ok(false),
        }
    }

    fn value(&mut self, value: &Value, parts: &[Part]) -> Result<bool, Error> {
        match value {
            Value::Map(map) => Ok(!map.is_empty() && self.mapping(map, parts)?),
            Value::List(items) => self.list(items, parts),
            scalar => self.text(scalar, &parts[0]),
        }
    }

    /// A list matches by any of its items, or by the one that an index picks.
    fn list(&mut self, items: &[Value], parts: &[Part]) -> Result<bool, Error> {
        self.visit()?;
        let by_item = any(items, |item| match item {
            Value::Map(map) if self.mapping(map, parts)? => Ok(true),
            _ => self.text(item, &parts[0]),
        })?;
        match (by_index(items, &parts[0]), &parts[1..]) {
            (Some(item), rest @ [_, ..]) if !by_item => self.value(item, rest),
            _ => Ok(by_item),
        }
    }

    /// A mapping matches by the name of a key, or by what is below. A `*` key stands for any
    /// key, or for none.
    fn mapping(&mut self, map: &Map, parts: &[Part]) -> Result<bool, Error> {
        self.visit()?;
        let (any_key, parts) = match parts {
            [first, rest @ ..] if first.is_star && !rest.is_empty() => (true, rest),
            _ => (false, parts),
        };
        let first = &parts[0];
        let below = self.below(map, parts);
        if below == Ok(true)
            || (first.is_star && parts.len() == 1)
            || map.contains_key(first.tail.as_str())
            || any(map.keys(), |key| self.text(key, first))?
        {
            return Ok(true);
        }
        if below.is_err() || !any_key {
            return below;
        }
        any(map.values(), |value| match value {
            Value::Map(map) => self.mapping(map, parts),
            Value::List(items) => any(items, |item| self.text(item, first)),
            scalar => self.text(scalar, first),
        })
    }

    /// Compares `value`, as Python prints it, with the pattern that starts at `part`.
    fn text(&mut self, value: &Value, part: &Part) -> Result<bool, Error> {
        let printed = &mut self.scratch;
        printed.clear();
        write!(printed, "{value}").map_err(|error| Error::new(error.to_string()))?;
        match &part.pattern {
            Pattern::LowercaseGlob(pattern) if printed.is_ascii() => {
                printed.make_ascii_lowercase();
                Ok(glob::matches(pattern, printed))
            }
            Pattern::LowercaseGlob(pattern) => Ok(glob::matches(pattern, &printed.to_lowercase())),
            Pattern::Regex(regex) => regex.matches(printed),
            Pattern::BadRegex(error) if part.tail == "*" => Err(error.clone()),
            Pattern::BadRegex(_) => Ok(false),
            // YAML's `true` prints as `True`.
            Pattern::Exact if value.as_bool().is_some() => {
                Ok(printed.eq_ignore_ascii_case(&part.tail))
            }
            Pattern::Exact => Ok(*printed == part.tail),
        }
    }

    fn visit(&mut self) -> Result<(), Error> {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return Err(Error::new(format!("a key path took more than {MAX_VISITS} steps")));
        }
        Ok(())
    }
}

fn by_index<'a>(items: &'a [Value], part: &Part) -> Option<&'a Value> {
    path::by_index(items, part.typed_key.as_ref()?.as_i64()?.try_into().ok()?)
}

fn any<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    test: impl FnMut(&'a Value) -> Result<bool, Error>,
) -> Result<bool, Error> {
    values.into_iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}
