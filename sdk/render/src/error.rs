//! Errors, and the places in templates that they point at.

use std::fmt::{self, Display, Formatter};

/// Why a template failed. It may name files, variables and functions, but never holds data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub place: Place,
    pub message: String,
    /// The includes, imports and macro calls that led to `place`, nearest first.
    pub callers: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: usize,
}

impl Error {
    pub fn new(file: &str, line: usize, message: impl Into<String>) -> Self {
        Self {
            place: Place { file: file.to_owned(), line },
            message: message.into(),
            callers: Vec::new(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        const CALLERS_SHOWN: usize = 8;
        write!(f, "{}: {}", self.place, self.message)?;
        // Runaway recursion repeats a few places hundreds of times.
        let mut shown = vec![&self.place];
        for caller in &self.callers {
            if shown.len() <= CALLERS_SHOWN && !shown.contains(&caller) {
                write!(f, ", from {caller}")?;
                shown.push(caller);
            }
        }
        Ok(())
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl std::error::Error for Error {}

/// Inside the crate an error is only its message: the evaluator knows where it stopped.
pub(crate) type Result<T> = std::result::Result<T, String>;
