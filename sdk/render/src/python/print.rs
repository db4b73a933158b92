//! Objects as text: Python's `str` and `repr`, and its `json.dumps`.

use std::fmt::Write;
use std::rc::Rc;

use super::{Heap, Object, append, deeper, repeat};
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) enum Notation {
    Python,
    /// Python's, but as `{{ }}` has it in Salt: a mapping's multi-line strings are valid YAML.
    Output,
    /// Python's, with the keys of mappings in order.
    Sorted,
    Json(Json),
}

#[derive(Clone, Copy)]
pub(crate) struct Json {
    pub sort_keys: bool,
    pub indent: Option<usize>,
    pub ensure_ascii: bool,
}

impl Heap {
    /// Python's `str(object)`.
    pub fn text(&self, object: &Object) -> Result<Rc<str>> {
        self.text_in(object, Notation::Python)
    }

    pub fn text_in(&self, object: &Object, notation: Notation) -> Result<Rc<str>> {
        self.scan(object)?;
        Ok(match object {
            Object::Str(text) => text.clone(),
            Object::Omitted => "".into(),
            Object::Special(_) => self.export(object)?.to_string().into(),
            other => self.spell(other, notation)?.into(),
        })
    }

    /// Writes `object` as a literal, so a string gets quotes.
    pub fn spell(&self, object: &Object, notation: Notation) -> Result<String> {
        let mut printer = Printer { heap: self, notation, out: String::new() };
        printer.object(object, 0)?;
        self.allocate(printer.out.len()).map(|()| printer.out)
    }
}

struct Printer<'a> {
    heap: &'a Heap,
    notation: Notation,
    out: String,
}

impl Printer<'_> {
    fn object(&mut self, object: &Object, depth: usize) -> Result<()> {
        let (open, close) = match (object, self.notation) {
            (Object::Dict(_), _) => ("{", "}"),
            (Object::List(_), _) | (Object::Tuple(_), Notation::Json(_)) => ("[", "]"),
            (Object::Tuple(_), _) => ("(", if object.len()? == 1 { ",)" } else { ")" }),
            _ => return self.scalar(object),
        };
        append(&mut self.out, open)?;
        let is_dict = matches!(object, Object::Dict(_));
        let members = self.members(object)?;
        for (index, member) in members.iter().enumerate() {
            self.separate(index > 0, depth + 1)?;
            let value = if is_dict { self.entry(object, member)? } else { Some(member.clone()) };
            if let Some(value) = value {
                self.object(&value, deeper(depth)?)?;
            }
        }
        if !members.is_empty() {
            self.separate(false, depth)?;
        }
        append(&mut self.out, close)
    }

    /// A list's items, or a mapping's keys.
    fn members(&self, container: &Object) -> Result<Vec<Object>> {
        let members = self.heap.items(container)?;
        match (container, self.notation) {
            (Object::Dict(_), Notation::Sorted | Notation::Json(Json { sort_keys: true, .. })) => {
                let keyed: Vec<_> = members.into_iter().map(|key| (key.clone(), key)).collect();
                self.heap.sort(&keyed, false)
            }
            _ => Ok(members),
        }
    }

    /// Writes `key: `, and gives the value unless that is written too.
    fn entry(&mut self, dict: &Object, key: &Object) -> Result<Option<Object>> {
        let mut spelled = self.heap.spell(key, self.notation)?;
        if matches!(self.notation, Notation::Json(_)) && key.str().is_err() {
            spelled = json_string(&spelled, false);
        }
        append(&mut self.out, &(spelled + ": "))?;
        match (self.heap.item(dict, key)?, self.notation) {
            (Some(Object::Str(text)), Notation::Output) if text.contains(['\n', '\r', '\t']) => {
                append(&mut self.out, &double_quoted(&text)).map(|()| None)
            }
            (value, _) => Ok(value),
        }
    }

    fn separate(&mut self, comma: bool, depth: usize) -> Result<()> {
        if let Notation::Json(Json { indent: Some(indent), .. }) = self.notation {
            append(&mut self.out, if comma { ",\n" } else { "\n" })?;
            return append(&mut self.out, &repeat(" ", indent.saturating_mul(depth))?);
        }
        append(&mut self.out, if comma { ", " } else { "" })
    }

    fn scalar(&mut self, object: &Object) -> Result<()> {
        use brine_value::Value;
        let text = match (self.heap.export(object)?, self.notation) {
            (Value::Str(text), Notation::Json(json)) => json_string(&text, json.ensure_ascii),
            (Value::Null, Notation::Json(_)) => "null".into(),
            (Value::Bool(flag), Notation::Json(_)) => flag.to_string(),
            (Value::Bytes(_), Notation::Json(_)) => return Err("JSON cannot hold bytes".into()),
            (float @ Value::Float(_), Notation::Json(_)) => {
                float.to_string().replace("nan", "NaN").replace("inf", "Infinity")
            }
            (value, _) => value.repr().to_string(),
        };
        append(&mut self.out, &text)
    }
}

fn json_string(text: &str, ensure_ascii: bool) -> String {
    quoted(text, ("\"\\\n\r\t\x08\x0c", b"\"\\nrtbf"), &|out, c| {
        if c >= ' ' && (c <= '~' || !ensure_ascii) {
            return out.write_char(c);
        }
        c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))
    })
}

/// A YAML string in double quotes, in ASCII on one line.
pub(crate) fn double_quoted(text: &str) -> String {
    let escaped = "\"\\\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}";
    quoted(text, (escaped, b"\"\\0abtnvfreN_LP"), &|out, c| match u32::from(c) {
        0x20..=0x7e => out.write_char(c),
        code @ ..=0xff => write!(out, "\\x{code:02X}"),
        code @ ..=0xffff => write!(out, "\\u{code:04X}"),
        code => write!(out, "\\U{code:08X}"),
    })
}

fn quoted(
    text: &str,
    (escaped, letters): (&str, &[u8]),
    other: &dyn Fn(&mut String, char) -> std::fmt::Result,
) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match escaped.chars().position(|special| special == c) {
            Some(index) => out.extend(['\\', letters[index].into()]),
            // Writing to a string cannot fail.
            None => other(&mut out, c).unwrap_or_default(),
        }
    }
    out + "\""
}
