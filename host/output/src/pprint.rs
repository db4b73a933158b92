//! Python literals, folded at 80 columns as `pprint.pformat` does it.

use std::iter::repeat_n;

use brine_value::Value;

use crate::Indent;
use crate::nested::sorted;

const WIDTH: usize = 80;
/// Lines hang under their key, so without this one long key would multiply the output.
const MAX_MARGIN: usize = 1024;

pub fn render(data: &Value, indent: Option<Indent>) -> String {
    let step = match indent {
        Some(Indent::Spaces(spaces)) => spaces.into(),
        _ => 1,
    };
    let mut printer = Printer { out: String::new(), step };
    match data {
        // At the top, a string in pieces needs parentheses.
        Value::Str(text) if one_line(data, WIDTH).is_none() => {
            match pieces(text, WIDTH - 1, 1).as_slice() {
                [only] => printer.out += only,
                pieces => printer.out = format!("({})", pieces.join("\n ")),
            }
        }
        _ => printer.value(data, 0, 0),
    }
    printer.out
}

struct Printer {
    out: String,
    step: usize,
}

impl Printer {
    /// Writes `value` from `column`, leaving room for `trailing` brackets or a comma.
    fn value(&mut self, value: &Value, column: usize, trailing: usize) {
        if let Some(line) = one_line(value, WIDTH.saturating_sub(column + trailing)) {
            return self.out += &line;
        }
        match value {
            Value::Str(text) if !text.is_empty() => {
                let pieces = pieces(text, WIDTH.saturating_sub(column), trailing);
                self.out += &pieces.join(&format!("\n{}", " ".repeat(column.min(MAX_MARGIN))));
            }
            Value::List(_) | Value::Map(_) => {
                self.collection(value, column + self.step, trailing + 1)
            }
            other => self.out += &other.repr().to_string(),
        }
    }

    fn collection(&mut self, collection: &Value, column: usize, trailing: usize) {
        let (open, entries, close) = parts(collection);
        self.out.push(open);
        self.out.extend(repeat_n(' ', self.step.saturating_sub(1)));
        for (index, (key, value)) in entries.iter().enumerate() {
            if index > 0 {
                self.out += ",\n";
                self.out.extend(repeat_n(' ', column.min(MAX_MARGIN)));
            }
            let lead = lead(*key);
            self.out += &lead;
            let trailing = if index + 1 == entries.len() { trailing } else { 1 };
            self.value(value, column + lead.chars().count(), trailing);
        }
        self.out.push(close);
    }
}

type Entry<'a> = (Option<&'a Value>, &'a Value);

fn parts(collection: &Value) -> (char, Vec<Entry<'_>>, char) {
    match collection {
        Value::Map(map) => ('{', sorted(map).into_iter().map(|(k, v)| (Some(k), v)).collect(), '}'),
        list => ('[', list.as_list().into_iter().flatten().map(|item| (None, item)).collect(), ']'),
    }
}

fn lead(key: Option<&Value>) -> String {
    key.map(|key| format!("{}: ", key.repr())).unwrap_or_default()
}

/// `value` on one line, if that fits in `room`. Gives up as soon as it cannot.
fn one_line(value: &Value, room: usize) -> Option<String> {
    let line = match value {
        Value::Str(text) if text.chars().nth(room).is_some() => return None,
        Value::List(items) if items.len() > room => return None,
        Value::Map(map) if map.len() > room => return None,
        Value::List(_) | Value::Map(_) => {
            let (open, entries, close) = parts(value);
            let mut line = String::from(open);
            for (index, (key, value)) in entries.into_iter().enumerate() {
                line.extend([if index > 0 { ", " } else { "" }, &lead(key)]);
                line += &one_line(value, room.checked_sub(line.chars().count())?)?;
            }
            line.push(close);
            line
        }
        scalar => scalar.repr().to_string(),
    };
    (line.chars().count() <= room).then_some(line)
}

/// Cuts `text` into literals at line ends, and after the spaces that make each fit in `room`.
fn pieces(text: &str, room: usize, trailing: usize) -> Vec<String> {
    let literal = |text: &str| Value::from(text).repr().to_string();
    let mut pieces = Vec::new();
    let (mut start, mut end) = (0, 0);
    for line in brine_value::split_lines(text, true) {
        for word in words(line) {
            let next = end + word.len();
            let room = if next == text.len() { room.saturating_sub(trailing) } else { room };
            if start < end && literal(&text[start..next]).chars().count() > room {
                pieces.push(literal(&text[start..end]));
                start = end;
            }
            end = next;
        }
        pieces.push(literal(&text[start..end]));
        start = end;
    }
    pieces
}

/// Each word with the spaces that follow it.
fn words(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = line.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        let word = &line[..line.len() - rest.len()];
        line = rest;
        (!word.is_empty()).then_some(word)
    })
}
