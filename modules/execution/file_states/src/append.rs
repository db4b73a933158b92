//! `file.append`.

use brine_common::arguments::texts;
use brine_files::diff;
use brine_files::document::{Document, join_lines};
use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, Value, ensure, function, map};

use crate::edits::literal;
use crate::template::{Snippets, Template};
use crate::{absolute, provide_parent};

/// Add `text`, or each in a list of texts, to the end of a file that lacks it. The file is created
/// if need be.
#[function(state)]
pub fn append(
    name: &str,
    run: Run,
    #[sensitive]
    #[default(None)]
    text: &Value,
    #[default(false)] makedirs: bool,
    #[default(None)] source: &Value,
    source_hash: Option<&str>,
    #[default("jinja")] template: &str,
    #[default(None)] sources: &Value,
    #[default(None)] source_hashes: &Value,
    #[sensitive] defaults: Option<Map>,
    #[sensitive] context: Option<Map>,
    #[default(true)] ignore_whitespace: bool,
    #[default(true)] show_changes: bool,
) -> Result<Outcome> {
    let path = absolute(name)?;
    let template = Template::new(Some(template), defaults, context, &run)?;
    let snippets = Snippets { source, source_hash, sources, source_hashes };
    let mut chunks = snippets.read(template.as_ref(), &run)?;
    if chunks.is_empty() {
        ensure!(!text.is_null(), "No text found to append. Nothing appended");
        chunks = texts(text);
    }
    let exists = files::exists(&path)?;
    if !exists && run.test {
        let comment = format!("File {path} is set to be created");
        return Ok(Outcome::would_change(comment, map! { "new" => &*path }));
    }

    let (document, mut added) = (Document::open_or_blank(&path)?, Vec::new());
    for chunk in &chunks {
        let is_present = match ignore_whitespace {
            true => exists && Call::new("file.search").arg(&*path).arg(loosely(chunk)).run()?,
            false => document.text.contains(&chunk.lines().collect::<Vec<_>>().join("\n")),
        };
        added.extend(chunk.lines().filter(|_| !is_present));
    }
    if added.is_empty() && exists {
        return Ok(Outcome::unchanged(format!("File {path} is in correct state")));
    }
    let old = join_lines(&document.lines());
    let new = old.clone() + &join_lines(&added);
    let shown = if show_changes {
        spaced(&diff::unified(&old, &new, ["", ""]))
    } else {
        diff::HIDDEN.to_owned()
    };
    let changes = map! { "diff" => shown };
    if run.test {
        return Ok(Outcome::would_change(format!("File {path} is set to be updated"), changes));
    }
    ensure!(provide_parent(&path, makedirs, &Attributes::default())?, "{path}: file not found");
    files::write(&path, document.encode(&new))?;
    Ok(Outcome::changed(format!("Appended {} lines", added.len()), changes))
}

/// A regex for whole lines that hold these words, however they are spaced.
fn loosely(chunk: &str) -> String {
    let words = chunk.split_whitespace().map(|word| literal(word) + r"\s*");
    format!(r"^\s*{}$", String::from_iter(words))
}

/// This state's diff in Salt has a blank line after each heading, and no final line feed.
fn spaced(diff: &str) -> String {
    let line = |(index, line): (usize, &str)| match index < 2 || line.starts_with("@@") {
        true => format!("{line}\n"),
        false => line.to_owned(),
    };
    diff.lines().enumerate().map(line).collect::<Vec<_>>().join("\n")
}
