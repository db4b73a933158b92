//! The sections of dnf's `.repo` files.

use std::ops::Range;

use brine_common::arguments::texts;
use brine_files::listing::Listing;
use brine_sdk::{Map, Result, Value, ensure};

use crate::plan::{Plan, open_all};

const FOLDER: &str = "/etc/yum.repos.d";
/// A repository has just one of these.
const ADDRESSES: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

/// Sets the options that are not null, wherever the section is, or adds it to `file`.
pub fn provide(
    id: &str,
    options: &Map,
    comments: &[String],
    file: Option<&str>,
    is_only_one: bool,
) -> Result<Plan> {
    let (mut listings, mut plan) = (listings(id, file)?, Plan::default());
    let index = listings.iter().position(|listing| section(&listing.lines, id).is_some());
    let listing = &mut listings[index.unwrap_or(0)];
    let is_given = |key: &str| options.get(key).is_some_and(|value| !value.is_null());
    let has_address = ADDRESSES.into_iter().any(is_given);
    ensure!(
        index.is_some() || has_address,
        "a new repository needs baseurl, mirrorlist or metalink"
    );

    let end = listing.lines.len();
    let mut place = section(&listing.lines, id).unwrap_or(end..end);
    let mut lines = listing.lines[place.clone()].to_vec();
    if index.is_none() {
        let comments = comments.iter().flat_map(|comment| comment.lines());
        lines.extend(comments.map(|line| format!("# {}", line.trim_start_matches(['#', ' ']))));
        lines.push(format!("[{id}]"));
    }
    for (key, value) in options {
        let (key, new) = (key.to_string(), text_of(value));
        let is_displaced = has_address && ADDRESSES.contains(&key.as_str());
        if new.is_some() || is_displaced {
            let old = set(&mut lines, &key, new.as_deref());
            if index.is_some() && !is_same(old.as_deref(), new.as_deref()) {
                plan.note(&key, old, new);
            }
        }
    }
    if is_only_one && file == Some(&listing.path) {
        place = 0..end;
    }
    listing.lines.splice(place, lines);
    plan.save(listing);
    Ok(plan)
}

pub fn remove(id: &str) -> Result<Plan> {
    let mut plan = Plan::default();
    for mut listing in listings(id, None)? {
        if let Some(place) = section(&listing.lines, id) {
            listing.lines.drain(place);
            if !listing.lines.iter().any(|line| line.starts_with('[')) {
                listing.lines.clear();
            }
            plan.save(&listing);
        }
    }
    Ok(plan)
}

fn listings(id: &str, file: Option<&str>) -> Result<Vec<Listing>> {
    let is_id = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    ensure!(is_id && !id.is_empty(), "a repository's id has only letters, digits and - _ . :");
    open_all(file.unwrap_or(&format!("{FOLDER}/{id}.repo")), FOLDER, "*.repo")
}

/// From its heading to its last option.
fn section(lines: &[String], id: &str) -> Option<Range<usize>> {
    let start = lines.iter().position(|line| line.trim_end() == format!("[{id}]"))?;
    let body = lines[start + 1..].iter().take_while(|line| !line.starts_with('['));
    let filled = (1..)
        .zip(body)
        .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with(['#', ';']));
    Some(start..start + 1 + filled.last().map_or(0, |(count, _)| count))
}

/// Returns the old value, which may go on over indented lines.
fn set(lines: &mut Vec<String>, key: &str, value: Option<&str>) -> Option<String> {
    let line = value.map(|value| format!("{key}={value}"));
    let has_key =
        |line: &String| line.split_once('=').is_some_and(|(found, _)| found.trim_end() == key);
    let Some(start) = lines.iter().position(has_key) else {
        lines.extend(line);
        return None;
    };
    let more = lines[start + 1..].iter().take_while(|line| line.starts_with([' ', '\t'])).count();
    let old = one_line(lines[start..=start + more].join(" ").split_once('=')?.1);
    if !is_same(Some(&old), value) {
        lines.splice(start..=start + more, line);
    }
    Some(old)
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Bool(flag) => Some(u8::from(*flag).to_string()),
        other => Some(one_line(&texts(other).join(" "))),
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_same(one: Option<&str>, other: Option<&str>) -> bool {
    let plain = |text: &str| match text.to_ascii_lowercase().as_str() {
        "true" | "yes" => "1".to_owned(),
        "false" | "no" => "0".to_owned(),
        _ => text.to_owned(),
    };
    one.map(plain) == other.map(plain)
}
