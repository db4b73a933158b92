//! The bundled execution modules, called as a user calls them.

mod accounts;
mod archives;
mod commands;
mod edits;
mod failures;
mod files;
mod pkg;
mod queries;
mod scene;
mod system;
mod system_beside_salt;
mod web;

use serde_json::Value;

use crate::harness::Fleet;

fn result(fleet: &Fleet, call: &[&str]) -> Value {
    fleet.call(call).ok().json()["local"].take()
}
