//! The words of a command line, which Salt reads as YAML when that seems to be meant.

use brine_value::Value;

use crate::load::load_as;
use crate::scalar::{Dialect, resolve};

/// Reads a word for a parameter that takes any type.
///
/// Numbers, booleans, `None`, `[lists]`, `{mappings}` and quoted strings are converted.
/// Any other word is text, as is one that would lose something: `12:30`, `1.10`, `5 #five`.
pub fn read(word: &str) -> Value {
    convert(word).unwrap_or_else(|| word.into())
}

/// Splits `name=value`.
///
/// A name starts with a letter or `_`, and goes on with those, digits, `.` and `-`. A value is
/// one line that does not start with `=`.
pub fn keyword(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let value = value.strip_suffix('\n').unwrap_or(value);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    (is_name && !value.starts_with('=') && !value.contains('\n')).then_some((name, value))
}

/// The text of a word that is wholly one quoted YAML string on one line, such as `'007'`.
pub fn unquote(word: &str) -> Option<String> {
    if !word.starts_with(['\'', '"']) || !word.ends_with(['\'', '"']) {
        return None;
    }
    match load_whole(word)? {
        Value::Str(text) => Some(text),
        _ => None,
    }
}

fn convert(word: &str) -> Option<Value> {
    let trimmed = word.trim_matches(' ');
    let is_digits = trimmed.chars().all(|c| c.is_ascii_digit() || c == '_');
    if word.contains(['\t', '\r', '\n']) || (is_digits && word.contains('_')) {
        return None;
    }
    match trimmed.chars().next()? {
        _ if word == "None" => Some(Value::Null),
        '[' | '{' if !word.starts_with(' ') => load_whole(word),
        _ if word.contains('#') => None,
        '\'' | '"' => unquote(trimmed).map(Value::Str),
        '!' if trimmed.starts_with("!!") && trimmed.contains(' ') => load_whole(word)
            .filter(|value| !matches!(value, Value::Bytes(_) | Value::List(_) | Value::Map(_))),
        _ => resolve(trimmed, Dialect::Word).or_else(|| {
            let is_padded = trimmed.len() < word.len();
            let plain = is_padded.then(|| load_whole(word))??;
            (plain.as_str() == Some(trimmed)).then_some(plain)
        }),
    }
}

/// Loads a word unless that would fold its lines, or drop its end as a comment.
fn load_whole(word: &str) -> Option<Value> {
    if word.contains(['\r', '\n']) {
        return None;
    }
    let value = load_as(word, Dialect::Word).ok()?;
    // Only a comment can swallow a stray bracket.
    let has_comment = word.contains('#') && load_as(&format!("{word} ]"), Dialect::Word).is_ok();
    (!has_comment).then_some(value)
}
