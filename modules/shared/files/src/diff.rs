//! Unified diffs.

use similar::TextDiff;

use crate::document::printable;

/// Stands for a diff that the user does not want to see.
pub const HIDDEN: &str = "<show_changes=False>";

/// For contents that differ. A binary one is only named.
pub fn of_bytes(old: &[u8], new: &[u8], names: [&str; 2]) -> String {
    match (old.contains(&0), new.contains(&0)) {
        (true, true) => "Replace binary file".to_owned(),
        (true, false) => "Replace binary file with text file".to_owned(),
        (false, true) => "Replace text file with binary file".to_owned(),
        _ => unified(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new), names),
    }
}

pub fn unified(old: &str, new: &str, [old_name, new_name]: [&str; 2]) -> String {
    let diff = TextDiff::from_lines(old, new);
    printable(&diff.unified_diff().header(old_name, new_name).to_string())
}
