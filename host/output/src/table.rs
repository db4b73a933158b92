//! Lists as ruled tables, each under the keys that lead to it.

use brine_value::{Map, Value};

use crate::Options;
use crate::nested::sorted;
use crate::page::{Color, Page};
use crate::text::{as_text, inert, label, lines, printed};

/// A cell wraps before the word that would bring it to this length.
const CELL_WIDTH: usize = 50;
/// Blank cells and padding can make a table far larger than its data. Past these, it is not one.
const MAX_CELLS: usize = 4 << 20;
const MAX_CHARACTERS: usize = 256 << 20;

type Row = Vec<String>;

/// `None` if some list cannot be a table.
pub fn render(data: &Value, options: &Options) -> Option<String> {
    let mut page = Page::new(options.color);
    match data {
        Value::Map(map) => sections(&mut page, map, 0)?,
        other => table(&mut page, other.as_list()?, 4)?,
    }
    Some(page.text)
}

fn sections(page: &mut Page, map: &Map, indent: usize) -> Option<()> {
    let has_table = indent > 0 && map.values().any(|value| value.as_list().is_some());
    for (key, value) in sorted(map) {
        page.heading(indent, Color::DARK_GRAY, &label(key));
        page.line(indent, Color::DARK_GRAY, &["----------"]);
        match value {
            Value::Map(map) => sections(page, map, indent + 4)?,
            Value::List(items) => table(page, items, indent + 4)?,
            // Beside a table, `result: True` adds nothing.
            Value::Bool(true) | Value::Null if has_table => {}
            scalar => {
                for line in lines(&printed(scalar)) {
                    page.line(indent + 4, Color::WHITE, &[&inert(line)]);
                }
            }
        }
    }
    Some(())
}

fn table(page: &mut Page, items: &[Value], indent: usize) -> Option<()> {
    let rows = rows(items)?;
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    if columns == 0 {
        return Some(());
    }
    if rows.len().saturating_mul(columns) > MAX_CELLS {
        return None;
    }
    let rows: Vec<_> = rows.iter().map(|row| wrap_row(row, columns)).collect();
    let widest =
        |column: usize| rows.iter().flatten().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..columns).filter_map(widest).collect();
    let rule = "-".repeat(widths.iter().map(|width| width + " | ".len()).sum::<usize>() + 1);
    let height: usize = rows.iter().map(|lines| lines.len() + 1).sum();
    if height.saturating_mul(rule.len()).saturating_add(page.text.len()) > MAX_CHARACTERS {
        return None;
    }
    page.line(indent, Color::LIGHT_GRAY, &[&rule]);
    for lines in &rows {
        for line in lines {
            let cells: Vec<_> =
                line.iter().zip(&widths).map(|(cell, &width)| center(cell, width)).collect();
            page.line(indent, Color::WHITE, &["| ", &cells.join(" | "), " |"]);
        }
        page.line(indent, Color::LIGHT_GRAY, &[&rule]);
    }
    Some(())
}

/// The items must be all mappings, all lists of text, or all text.
fn rows(items: &[Value]) -> Option<Vec<Row>> {
    let cell = |value| as_text(value).map(|text| inert(text).into_owned());
    match items.first() {
        Some(Value::Map(_)) => {
            records(&items.iter().map(Value::as_map).collect::<Option<Vec<_>>>()?)
        }
        Some(Value::List(_)) => {
            items.iter().map(|item| item.as_list()?.iter().map(cell).collect()).collect()
        }
        _ => items.iter().map(|item| Some(vec![cell(item)?])).collect(),
    }
}

/// A row of headings, then each record under them.
fn records(records: &[&Map]) -> Option<Vec<Row>> {
    let keys = records.iter().flat_map(|record| record.keys());
    let keys: Map = keys.map(|key| (key.clone(), Value::Null)).collect();
    if records.len().saturating_mul(keys.len()) > MAX_CELLS {
        return None;
    }
    let keys: Vec<_> = sorted(&keys).into_iter().map(|(key, _)| key).collect();
    let cell = |value: Option<&Value>| value.map(|value| inert(&printed(value)).into_owned());
    let row =
        |record: &&Map| keys.iter().map(|&key| cell(record.get(key)).unwrap_or_default()).collect();
    let headings = keys.iter().map(|key| title(&label(key))).collect();
    Some([headings].into_iter().chain(records.iter().map(row)).collect())
}

/// `mac_address` as `Mac Address`.
fn title(key: &str) -> String {
    let mut title = String::new();
    let mut in_word = false;
    for c in key.replace('_', " ").chars() {
        match in_word {
            true => title.extend(c.to_lowercase()),
            false => title.extend(c.to_uppercase()),
        }
        in_word = c.is_lowercase() || c.is_uppercase();
    }
    title
}

/// The lines of a row. As in Salt, there are only as many as its shortest cell has.
fn wrap_row(row: &Row, columns: usize) -> Vec<Row> {
    let cells: Vec<_> =
        (0..columns).map(|at| wrap(row.get(at).map_or("", String::as_str))).collect();
    let height = cells.iter().map(Vec::len).min().unwrap_or(0);
    (0..height).map(|line| cells.iter().map(|cell| cell[line].clone()).collect()).collect()
}

fn wrap(cell: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in cell.split('\n') {
        let mut words = paragraph.split(' ');
        let mut line = words.next().unwrap_or_default().to_owned();
        for word in words {
            if line.chars().count() + word.chars().count() >= CELL_WIDTH {
                lines.push(std::mem::take(&mut line));
            } else {
                line.push(' ');
            }
            line += word;
        }
        lines.push(line);
    }
    lines
}

/// Python's `center`, which puts an odd space on the left when the width is odd.
fn center(cell: &str, width: usize) -> String {
    let spare = width - cell.chars().count();
    let left = spare / 2 + (spare & width & 1);
    [&" ".repeat(left), cell, &" ".repeat(spare - left)].concat()
}
