//! The default outputter: an indented tree.

use brine_value::{Map, Value, sorted_entries};

use crate::Options;
use crate::page::{Color, Page};
use crate::text::{as_text, inert, inert_but_colors, label, lines};

pub fn render(data: &Value, options: &Options) -> String {
    render_at(data, 0, options)
}

pub fn render_at(data: &Value, indent: usize, options: &Options) -> String {
    let mut tree = Tree { page: Page::new(options.color), options };
    tree.value(data, indent, "");
    tree.page.text
}

struct Tree<'a> {
    page: Page,
    options: &'a Options,
}

impl Tree<'_> {
    fn value(&mut self, value: &Value, indent: usize, bullet: &str) {
        match (value, as_text(value)) {
            (_, Some(text)) => self.text(text, indent, bullet),
            (Value::List(items), _) => self.list(items, indent),
            (Value::Map(map), _) => self.map(map, indent),
            _ => self.page.line(indent, Color::LIGHT_YELLOW, &[bullet, &value.to_string()]),
        }
    }

    fn text(&mut self, text: &str, indent: usize, bullet: &str) {
        let hanging = " ".repeat(bullet.len());
        for (index, line) in lines(text).enumerate() {
            let line =
                if self.options.keep_colors { inert_but_colors(line).into() } else { inert(line) };
            self.page.line(
                indent,
                Color::GREEN,
                &[if index == 0 { bullet } else { &hanging }, &line],
            );
        }
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        for item in items {
            if matches!(item, Value::List(_) | Value::Map(_)) {
                self.page.line(indent, self.red_if_failed(Color::GREEN), &["|_"]);
                self.value(item, indent + 2, "");
            } else {
                self.value(item, indent, "- ");
            }
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        let color = self.red_if_failed(Color::CYAN);
        if indent > 0 {
            self.page.line(indent, color, &["----------"]);
        }
        for (key, value) in sorted(map) {
            self.page.heading(indent, color, &label(key));
            self.value(value, indent + 4, "");
        }
    }

    fn red_if_failed(&self, color: Color) -> Color {
        if self.options.failed { Color::RED } else { color }
    }
}

/// Keys of mixed kinds are sorted by how they print.
pub fn sorted(map: &Map) -> Vec<(&Value, &Value)> {
    sorted_entries(map).unwrap_or_else(|| {
        let mut entries: Vec<_> = map.iter().collect();
        entries.sort_by_cached_key(|(key, _)| key.to_string());
        entries
    })
}
