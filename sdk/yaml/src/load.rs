//! From a document's text to its value.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use brine_value::{Map, Value};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use crate::Error;
use crate::mend::{indent_of, mend};
use crate::scalar::{Dialect, resolve};

/// The longest document.
pub const MAX_BYTES: usize = 16 << 20;
/// The deepest nesting of lists and mappings, aliases included.
pub const MAX_DEPTH: usize = 64;
/// The most memory that a document's anchors and aliases may copy.
const MAX_ALIAS_BYTES: usize = 64 << 20;

/// Reads one document. One that is empty, or all comments, is [`Value::Null`].
pub fn load(text: &str) -> Result<Value, Error> {
    load_as(text, Dialect::File)
}

pub fn load_as(text: &str, dialect: Dialect) -> Result<Value, Error> {
    if text.len() > MAX_BYTES {
        let message = format!("the document is longer than {} MiB", MAX_BYTES >> 20);
        return Err(Error::after("", message));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let text = match text.contains('\r') {
        true => Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")),
        false => Cow::Borrowed(text),
    };
    if let Some((before, _)) = text.split_once('\0') {
        let message = "found a NUL character; if the file is UTF-16, save it as UTF-8";
        return Err(Error::after(before, message));
    }
    Loader::new(&text, dialect).document().or_else(|error| {
        let Some(mended) = mend(&text) else {
            return Err(error);
        };
        Loader::new(&mended, dialect).document().map_err(|mut error| {
            let indent = |text: &str| text.lines().nth(error.line - 1).map_or(0, indent_of);
            let added = indent(&mended).saturating_sub(indent(&text));
            error.column = error.column.saturating_sub(added).max(1);
            error
        })
    })
}

struct Loader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    dialect: Dialect,
    anchors: HashMap<usize, Node>,
    copied_bytes: usize,
}

/// A value, with what a copy of it would cost.
#[derive(Clone)]
struct Node {
    value: Value,
    size: Size,
}

#[derive(Clone, Copy)]
struct Size {
    bytes: usize,
    depth: usize,
}

impl Size {
    const COLLECTION: Self = Self { bytes: size_of::<Value>(), depth: 1 };

    fn of_scalar(text: &str) -> Self {
        Self { bytes: size_of::<Value>() + text.len(), depth: 0 }
    }

    /// Counts `child` as a part of this collection.
    fn adopt(&mut self, child: Node) -> Value {
        self.bytes += child.size.bytes;
        self.depth = self.depth.max(child.size.depth + 1);
        child.value
    }
}

impl<'a> Loader<'a> {
    fn new(text: &'a str, dialect: Dialect) -> Self {
        Self {
            text,
            parser: Parser::new_from_str(text),
            dialect,
            anchors: HashMap::new(),
            copied_bytes: 0,
        }
    }

    fn document(mut self) -> Result<Value, Error> {
        let mut root = None;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(root.unwrap_or_default()),
                (Event::DocumentStart(_), at) if root.is_some() => {
                    return Err(Error::at(
                        at,
                        "a second document starts here; only one is allowed",
                    ));
                }
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, at) => root = Some(self.node(event, at, 0)?.value),
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Marker), Error> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(cause)) => Err(Error::explain(&cause, self.text)),
            None => Err(Error::after(self.text, "the document ends too early")),
        }
    }

    /// Reads the node that `event` starts, inside `depth` collections.
    fn node(&mut self, event: Event<'a>, at: Marker, depth: usize) -> Result<Node, Error> {
        let (node, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, at, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let size = Size::of_scalar(&text);
                let value = match (tag_name(tag.as_deref()), style) {
                    (Some(tag), _) => tagged(&tag, &text).map_err(|why| Error::at(at, why))?,
                    (None, ScalarStyle::Plain) => {
                        resolve(&text, self.dialect).unwrap_or_else(|| (*text).into())
                    }
                    (None, _) => Value::Str(text.into_owned()),
                };
                (Node { value, size }, anchor)
            }
            _ if depth == MAX_DEPTH => return Err(Error::too_deep(at)),
            Event::SequenceStart(anchor, tag) => {
                check_tag(tag.as_deref(), &["!!seq", "!!python/tuple"], "a list", at)?;
                (self.list(depth + 1)?, anchor)
            }
            Event::MappingStart(anchor, tag) => {
                check_tag(tag.as_deref(), &["!!map", "!!omap", "!!set"], "a mapping", at)?;
                (self.mapping(depth + 1)?, anchor)
            }
            _ => return Err(Error::at(at, "expected a value")),
        };
        // The parser numbers anchors from 1.
        if anchor != 0 {
            self.pay_for_copy(node.size, at)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, at: Marker, depth: usize) -> Result<Node, Error> {
        let Some(size) = self.anchors.get(&anchor).map(|node| node.size) else {
            return Err(Error::at(at, "this alias is inside the value that it names"));
        };
        if depth + size.depth > MAX_DEPTH {
            return Err(Error::too_deep(at));
        }
        self.pay_for_copy(size, at)?;
        Ok(self.anchors[&anchor].clone())
    }

    fn pay_for_copy(&mut self, size: Size, at: Marker) -> Result<(), Error> {
        self.copied_bytes += size.bytes;
        if self.copied_bytes > MAX_ALIAS_BYTES {
            let limit = MAX_ALIAS_BYTES >> 20;
            return Err(Error::at(at, format!("aliases expand to more than {limit} MiB")));
        }
        Ok(())
    }

    fn list(&mut self, depth: usize) -> Result<Node, Error> {
        let (mut items, mut size) = (Vec::new(), Size::COLLECTION);
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => {
                    return Ok(Node { value: Value::List(items), size });
                }
                (event, at) => items.push(size.adopt(self.node(event, at, depth)?)),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Node, Error> {
        let (mut own, mut merged, mut size) = (Map::new(), Map::new(), Size::COLLECTION);
        // The line of each key of `own`, by position.
        let mut lines = Vec::new();
        loop {
            let (event, at) = self.next()?;
            let key = match event {
                Event::MappingEnd => break,
                // Usually a template variable that was empty.
                Event::Scalar(text, ScalarStyle::Plain, _, None) if text.is_empty() => {
                    return Err(Error::at(at, "a key is missing before this `:`"));
                }
                Event::Scalar(text, ScalarStyle::Plain, _, None) if text == "<<" => {
                    let sources = size.adopt(self.next_node(depth)?);
                    merge(&mut merged, sources).map_err(|why| Error::at(at, why))?;
                    continue;
                }
                event => size.adopt(self.node(event, at, depth)?),
            };
            if matches!(key, Value::List(_) | Value::Map(_)) {
                return Err(Error::at(at, format!("{} cannot be a key", key.kind())));
            }
            if let Some(first) = own.get_index_of(&key) {
                let (key, first) = (key.repr(), lines[first]);
                return Err(Error::at(
                    at,
                    format!("duplicate key {key}, first used on line {first}"),
                ));
            }
            lines.push(at.line());
            own.insert(key, size.adopt(self.next_node(depth)?));
        }
        if !merged.is_empty() {
            merged.retain(|key, _| !own.contains_key(key));
            merged.extend(own);
            own = merged;
        }
        Ok(Node { value: Value::Map(own), size })
    }

    fn next_node(&mut self, depth: usize) -> Result<Node, Error> {
        let (event, at) = self.next()?;
        self.node(event, at, depth)
    }
}

/// Applies `<<: sources`. Of a list of mappings, the earlier ones win.
fn merge(merged: &mut Map, sources: Value) -> Result<(), String> {
    let sources = match sources {
        Value::List(sources) => sources,
        source => vec![source],
    };
    for source in sources.into_iter().rev() {
        match source {
            Value::Map(entries) => merged.extend(entries),
            other => return Err(format!("`<<` merges mappings, but found {}", other.kind())),
        }
    }
    Ok(())
}

/// A tag as people write it. The bare `!` says nothing.
fn tag_name(tag: Option<&Tag>) -> Option<String> {
    let name = tag.map(|tag| format!("{}{}", tag.handle, tag.suffix))?;
    (name != "!").then(|| name.replacen("tag:yaml.org,2002:", "!!", 1))
}

fn check_tag(tag: Option<&Tag>, known: &[&str], kind: &str, at: Marker) -> Result<(), Error> {
    match tag_name(tag) {
        Some(name) if !known.contains(&name.as_str()) => {
            Err(Error::at(at, format!("the tag {name:?} is not supported on {kind}")))
        }
        _ => Ok(()),
    }
}

/// Errors leave the text out, since it may be a secret.
fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    let resolved = || resolve(&text.to_ascii_lowercase(), Dialect::File);
    let value = match tag {
        "!!str" | "!!python/unicode" | "!!timestamp" => Some(text.into()),
        "!!null" => Some(Value::Null),
        "!!bool" => resolved().filter(|value| matches!(value, Value::Bool(_))),
        "!!int" => resolved()
            .filter(|value| matches!(value, Value::Int(_)))
            .or_else(|| text.parse().map(Value::Int).ok()),
        "!!float" => resolved()
            .filter(|value| matches!(value, Value::Float(_)))
            .or_else(|| text.replace('_', "").parse().map(Value::Float).ok()),
        "!!binary" => {
            let compact: String = text.split_ascii_whitespace().collect();
            BASE64.decode(compact).map(Value::Bytes).ok()
        }
        _ => return Err("unknown tag; quote text that starts with `!`".into()),
    };
    value.ok_or_else(|| format!("this is not a valid {tag}"))
}
