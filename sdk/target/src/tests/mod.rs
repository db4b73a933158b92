//! Tests through the crate's public interface.

mod recorded;
mod regexes;
mod targets;
