//! Users and groups, and command lines for the tools that change them.

mod database;
mod tool;

use brine_common::arguments::words;
use brine_sdk::{Result, Value, ensure};

pub use database::{Account, Group, User};
pub use tool::Tool;

/// A name that no tool takes for an option, or for several names.
pub fn checked_name(name: &str) -> Result<&str> {
    let is_name = !name.is_empty() && !name.starts_with('-') && !name.contains(',');
    ensure!(is_name && fits_a_field(name), "{name:?} cannot be a user's or a group's name");
    Ok(name)
}

/// From a list, or from text with commas.
pub fn checked_names(given: &Value) -> Result<Vec<String>> {
    words(given).iter().map(|name| checked_name(name.trim()).map(str::to_owned)).collect()
}

/// Whether it can stand in a line of /etc/passwd or its kin.
pub fn fits_a_field(text: &str) -> bool {
    !text.contains(|c: char| c == ':' || c.is_control())
}

/// For Salt's parameter `local`.
pub fn refuse_libuser(local: bool) -> Result<()> {
    ensure!(!local, "local=True, which needs libuser's tools, is not supported");
    Ok(())
}

fn checked_root(root: &str) -> Result<&str> {
    ensure!(root.starts_with('/'), "the root '{root}' is no absolute path");
    Ok(root)
}
