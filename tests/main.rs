//! Black-box tests: every one drives the real programs, as a user would.

mod harness;

mod modules_core;
mod spine;
