//! The files to pack.

use brine_common::arguments::words;
use brine_files::walk;
use brine_sdk::{Result, Value};

/// As in a shell, a glob that matches nothing stays, for the archiver to complain of.
pub fn expand(sources: &Value, base: Option<&str>) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for source in words(sources) {
        let found = match base {
            _ if !walk::is_glob(&source) => Vec::new(),
            Some(base) if !source.starts_with('/') => walk::expand_in(base, &source)?,
            _ => walk::expand(&source)?,
        };
        paths.extend(if found.is_empty() { vec![source] } else { found });
    }
    Ok(paths)
}
