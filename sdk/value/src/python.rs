//! Values as Python prints and judges them, which is what Salt's users see.

use std::fmt::{self, Display, Formatter, Write};

use crate::Value;

impl Value {
    /// Python's `bool(value)`.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
        }
    }

    /// Python's `repr(value)`.
    pub fn repr(&self) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Str(text) => write_quoted(f, text.chars(), |c| !is_printable(c)),
            other => other.fmt(f),
        })
    }
}

/// Python's `str(value)`.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("None"),
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Int(number) => write!(f, "{number}"),
            Self::Float(number) => write_float(f, *number),
            Self::Str(text) => f.write_str(text),
            Self::Bytes(bytes) => {
                f.write_char('b')?;
                let chars = bytes.iter().copied().map(char::from);
                write_quoted(f, chars, |c| !(' '..='~').contains(&c))
            }
            Self::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{}", comma(index), item.repr())?;
                }
                f.write_char(']')
            }
            Self::Map(map) => {
                f.write_char('{')?;
                for (index, (key, value)) in map.iter().enumerate() {
                    write!(f, "{}{}: {}", comma(index), key.repr(), value.repr())?;
                }
                f.write_char('}')
            }
        }
    }
}

fn write_float(f: &mut Formatter, number: f64) -> fmt::Result {
    if number.is_nan() {
        return f.write_str("nan");
    }
    // Rust and Python switch to an exponent at the same sizes, and spell it differently.
    let shortest = format!("{number:?}");
    match shortest.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => write!(f, "{digits}e-{exponent:0>2}"),
            None => write!(f, "{digits}e+{exponent:0>2}"),
        },
        None => f.write_str(&shortest),
    }
}

fn is_printable(c: char) -> bool {
    let invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || invisible)
}

fn write_quoted(
    f: &mut Formatter,
    chars: impl Iterator<Item = char> + Clone,
    needs_escape: fn(char) -> bool,
) -> fmt::Result {
    let has = |quote| chars.clone().any(|c| c == quote);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for c in chars {
        match c {
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            _ if c == quote || c == '\\' => write!(f, "\\{c}")?,
            '\0'..='\u{ff}' if needs_escape(c) => write!(f, "\\x{:02x}", u32::from(c))?,
            _ if needs_escape(c) => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char(quote)
}

/// Python's `splitlines`.
pub fn split_lines(mut rest: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    let is_break =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (end, mark) = rest.match_indices(is_break).next().unwrap_or((rest.len(), ""));
        let next = end + if rest[end..].starts_with("\r\n") { 2 } else { mark.len() };
        let line = &rest[..if keep_ends { next } else { end }];
        rest = &rest[next..];
        (next > 0).then_some(line)
    })
}

#[cfg(test)]
mod tests {
    use crate::{Value, map};

    #[test]
    fn prints_as_python_does() {
        let list = vec![
            Value::Null,
            true.into(),
            1e16.into(),
            0.00001.into(),
            2.0.into(),
            "it's\n\u{1b}ż".into(),
            Value::Bytes(vec![b'a', 0xff]),
        ];
        assert_eq!(
            Value::from(map! { 1 => list }).to_string(),
            r#"{1: [None, True, 1e+16, 1e-05, 2.0, "it's\n\x1bż", b'a\xff']}"#
        );
    }
}
