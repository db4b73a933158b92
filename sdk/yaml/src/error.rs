//! Errors that say where a document is wrong, and what to fix.

use saphyr_parser::{Marker, ScanError};

use crate::MAX_DEPTH;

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
    pub(crate) fn after(before: &str, message: impl Into<String>) -> Self {
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            line: before.matches('\n').count() + 1,
            column: last_line.chars().count() + 1,
            message: message.into(),
        }
    }

    /// Puts the parser's complaint in terms of what to fix.
    pub(crate) fn explain(cause: &ScanError, text: &str) -> Self {
        let at = *cause.marker();
        // A complaint about a tab points at the value that precedes it; any other, at its own line.
        let reach = if cause.info().contains(" tab") { usize::MAX } else { 1 };
        let mut lines = text.lines().zip(1..).skip(at.line().saturating_sub(1)).take(reach);
        let tab = lines.find_map(|(content, line)| {
            let rest = content.trim_start_matches(' ');
            let column = content.len() - rest.len() + 1;
            (rest.starts_with('\t') && !rest.trim().is_empty()).then_some((line, column))
        });
        if let Some((line, column)) = tab {
            let message = "this line is indented with a tab; YAML needs spaces".into();
            return Self { line, column, message };
        }
        // Pasted from a web page, it makes a key run on into the next line, where the parser stumbles.
        let has_content =
            |(line, _): &(&str, _)| !matches!(line.trim().chars().next(), None | Some('#'));
        let earlier = || text.lines().zip(1..).take(at.line()).filter(has_content);
        let mut nearby = earlier().skip(earlier().count().saturating_sub(2));
        let pasted = |(content, line): (&str, _)| {
            Some((line, content.split_once(":\u{a0}")?.0.chars().count() + 2))
        };
        if let Some((line, column)) = nearby.find_map(pasted) {
            let message = "this is a no-break space; YAML needs a plain one after `:`".into();
            return Self { line, column, message };
        }
        match cause.info() {
            "recursion limit exceeded" => Self::too_deep(at),
            "simple key expect ':'" | "simple key expected" => {
                Self::at(at, "expected a `:` after the key that precedes this")
            }
            "mapping values are not allowed in this context" => Self::at(
                at,
                "unexpected `:`; check the indentation, or quote text that has `: ` in it",
            ),
            other => Self::at(at, other),
        }
    }

    pub(crate) fn too_deep(at: Marker) -> Self {
        Self::at(at, format!("nested more than {MAX_DEPTH} levels deep"))
    }

    pub(crate) fn at(at: Marker, message: impl Into<String>) -> Self {
        Self { line: at.line().max(1), column: at.col() + 1, message: message.into() }
    }
}
