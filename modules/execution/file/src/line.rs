//! Editing single lines.

use brine_files::document::{Document, Saving};
use brine_files::path::Path;
use brine_files::walk::is;
use brine_sdk::files::FileKind;
use brine_sdk::{Context, Result, Value, bail, ensure, function, time};
use jiff::Timestamp;

use crate::pattern::Pattern;

/// Change one line of a file, and return the diff, or False. `mode` is insert, ensure, replace or
/// delete; `match`, `before` and `after` find a line by a regex or by a part of its text.
///
///     brine '*' file.line /etc/hosts '10.0.0.5 db' mode=ensure after='^127.0.0.1'
#[function]
pub fn line(
    path: Path,
    content: Option<&str>,
    r#match: Option<&str>,
    mode: Option<&str>,
    location: Option<&str>,
    before: Option<&str>,
    after: Option<&str>,
    #[default(true)] show_changes: bool,
    #[default(false)] backup: bool,
    #[default(false)] quiet: bool,
    #[default(true)] indent: bool,
    #[default(false)] dry_run: bool,
) -> Result<Value> {
    if quiet && !is(FileKind::File, &path)? {
        return Ok(false.into());
    }
    let document = Document::open(&path)?;
    let mode = mode.unwrap_or_default().to_ascii_lowercase();
    ensure!(content.is_some() || mode == "delete", "give a mode, and content unless it is delete");
    let content = content.unwrap_or_default().trim_end_matches(['\r', '\n']);
    let mut edit = Edit { lines: document.lines(), content, indent };
    match mode.as_str() {
        "delete" | "replace" => match edit.first(r#match)? {
            Some(index) if mode == "replace" => edit.lines[index] = edit.indented_like(index),
            Some(index) => {
                let unwanted = edit.lines[index].clone();
                edit.lines.retain(|line| *line != unwanted);
            }
            None => {}
        },
        "insert" if location.is_some() => edit.insert_at(location)?,
        "insert" | "ensure" => edit.place(after, before, mode == "ensure")?,
        _ => bail!("mode must be insert, ensure, replace or delete"),
    }
    let backup = if backup { timestamp_suffix()? } else { String::new() };
    let saving = Saving { backup: &backup, dry_run, show_changes };
    let report = document.save(&path, &document.text_of(&edit.lines), &saving)?;
    Ok(if report.is_truthy() { report } else { false.into() })
}

struct Edit<'a> {
    lines: Vec<String>,
    content: &'a str,
    indent: bool,
}

impl Edit<'_> {
    fn insert_at(&mut self, location: Option<&str>) -> Result<()> {
        match location {
            Some("start") => self.lines.insert(0, self.content.to_owned()),
            Some("end") => self.lines.push(self.indented_like(self.lines.len())),
            _ => bail!("location must be start or end"),
        }
        Ok(())
    }

    /// Puts the content beside an anchor, or between two, unless it is there.
    fn place(
        &mut self,
        after: Option<&str>,
        before: Option<&str>,
        is_only_one: bool,
    ) -> Result<()> {
        let after = after.map(|anchor| self.only("after", anchor)).transpose()?;
        let before = before.map(|anchor| self.only("before", anchor)).transpose()?;
        let (neighbours, at, model) = match (after, before) {
            (Some(after), Some(before)) => {
                ensure!(
                    after < before,
                    "the line for `after` must come earlier than that for `before`"
                );
                (after + 1..before, before, if is_only_one { after } else { before })
            }
            (Some(after), None) => (after + 1..after + 2, after + 1, after),
            (None, Some(before)) => {
                let above = before.saturating_sub(1);
                (above..before, before, if is_only_one { above } else { before })
            }
            (None, None) => {
                bail!("say where the line goes: with before, after, or on insert location")
            }
        };
        let line = self.indented_like(model);
        let is_it = |found: &String| match self.indent {
            true => found.trim() == line.trim(),
            false => found.trim_end_matches('\r') == line,
        };
        if self.lines.get(neighbours.clone()).unwrap_or_default().iter().any(is_it) {
            return Ok(());
        }
        let replaces = is_only_one && after.is_some() && before.is_some();
        ensure!(
            !replaces || neighbours.len() <= 1,
            "more than one line lies between `after` and `before`"
        );
        self.lines.splice(if replaces { neighbours } else { at..at }, [line]);
        Ok(())
    }

    /// The first line that `wanted` finds, or else that the content does.
    fn first(&self, wanted: Option<&str>) -> Result<Option<usize>> {
        let found = match wanted.filter(|wanted| !wanted.is_empty()) {
            Some(wanted) => self.find(wanted, Some(Pattern::new(wanted)?))?,
            None if self.content.is_empty() => bail!("give match or content"),
            // Content is not written as a regex, so it need not be a valid one.
            None => self.find(self.content, Pattern::new(self.content).ok())?,
        };
        Ok(found.first().copied())
    }

    fn only(&self, name: &str, anchor: &str) -> Result<usize> {
        match self.find(anchor, Some(Pattern::new(anchor)?))?[..] {
            [index] => Ok(index),
            ref found => bail!("`{name}` must find one line, but finds {}", found.len()),
        }
    }

    fn find(&self, text: &str, pattern: Option<Pattern>) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            let line = line.trim_end_matches('\r');
            if line.contains(text) || pattern.as_ref().map_or(Ok(false), |it| it.is_in(line))? {
                found.push(index);
            }
        }
        Ok(found)
    }

    fn indented_like(&self, index: usize) -> String {
        if !self.indent {
            return self.content.to_owned();
        }
        let model = self.lines.get(index).map_or("", String::as_str);
        let indentation = &model[..model.len() - model.trim_start_matches([' ', '\t']).len()];
        format!("{indentation}{}", self.content.trim_start())
    }
}

/// Such as `.2026-03-14-09-30-00`, in UTC.
fn timestamp_suffix() -> Result<String> {
    let now = Timestamp::from_second(time::now().as_secs().try_into()?).ok();
    let now = now.context("the clock is out of range")?.to_string();
    Ok(format!(".{}", now.trim_end_matches('Z').replace(['T', ':'], "-")))
}
