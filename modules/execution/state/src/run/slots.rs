//! Slots: `__slot__:salt:user.info(ana).home ~ /bin` is worked out just before its state runs.

use brine_sdk::calls::Call;
use brine_sdk::{Context, Result, Value, ensure};

const PREFIX: &str = "__slot__:salt:";

pub fn fill(value: &mut Value) -> Result<()> {
    match value {
        Value::List(items) => items.iter_mut().try_for_each(fill),
        Value::Map(map) => map.values_mut().try_for_each(fill),
        Value::Str(text) if text.starts_with(PREFIX) => {
            *value = evaluate(&text[PREFIX.len()..]).context("in a slot")?;
            Ok(())
        }
        _ => Ok(()),
    }
}

fn evaluate(slot: &str) -> Result<Value> {
    let (function, rest) = slot.split_once('(').context("expected `module.function(...)`")?;
    let (arguments, rest) = split_arguments(rest).context("the `(` is never closed")?;
    let mut call = Call::new(function.trim());
    for argument in arguments.into_iter().filter(|argument| !argument.trim().is_empty()) {
        let is_name = |name: &str| name.trim().chars().all(|c| c.is_alphanumeric() || c == '_');
        call = match argument.split_once('=') {
            Some((name, text)) if is_name(name) => call.keyword(name.trim(), unquoted(text)),
            _ => call.arg(unquoted(argument)),
        };
    }
    let (path, suffix) = rest.split_once('~').unwrap_or((rest, ""));
    let mut value = call.reply()?.value;
    if let Some(path) = path.trim().strip_prefix('.') {
        value = value.traverse(path, ".").cloned().unwrap_or_default();
    }
    if suffix.is_empty() {
        return Ok(value);
    }
    ensure!(value.as_str().is_some(), "`~` adds to text, not to {}", value.kind());
    Ok(format!("{value}{}", unquoted(suffix)).into())
}

/// The arguments up to the closing bracket, and what follows that.
fn split_arguments(text: &str) -> Option<(Vec<&str>, &str)> {
    let (mut arguments, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    for (at, c) in text.char_indices() {
        match (c, quote) {
            (_, Some(open)) => quote = quote.filter(|_| c != open),
            ('"' | '\'', _) => quote = Some(c),
            ('(' | '[' | '{', _) => depth += 1,
            (',' | ')', _) if depth == 0 => {
                arguments.push(&text[start..at]);
                start = at + 1;
                if c == ')' {
                    return Some((arguments, &text[start..]));
                }
            }
            (')' | ']' | '}', _) => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}
