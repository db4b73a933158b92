//! YAML and command-line words as Salt reads and writes them.
//!
//! Salt's YAML is version 1.1 with changes: `yes` is true, `0644` is 644, dates are text,
//! keys keep their order, and a repeated key is an error.

mod decode;
mod dump;
mod load;
mod mend;
mod scalar;
#[cfg(test)]
mod tests;
pub mod word;

pub use decode::decode;
pub use dump::{Layout, Style, dump};
pub use load::{MAX_ALIAS_BYTES, MAX_BYTES, MAX_DEPTH, load};

/// What is wrong with a document, and where. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Error {
    /// An error at the place that follows the text `before`.
    fn after(before: &str, message: impl Into<String>) -> Self {
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            line: before.matches('\n').count() + 1,
            column: last_line.chars().count() + 1,
            message: message.into(),
        }
    }
}
