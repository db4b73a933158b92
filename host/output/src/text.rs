//! Making a minion's text safe to show, and splitting it as Python does.

use std::borrow::Cow;

use brine_value::Value;

/// Puts a `?` for each character that a terminal would obey. Tabs and line ends stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_harmful = |c| is_control(c) && !matches!(c, '\t' | '\n');
    match text.contains(is_harmful) {
        true => Cow::Owned(text.replace("\r\n", "\n").replace(is_harmful, "?")),
        false => Cow::Borrowed(text),
    }
}

/// As [`inert`], but sequences that only set a colour or a weight stay.
pub fn inert_but_colors(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut safe = inert(pieces.next().unwrap_or_default()).into_owned();
    for piece in pieces {
        let is_color = piece.strip_prefix('[').is_some_and(|codes| {
            codes.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m')
        });
        safe.push(if is_color { '\x1b' } else { '?' });
        safe += &inert(piece);
    }
    safe
}

/// A key or an id, kept to one line so that it cannot pose as other output.
pub fn label(key: &Value) -> String {
    printed(key).replace(|c| is_control(c) && c != '\t', "?")
}

/// Control characters, and those that reorder a line on the screen.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text of a string, or of bytes that are UTF-8.
pub fn as_text(value: &Value) -> Option<&str> {
    match value {
        Value::Bytes(bytes) => str::from_utf8(bytes).ok(),
        other => other.as_str(),
    }
}

/// Text as it is, and anything else as Python prints it.
pub fn printed(value: &Value) -> Cow<'_, str> {
    as_text(value).map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// Python's `splitlines()`.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    brine_value::split_lines(text, false)
}
