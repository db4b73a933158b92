//! Python's regular expressions, run by `fancy-regex` with a limit on backtracking.

mod escapes;
mod translate;

use fancy_regex::{Regex, RegexBuilder};

use crate::Error;
use translate::translate;

/// The most backtracking in one search with [`python_regex`], whose text may be a whole file.
const MAX_SEARCH_STEPS: usize = 1_000_000;
/// The most backtracking for a target, which is tried on every minion.
const MAX_TARGET_STEPS: usize = 100_000;
/// The most states of one regex, or of all in a target. Each takes about 50 bytes.
const MAX_STATES: usize = 1_000_000;
/// What even an empty regex takes, as so many states.
const LEAST_STATES: usize = 200;

/// Compiles `pattern` as Python's `re` reads it. Flags go in front: `(?im)^a`.
///
/// The result searches, as `re.search` does, and fails instead of backtracking without end.
pub fn python_regex(pattern: &str) -> Result<Regex, Error> {
    build(pattern, &Budget::default().translate(pattern)?, MAX_SEARCH_STEPS)
}

/// The states spent so far. The library bounds each of its automata, but not how many it builds.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn check(&self) -> Result<(), Error> {
        match self.0 {
            ..=MAX_STATES => Ok(()),
            _ => Err(Error::new(format!(
                "the regexes need more than {MAX_STATES} states; repeat less, or start with (?a)"
            ))),
        }
    }

    fn translate(&mut self, pattern: &str) -> Result<String, Error> {
        let (translated, states) = translate(pattern)?;
        self.0 = self.0.saturating_add(states.max(LEAST_STATES));
        self.check().map(|()| translated)
    }
}

/// Python's `re.match`: anchored at the start only.
#[derive(Debug)]
pub struct PrefixRegex {
    pattern: String,
    regex: Box<Regex>,
}

impl PrefixRegex {
    pub fn new(pattern: &str, budget: &mut Budget) -> Result<Self, Error> {
        Self::with_flags(pattern, "", budget)
    }

    pub fn ignoring_case(pattern: &str, budget: &mut Budget) -> Result<Self, Error> {
        Self::with_flags(pattern, "i", budget)
    }

    fn with_flags(pattern: &str, flags: &str, budget: &mut Budget) -> Result<Self, Error> {
        let anchored = format!(r"\A(?{flags}:{})", budget.translate(pattern)?);
        let regex = Box::new(build(pattern, &anchored, MAX_TARGET_STEPS)?);
        Ok(Self { pattern: pattern.to_owned(), regex })
    }

    pub fn matches(&self, text: &str) -> Result<bool, Error> {
        self.regex.is_match(text).map_err(|_| {
            let message =
                format!("this regex needs more than {MAX_TARGET_STEPS} steps; simplify it");
            Error::at(&self.pattern, 0, message)
        })
    }
}

fn build(pattern: &str, translated: &str, steps: usize) -> Result<Regex, Error> {
    RegexBuilder::new(translated).backtrack_limit(steps).build().map_err(|error| {
        // The library's own position is one in the translation.
        let cause = match error {
            fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
            other => other.to_string(),
        };
        Error::at(pattern, 0, format!("this regex cannot be compiled: {cause}"))
    })
}
