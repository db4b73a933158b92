//! States that edit text in place, through the `file` module's functions of the same names.

use brine_files::diff;
use brine_files::document::Document;
use brine_files::path::Path;
use brine_files::permissions::attributes;
use brine_sdk::calls::Call;
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, Value, ensure, files, function, map};

use crate::absolute;
use crate::content::{Content, check_encoding};
use crate::placement::{Placement, inspect};
use crate::template::{Snippets, Template};

const NO_CHANGES: &str = "No changes needed to be made";
const FORECAST: &str = "Changes would be made";

/// Replace what a Python regex matches in a file, as the function `file.replace` does.
#[function(state)]
pub fn replace(
    name: &str,
    run: Run,
    pattern: &str,
    #[sensitive] repl: &str,
    #[default(0)] count: usize,
    #[default(8)] flags: Value,
    _bufsize: Option<Value>,
    #[default(false)] append_if_not_found: bool,
    #[default(false)] prepend_if_not_found: bool,
    #[sensitive] not_found_content: Option<&str>,
    #[default(".bak")] backup: &str,
    #[default(true)] show_changes: bool,
    #[default(false)] ignore_if_missing: bool,
    #[default(false)] backslash_literal: bool,
    encoding: Option<&str>,
) -> Result<Outcome> {
    check_encoding(encoding)?;
    if ignore_if_missing && !files::exists(&absolute(name)?)? {
        return Ok(Outcome::unchanged(NO_CHANGES));
    }
    let arguments = map! {
        "pattern" => pattern,
        "repl" => repl,
        "count" => count,
        "flags" => flags,
        "append_if_not_found" => append_if_not_found,
        "prepend_if_not_found" => prepend_if_not_found,
        "not_found_content" => not_found_content,
        "backup" => backup,
        "show_changes" => show_changes,
        "backslash_literal" => backslash_literal,
    };
    edit("file.replace", name, arguments, &run, "Changes would have been made")
}

/// Keep one line in a file, or out of it, as the function `file.line` does.
#[function(state)]
pub fn line(
    name: &str,
    run: Run,
    #[sensitive] content: Option<&str>,
    r#match: Option<&str>,
    mode: Option<&str>,
    location: Option<&str>,
    before: Option<&str>,
    after: Option<&str>,
    #[default(true)] show_changes: bool,
    #[default(false)] backup: bool,
    #[default(false)] quiet: bool,
    #[default(true)] indent: bool,
    #[default(false)] create: bool,
    user: Option<&str>,
    group: Option<&str>,
    file_mode: Option<&str>,
) -> Result<Outcome> {
    let path = absolute(name)?;
    ensure!(mode.is_some(), "Mode was not defined. How to process the file?");
    let found = inspect(&path, true)?;
    let attributes = attributes(user, group, file_mode)?;
    let placement = Placement { test: run.test, attributes, ..Placement::default() };
    let prepared = match &found {
        None if !create && quiet => return Ok(Outcome::unchanged(NO_CHANGES)),
        None if !create => return Ok(Outcome::failed(format!("{path}: file not found"))),
        found => placement.apply(&path, found.as_ref(), &Content::Any)?,
    };
    if found.is_none() && run.test {
        return Ok(prepared);
    }
    // The function would insert it again on every run.
    if let (Some(content), Some(location), Some("insert")) = (content, location, mode) {
        let lines = Document::open(&path)?.lines();
        let edge = if location == "start" { lines.first() } else { lines.last() };
        if edge.is_some_and(|line| line.trim() == content.trim()) {
            return Ok(or_unchanged(prepared));
        }
    }
    let arguments = map! {
        "content" => content,
        "match" => r#match,
        "mode" => mode,
        "location" => location,
        "before" => before,
        "after" => after,
        "show_changes" => show_changes,
        "backup" => backup,
        "indent" => indent,
    };
    let edited = edit("file.line", name, arguments, &run, FORECAST)?;
    Ok(if edited.changes.is_empty() { or_unchanged(prepared) } else { edited })
}

/// Keep `content`, or the text of sources, between two marker lines.
#[function(state)]
pub fn blockreplace(
    name: &str,
    run: Run,
    #[default("#-- start managed zone --")] marker_start: &str,
    #[default("#-- end managed zone --")] marker_end: &str,
    #[default(None)] source: &Value,
    source_hash: Option<&str>,
    #[default("jinja")] template: &str,
    #[default(None)] sources: &Value,
    #[default(None)] source_hashes: &Value,
    #[sensitive] defaults: Option<Map>,
    #[sensitive] context: Option<Map>,
    #[sensitive]
    #[default("")]
    content: &str,
    #[default(false)] append_if_not_found: bool,
    #[default(false)] prepend_if_not_found: bool,
    #[default(".bak")] backup: &str,
    #[default(true)] show_changes: bool,
    append_newline: Option<bool>,
    insert_before_match: Option<&str>,
    insert_after_match: Option<&str>,
) -> Result<Outcome> {
    let template = Template::new(Some(template), defaults, context, &run)?;
    let snippets = Snippets { source, source_hash, sources, source_hashes };
    let content = content.to_owned() + &snippets.read(template.as_ref(), &run)?.concat();
    let arguments = map! {
        "marker_start" => marker_start,
        "marker_end" => marker_end,
        "append_newline" => append_newline.unwrap_or(!content.ends_with('\n')),
        "content" => content,
        "append_if_not_found" => append_if_not_found,
        "prepend_if_not_found" => prepend_if_not_found,
        "backup" => backup,
        "show_changes" => show_changes,
        "insert_before_match" => insert_before_match,
        "insert_after_match" => insert_after_match,
    };
    edit("file.blockreplace", name, arguments, &run, FORECAST)
}

/// Keep the lines that start with a regex commented out, with `char`.
#[function(state)]
pub fn comment(
    name: &str,
    run: Run,
    regex: &str,
    #[default("#")] char: &str,
    #[default(".bak")] backup: &str,
    #[default(false)] ignore_missing: bool,
) -> Result<Outcome> {
    let path = existing(name)?;
    let ((flags, body), mark) = (unanchored(regex), literal(char));
    let active = format!(r"{flags}^(?![ \t]*{mark})(?:{body})");
    if has(&path, &active)? {
        return toggle("comment", &path, [&active, char, backup], &run);
    }
    Ok(match has(&path, &format!(r"{flags}{mark}[ \t]*(?:{body})"))? {
        true => Outcome::unchanged("Pattern already commented"),
        false if ignore_missing => {
            Outcome::unchanged("Pattern not found and ignore_missing set to True")
        }
        false => Outcome::failed(format!("{}: Pattern not found", body.trim_end_matches('$'))),
    })
}

/// Keep the lines in which a regex follows `char` uncommented.
#[function(state)]
pub fn uncomment(
    name: &str,
    run: Run,
    regex: &str,
    #[default("#")] char: &str,
    #[default(".bak")] backup: &str,
) -> Result<Outcome> {
    let path = existing(name)?;
    let ((flags, body), mark) = (unanchored(regex), literal(char));
    if has(&path, &format!(r"{flags}^{mark}[ \t]*(?:{body})"))? {
        let letters = flags.trim_matches(['(', '?', ')']);
        return toggle("uncomment", &path, [&format!("(?{letters}:{body})"), char, backup], &run);
    }
    Ok(match has(&path, &format!(r"{flags}^[ \t]*(?:{body})"))? {
        true => Outcome::unchanged("Pattern already uncommented"),
        false => Outcome::failed(format!("{regex}: Pattern not found")),
    })
}

/// A regex that matches just this text.
pub fn literal(text: &str) -> String {
    let escape = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

fn edit(function: &str, name: &str, keywords: Map, run: &Run, forecast: &str) -> Result<Outcome> {
    let call = Call { keywords, ..Call::new(function) };
    let diff: Value = call.arg(&*existing(name)?).keyword("dry_run", run.test).run()?;
    Ok(match (diff.is_truthy(), run.test) {
        (false, _) => Outcome::unchanged(NO_CHANGES),
        (true, true) => Outcome::would_change(forecast, map! { "diff" => diff }),
        (true, false) => Outcome::changed("Changes were made", map! { "diff" => diff }),
    })
}

fn toggle(verb: &str, path: &str, arguments: [&str; 3], run: &Run) -> Result<Outcome> {
    if run.test {
        let comment = format!("File {path} is set to be updated");
        return Ok(Outcome::would_change(comment, map! { path => "updated" }));
    }
    let old = Document::open(path)?.text;
    let call = Call::new(format!("file.{verb}")).arg(path);
    let has_changed = arguments.into_iter().fold(call, Call::arg).run::<Value>()?.is_truthy();
    ensure!(has_changed, "Expected {verb}ed lines not found");
    let diff = diff::unified(&old, &Document::open(path)?.text, ["", ""]);
    let comment = format!("{}{}ed lines successfully", verb[..1].to_uppercase(), &verb[1..]);
    Ok(Outcome::changed(comment, map! { "diff" => diff }))
}

fn or_unchanged(prepared: Outcome) -> Outcome {
    if prepared.changes.is_empty() { Outcome::unchanged(NO_CHANGES) } else { prepared }
}

fn existing(name: &str) -> Result<Path> {
    let path = absolute(name)?;
    ensure!(files::exists(&path)?, "{path}: file not found");
    Ok(path)
}

fn has(path: &str, regex: &str) -> Result<bool> {
    Call::new("file.search").arg(path).arg(regex).run()
}

/// A regex's leading flags, such as `(?i)`, and the rest without its `^`.
fn unanchored(regex: &str) -> (&str, &str) {
    let letters = regex.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let letters = letters.filter(|(letters, _)| letters.chars().all(|c| c.is_ascii_alphabetic()));
    let (flags, body) =
        regex.split_at(letters.map_or(0, |(letters, _)| letters.len() + "(?)".len()));
    (flags, body.trim_start_matches('^'))
}
