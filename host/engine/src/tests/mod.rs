//! The sandbox, tried by a real compiled guest: `tests/guests/probe`.

mod cache;
mod files;
mod harness;
mod limits;
mod network;
mod processes;
mod services;
mod wasi;
