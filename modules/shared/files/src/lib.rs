//! Paths, owners, text files and sources, for the modules that work on files.

pub mod checksum;
pub mod copy;
pub mod diff;
pub mod document;
pub mod listing;
pub mod path;
pub mod permissions;
pub mod source;
pub mod walk;
pub mod whole;
