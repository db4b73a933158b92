//! JSON, spaced as Python's `json.dumps` does it, and always valid.

use std::iter::repeat_n;

use brine_value::Value;

use crate::Indent;
use crate::nested::sorted;
use crate::text::{is_control, printed};

pub fn render(data: &Value, indent: Option<Indent>) -> String {
    let step = match indent {
        Some(Indent::Compact) => None,
        Some(Indent::Spaces(spaces)) => Some(spaces.into()),
        Some(Indent::Pretty) | None => Some(4),
    };
    let mut json = Json { out: String::new(), step, sort_keys: indent == Some(Indent::Pretty) };
    json.value(data, 0);
    json.out
}

struct Json {
    out: String,
    /// `None` keeps everything on one line.
    step: Option<usize>,
    sort_keys: bool,
}

impl Json {
    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::List(items) => {
                self.collection(['[', ']'], items.iter().map(|item| (None, item)), depth)
            }
            Value::Map(map) => {
                let entries = if self.sort_keys { sorted(map) } else { map.iter().collect() };
                let entries = entries.into_iter().map(|(key, value)| (Some(key), value));
                self.collection(['{', '}'], entries, depth);
            }
            scalar => match bare(scalar) {
                Some(word) => self.out += &word,
                None => self.quoted(scalar),
            },
        }
    }

    fn collection<'a>(
        &mut self,
        [open, close]: [char; 2],
        entries: impl ExactSizeIterator<Item = (Option<&'a Value>, &'a Value)>,
        depth: usize,
    ) {
        let count = entries.len();
        self.out.push(open);
        for (index, (key, value)) in entries.enumerate() {
            if index > 0 {
                self.out += if self.step.is_some() { "," } else { ", " };
            }
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.quoted(key);
                self.out += ": ";
            }
            self.value(value, depth + 1);
        }
        if count > 0 {
            self.new_line(depth);
        }
        self.out.push(close);
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(step) = self.step {
            self.out.push('\n');
            self.out.extend(repeat_n(' ', step * depth));
        }
    }

    fn quoted(&mut self, value: &Value) {
        let text = match (value, bare(value)) {
            (_, Some(word)) => word.into(),
            (Value::Float(number), _) if number.is_nan() => "NaN".into(),
            (Value::Float(number), _) => {
                if *number > 0.0 { "Infinity" } else { "-Infinity" }.into()
            }
            _ => printed(value),
        };
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                '\n' => self.out += "\\n",
                '\r' => self.out += "\\r",
                '\t' => self.out += "\\t",
                '\x08' => self.out += "\\b",
                '\x0c' => self.out += "\\f",
                _ if is_control(c) => self.out += &format!("\\u{:04x}", u32::from(c)),
                _ => self.out.push(c),
            }
        }
        self.out.push('"');
    }
}

/// The values that JSON writes without quotes.
fn bare(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some("null".into()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Int(_) => Some(value.to_string()),
        Value::Float(number) if number.is_finite() => Some(value.to_string()),
        _ => None,
    }
}
