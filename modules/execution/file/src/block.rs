//! Editing the lines between two markers.

use brine_files::document::{Document, Saving};
use brine_files::path::Path;
use brine_sdk::{Context, Result, Value, ensure, function};

use crate::pattern::Pattern;

/// Replace what lies between two marker lines, and return the diff. The end marker follows the
/// content directly, unless append_newline=True.
///
///     brine '*' file.blockreplace /etc/hosts '# BEGIN' '# END' '10.0.0.5 db' append_newline=True
#[function]
pub fn blockreplace(
    path: Path,
    #[default("#-- start managed zone --")] marker_start: &str,
    #[default("#-- end managed zone --")] marker_end: &str,
    #[default("")] content: &str,
    #[default(false)] append_if_not_found: bool,
    #[default(false)] prepend_if_not_found: bool,
    #[default(".bak")] backup: &str,
    #[default(false)] dry_run: bool,
    #[default(true)] show_changes: bool,
    #[default(false)] append_newline: Value,
    insert_before_match: Option<&str>,
    insert_after_match: Option<&str>,
) -> Result<Value> {
    let anchor = insert_before_match.or(insert_after_match);
    let ways = [
        append_if_not_found,
        prepend_if_not_found,
        insert_before_match.is_some(),
        insert_after_match.is_some(),
    ];
    ensure!(
        ways.iter().filter(|is_on| **is_on).count() <= 1,
        "give only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match"
    );
    ensure!(!marker_start.is_empty() && !marker_end.is_empty(), "a marker cannot be empty");
    let mut body = content.replace("\r\n", "\n");
    if append_newline.is_truthy() || (append_newline.is_null() && !body.ends_with('\n')) {
        body.push('\n');
    }

    let document = Document::open(&path)?;
    let old = document.text.as_str();
    let new = match refill(old, marker_start, marker_end, &body)? {
        Some(new) => new,
        None => {
            let place = match anchor {
                Some(anchor) => beside(old, &Pattern::new(anchor)?, insert_after_match.is_some())?,
                None if append_if_not_found => Some(old.len()),
                None => prepend_if_not_found.then_some(0),
            };
            let hint = "append_if_not_found=True adds them";
            let place = place.with_context(|| format!("the markers are not in {path}; {hint}"))?;
            let (head, tail) = old.split_at(place);
            let gap = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
            format!("{head}{gap}{marker_start}\n{body}{marker_end}\n{tail}")
        }
    };
    document.save(&path, &new, &Saving { backup, dry_run, show_changes })
}

/// The text with `body` in each block; `None` if it has no block.
fn refill(text: &str, start: &str, end: &str, body: &str) -> Result<Option<String>> {
    let (mut new, mut rest) = (String::new(), text);
    while let Some(marker) = rest.find(start) {
        let after_marker = marker + start.len();
        let line_end =
            rest[after_marker..].find('\n').map_or(rest.len(), |feed| after_marker + feed + 1);
        let (head, inside) = rest.split_at(line_end);
        let length = inside.find(end).context("a block has no end marker")?;
        // Replacing up to a later block's end would lose what lies between the two.
        ensure!(!inside[..length].contains(start), "a block starts inside another");
        new.extend([head, body, end]);
        rest = &inside[length + end.len()..];
    }
    Ok((!new.is_empty()).then(|| new + rest))
}

/// Where the first line that matches starts, or ends.
fn beside(text: &str, pattern: &Pattern, after: bool) -> Result<Option<usize>> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if pattern.is_in(line.trim_end_matches(['\r', '\n']))? {
            return Ok(Some(if after { start + line.len() } else { start }));
        }
        start += line.len();
    }
    Ok(None)
}
