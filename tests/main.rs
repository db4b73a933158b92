//! Black-box tests: every one drives the real programs, as a user would.

mod harness;

mod authoring;
mod command_line;
mod daemons;
mod delivery;
mod files;
mod jobs;
mod keys;
mod modules_accounts;
mod modules_core;
mod modules_pkg;
mod modules_system;
mod modules_system_salt;
mod pillar;
mod registry;
mod salt_cases;
mod sandbox;
mod spine;
mod wire;
