//! Black-box tests: every one drives the real programs, as a user would.

mod harness;

mod modules_accounts;
mod modules_core;
mod modules_pkg;
mod modules_system;
mod modules_system_salt;
mod spine;
