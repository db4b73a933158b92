//! A user's command and its environment, which read the same on a minion and over SSH.

use brine_sdk::{Context, Result, Value, ensure};

use crate::arguments::items;

/// Splits a line as a shell would, but expands nothing.
pub fn split(line: &str) -> Result<Vec<String>> {
    // To `shlex`, a word that starts with # begins a comment; to Salt it is a word. No
    // argument can hold a NUL, which is therefore free to stand in for it.
    ensure!(!line.contains('\0'), "a command cannot hold a NUL character");
    let words = shlex::split(&line.replace('#', "\0"));
    let words = words.context("a quote is not closed, or a backslash ends the line")?;
    Ok(words.iter().map(|word| word.replace('\0', "#")).collect())
}

/// The names and values in `env`: a mapping, or a list of them as in state files.
pub fn variables(env: &Value) -> Result<Vec<(String, String)>> {
    let mut variables = Vec::new();
    for entries in items(env) {
        let form = "env must be a mapping, such as env='{NAME: value}', or a list of them";
        for (name, value) in entries.as_map().context(form)? {
            let name = name.to_string();
            ensure!(!name.is_empty() && !name.contains('='), "'{name}' cannot name a variable");
            variables.push((name, if value.is_null() { String::new() } else { value.to_string() }));
        }
    }
    Ok(variables)
}
