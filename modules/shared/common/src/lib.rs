//! What many of the bundled modules need, and the SDK is too general to have.

pub mod arguments;
pub mod command_line;
pub mod kernel;
pub mod manifests;
pub mod programs;
