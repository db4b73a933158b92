//! Exit statuses beside 0 and 1. They are Salt's, but for the one after a signal.

use std::process::ExitCode;

use brine_protocol::operator::RefusalKind;

use crate::client::refusal_kind;

/// Nothing ran, because of the target.
pub const NO_MATCH: u8 = 2;
/// The command lacks a part.
pub const INCOMPLETE: u8 = 42;
/// The command line cannot be read.
pub const USAGE_ERROR: u8 = 64;
pub const INTERRUPTED: u8 = 130;

pub fn code_for(error: &anyhow::Error) -> ExitCode {
    match refusal_kind(error) {
        Some(RefusalKind::NoMatch | RefusalKind::MalformedTarget) => NO_MATCH.into(),
        _ => ExitCode::FAILURE,
    }
}
