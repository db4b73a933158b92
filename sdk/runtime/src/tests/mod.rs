//! The macros' output and the capabilities' wrappers, run on the test kit.

mod capabilities;
mod files;
mod functions;
