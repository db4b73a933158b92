//! The sandbox, tried by a real compiled guest: `tests/guests/probe`.

mod cache;
mod files;
pub mod harness;
mod limits;
mod network;
mod processes;
mod services;
mod wasi;
