//! The files to pack.

use brine_sdk::value::glob;
use brine_sdk::{ErrorKind, Result, Value, files};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A list, or names parted by commas.
pub fn names(names: &Value) -> Vec<String> {
    match names {
        Value::Null => Vec::new(),
        Value::List(names) => names.iter().map(Value::to_string).collect(),
        text => (text.to_string().split(',').map(|name| name.trim().to_owned())).collect(),
    }
}

/// As in a shell, a glob that matches nothing stays, for the archiver to complain of.
pub fn expand(sources: &Value, base: Option<&str>) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for source in names(sources) {
        let base = if source.starts_with('/') { Some("") } else { base };
        let found = match base {
            Some(base) if source.contains(WILDCARDS) => matches(&source, base)?,
            _ => Vec::new(),
        };
        paths.extend(if found.is_empty() { vec![source] } else { found });
    }
    Ok(paths)
}

fn matches(pattern: &str, base: &str) -> Result<Vec<String>> {
    // Each is empty, or ends with a slash.
    let mut prefixes = vec![String::new()];
    for step in pattern.split('/') {
        let mut longer = Vec::new();
        for prefix in prefixes {
            let names = match step.contains(WILDCARDS) {
                true => entries_like(step, &format!("{base}/{prefix}"))?,
                false => vec![step.to_owned()],
            };
            longer.extend(names.iter().map(|name| format!("{prefix}{name}/")));
        }
        prefixes = longer;
    }
    let paths = prefixes.iter().filter_map(|prefix| prefix.strip_suffix('/'));
    let existing = paths.filter(|path| files::link_metadata(&format!("{base}/{path}")).is_ok());
    Ok(existing.map(str::to_owned).collect())
}

fn entries_like(pattern: &str, folder: &str) -> Result<Vec<String>> {
    let entries = match files::list(folder) {
        Err(refusal) if refusal.kind() == ErrorKind::Denied => return Err(refusal),
        listing => listing.unwrap_or_default(),
    };
    let is_shown = |name: &String| !name.starts_with('.') || pattern.starts_with('.');
    let names = entries.into_iter().map(|entry| entry.name).filter(is_shown);
    Ok(names.filter(|name| glob::matches(pattern, name)).collect())
}
