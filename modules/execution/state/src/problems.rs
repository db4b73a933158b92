//! What keeps a run from starting, and the places in SLS files that it is blamed on.

use std::fmt::Display;
use std::rc::Rc;

use brine_sdk::Value;
use serde::Deserialize;

const MAX_REPORTED: usize = 100;

/// Salt's return codes.
pub const NOT_COMPILED: i32 = 1;
pub const STATE_FAILED: i32 = 2;
pub const NO_PILLAR: i32 = 5;

/// Gathers every problem, so that one run reports them all.
#[derive(Default)]
pub struct Problems {
    messages: Vec<String>,
    unreported: usize,
    /// A file could not be read, so whatever refers to its states would be blamed wrongly.
    pub is_incomplete: bool,
    pub retcode: Option<i32>,
}

impl Problems {
    pub fn one(message: impl Display) -> Self {
        Self { messages: vec![message.to_string()], ..Self::default() }
    }

    pub fn add(&mut self, message: impl Display) {
        match self.messages.len() < MAX_REPORTED {
            true => self.messages.push(message.to_string()),
            false => self.unreported += 1,
        }
    }

    /// Blames the line of `site` that has `word`.
    pub fn at(&mut self, site: &Site, word: &str, message: impl Display) {
        self.add(std::fmt::from_fn(|f| write!(f, "{}: {message}", site.near(word))));
    }

    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.messages.is_empty() { Ok(value) } else { Err(self) }
    }

    pub fn into_value(mut self) -> Value {
        if self.unreported > 0 {
            self.messages.push(format!("... and {} more", self.unreported));
        }
        self.messages.into()
    }
}

impl From<brine_sdk::Error> for Problems {
    fn from(error: brine_sdk::Error) -> Self {
        Self::one(cause(&error))
    }
}

/// What another module said, without the host's heading or the function's help.
pub fn cause(error: &brine_sdk::Error) -> String {
    let message = error.to_string();
    match message.split_once("\n\n") {
        Some((cause, _help)) if error.kind() == brine_sdk::ErrorKind::Invalid => cause.to_owned(),
        _ => message.strip_prefix("ERROR: ").unwrap_or(&message).to_owned(),
    }
}

/// A rendered file. It is searched only when there is something to blame.
#[derive(Default, Deserialize)]
pub struct Source {
    pub path: String,
    text: String,
    /// For each line of `text`, a line with the `file:line` that it came from.
    places: String,
}

/// Where a key and what is under it were written.
#[derive(Clone)]
pub struct Site {
    source: Rc<Source>,
    /// From the top of the file, as in `extend` and then an id.
    keys: Rc<[String]>,
}

impl Site {
    pub fn of(source: Source) -> Self {
        Self { source: Rc::new(source), keys: Rc::new([]) }
    }

    pub fn under(&self, key: &str) -> Self {
        let keys = self.keys.iter().cloned().chain([key.to_owned()]).collect();
        Self { source: self.source.clone(), keys }
    }

    pub fn path(&self) -> &str {
        &self.source.path
    }

    /// The `file:line` of `word` under the key, or else of the key itself.
    pub fn near(&self, word: &str) -> &str {
        let lines: Vec<&str> = self.source.text.lines().collect();
        let (mut found, mut block) = (0, 0..lines.len());
        for key in self.keys.iter() {
            let keyed = block.clone().filter(|&at| starts_with_key(lines[at], key));
            let Some(at) = keyed.min_by_key(|&at| indent(lines[at])) else { break };
            let is_beyond = |&next: &usize| {
                let rest = lines[next].trim_start();
                indent(lines[next]) <= indent(lines[at])
                    && !(rest.is_empty() || rest.starts_with(['#', '-']))
            };
            (found, block) = (at, at + 1..(at + 1..block.end).find(is_beyond).unwrap_or(block.end));
        }
        let is_it = |line: &str| !line.trim_start().starts_with('#') && has_word(line, word);
        let found = block.find(|&at| is_it(lines[at])).unwrap_or(found);
        match (self.source.places.lines().nth(found), self.path()) {
            (Some(place), _) => place,
            (None, "") => "the call",
            (None, path) => path,
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn starts_with_key(line: &str, key: &str) -> bool {
    let rest = line.trim_start().trim_start_matches(['"', '\'']).strip_prefix(key);
    rest.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
}

pub fn has_word(line: &str, word: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || "_-/".contains(c);
    let stands_alone =
        |(at, _)| !line[..at].ends_with(is_part) && !line[at + word.len()..].starts_with(is_part);
    !word.is_empty() && line.match_indices(word).any(stands_alone)
}
