//! Values as YAML, laid out as Salt does it (PyYAML over libyaml).

mod text;
mod writer;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use brine_value::{Map, Value, sorted_entries};

use text::Place;
use writer::Writer;

/// A longer key is written after a `?`.
const LONGEST_SIMPLE_KEY: usize = 128;
/// What makes one line of base64.
const BYTES_PER_LINE: usize = 57;

/// Writes `value` as a document that ends in a newline. Control characters are always escaped.
pub fn dump(value: &Value, style: &Style) -> String {
    let step = if (2..=9).contains(&style.indent) { style.indent } else { 2 };
    let width = if style.width > 2 * step { style.width } else { 80 };
    let mut dumper = Dumper { out: Writer::new(width), style, step };
    dumper.node(value, None, Place::Block);
    dumper.out.finish()
}

#[derive(Clone, Debug)]
pub struct Style {
    pub layout: Layout,
    /// From 2 to 9; any other means 2.
    pub indent: usize,
    /// Lines are folded at the first chance after this column.
    pub width: usize,
    pub sort_keys: bool,
    /// Whether text outside ASCII is written as it is, not escaped.
    pub allow_unicode: bool,
}

/// PyYAML's `default_flow_style`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `False`: an entry on each line.
    Block,
    /// `True`: brackets throughout.
    Flow,
    /// `None`: brackets for the collections that hold only scalars.
    Mixed,
}

impl Default for Style {
    fn default() -> Self {
        Self { layout: Layout::Block, indent: 2, width: 80, sort_keys: true, allow_unicode: true }
    }
}

struct Dumper<'a> {
    out: Writer,
    style: &'a Style,
    step: usize,
}

impl Dumper<'_> {
    /// `outer` is the indentation of the collection that holds `value`.
    fn node(&mut self, value: &Value, outer: Option<usize>, place: Place) {
        let block_indent = outer.map_or(0, |outer| outer + self.step);
        let indent = outer.unwrap_or(0) + self.step;
        match value {
            Value::Null => self.out.word("null"),
            Value::Bool(flag) => self.out.word(&flag.to_string()),
            Value::Int(number) => self.out.word(&number.to_string()),
            Value::Float(number) => self.out.word(&float(*number)),
            Value::Str(text) => text::write(&mut self.out, text, indent, place, self.style),
            Value::Bytes(bytes) => self.binary(bytes, indent, place),
            Value::List(items) if self.is_flow(items.iter(), place) => {
                self.flow_list(items, indent)
            }
            Value::Map(map) if self.is_flow(map.values(), place) => self.flow_map(map, indent),
            // After `key:`, the dashes line up with the key.
            Value::List(items) if !self.out.is_in_margin() => {
                self.block_list(items, outer.unwrap_or(0));
            }
            Value::List(items) => self.block_list(items, block_indent),
            Value::Map(map) => self.block_map(map, block_indent),
        }
    }

    fn is_flow<'v>(
        &self,
        mut items: impl ExactSizeIterator<Item = &'v Value>,
        place: Place,
    ) -> bool {
        let is_scalar =
            |item: &_| !matches!(item, Value::List(_) | Value::Map(_) | Value::Bytes(_));
        place.is_flow()
            || match self.style.layout {
                Layout::Block => items.len() == 0,
                Layout::Flow => true,
                Layout::Mixed => items.all(is_scalar),
            }
    }

    fn entries<'v>(&self, map: &'v Map) -> Vec<(&'v Value, &'v Value)> {
        let sorted = self.style.sort_keys.then(|| sorted_entries(map)).flatten();
        sorted.unwrap_or_else(|| map.iter().collect())
    }

    fn block_list(&mut self, items: &[Value], indent: usize) {
        for item in items {
            self.out.bullet('-', indent);
            self.node(item, Some(indent), Place::Block);
        }
    }

    fn block_map(&mut self, map: &Map, indent: usize) {
        for (key, value) in self.entries(map) {
            if is_simple_key(key) {
                self.out.start_line(indent);
                self.node(key, Some(indent), Place::BlockKey);
                self.out.push(':');
            } else {
                self.out.bullet('?', indent);
                self.node(key, Some(indent), Place::Block);
                self.out.bullet(':', indent);
            }
            self.node(value, Some(indent), Place::Block);
        }
    }

    fn flow_list(&mut self, items: &[Value], indent: usize) {
        self.out.open("[");
        for (index, item) in items.iter().enumerate() {
            self.flow_entry(index, indent);
            self.node(item, Some(indent), Place::Flow);
        }
        self.out.push(']');
    }

    fn flow_map(&mut self, map: &Map, indent: usize) {
        self.out.open("{");
        for (index, (key, value)) in self.entries(map).into_iter().enumerate() {
            self.flow_entry(index, indent);
            if is_simple_key(key) {
                self.node(key, Some(indent), Place::FlowKey);
                self.out.push(':');
            } else {
                self.out.word("?");
                self.node(key, Some(indent), Place::Flow);
                self.out.wrap(indent);
                self.out.word(":");
            }
            self.node(value, Some(indent), Place::Flow);
        }
        self.out.push('}');
    }

    fn flow_entry(&mut self, index: usize, indent: usize) {
        if index > 0 {
            self.out.push(',');
        }
        self.out.wrap(indent);
    }

    fn binary(&mut self, bytes: &[u8], indent: usize, place: Place) {
        let lines = bytes.chunks(BYTES_PER_LINE).map(|line| BASE64.encode(line));
        self.out.word("!!binary");
        if place != Place::Block || bytes.is_empty() {
            let escaped: String = lines.map(|line| line + "\\n").collect();
            return self.out.word(&format!("\"{escaped}\""));
        }
        self.out.word("|");
        for line in lines {
            self.out.start_line(indent);
            self.out.word(&line);
        }
    }
}

fn is_simple_key(key: &Value) -> bool {
    match key {
        Value::Str(text) => text.len() <= LONGEST_SIMPLE_KEY && !text.contains(['\n', '\r']),
        Value::Bytes(_) | Value::List(_) | Value::Map(_) => false,
        _ => true,
    }
}

fn float(number: f64) -> String {
    match Value::Float(number).to_string() {
        special if !number.is_finite() => special.replace("inf", ".inf").replace("nan", ".nan"),
        // Without a point, YAML 1.1 would read `1e+16` as text.
        digits if !digits.contains('.') => digits.replace('e', ".0e"),
        digits => digits,
    }
}
