//! What a file should hold: text from the state, from pillar or from a source, perhaps rendered.

use brine_common::arguments::{self, Facts, texts};
use brine_files::document::join_lines;
use brine_files::source::Source;
use brine_files::{copy, diff, whole};
use brine_sdk::files::{self, Attributes, Metadata};
use brine_sdk::{Context, Result, Value, ensure};

/// Above this, a diff would take long and nobody would read it.
pub const MAX_DIFF_BYTES: u64 = 4 << 20;

pub enum Content<'a> {
    /// Whatever it holds will do, and a new file is empty.
    Any,
    Inline(Vec<u8>),
    Rendered(Vec<u8>),
    /// Of any size, since it never enters the module whole.
    Copy(&'a Source<'a>),
}

impl Content<'_> {
    pub fn is_in(&self, path: &str, found: &Metadata) -> Result<bool> {
        match self {
            Self::Any => Ok(true),
            Self::Inline(bytes) | Self::Rendered(bytes) => {
                Ok(found.size == bytes.len() as u64 && files::read(path)? == *bytes)
            }
            Self::Copy(source) => source.is_content_of(path, found),
        }
    }

    pub fn write_to(&self, path: &str, attributes: &Attributes) -> Result<()> {
        match self {
            Self::Any => files::write_with(path, "", attributes),
            Self::Inline(bytes) | Self::Rendered(bytes) => {
                files::write_with(path, bytes, attributes)
            }
            Self::Copy(source) => copy::copy_content(&source.fetch()?, path, attributes),
        }
    }

    /// From the file at a path, or from nothing, to this.
    pub fn diff(&self, old: Option<(&str, &Metadata)>) -> Result<String> {
        let size = match self {
            Self::Any => 0,
            Self::Inline(bytes) | Self::Rendered(bytes) => bytes.len() as u64,
            Self::Copy(source) => files::metadata(&source.fetch()?)?.size,
        };
        if size.max(old.map_or(0, |(_, found)| found.size)) > MAX_DIFF_BYTES {
            return Ok("Replace large file".to_owned());
        }
        let old = old.map_or(Ok(Vec::new()), |(path, _)| whole::file(path))?;
        Ok(match self {
            Self::Any => String::new(),
            Self::Inline(new) | Self::Rendered(new) => diff::of_bytes(&old, new, ["", ""]),
            Self::Copy(source) => diff::of_bytes(&old, &source.bytes()?, ["", ""]),
        })
    }
}

/// What is under one key, or under each in a list. `kind` is `Pillar` or `Grain`.
pub fn look_up(kind: &str, facts: Facts, keys: &Value, delimiter: &str) -> Result<Value> {
    let find = |key: &String| {
        let found = arguments::look_up(facts, key, delimiter)?;
        found.with_context(|| format!("{kind} {key} does not exist"))
    };
    match keys {
        Value::List(_) => {
            let parts = texts(keys).iter().map(find).collect::<Result<Vec<_>>>()?;
            Ok(texts(&parts.into()).join("\n").into())
        }
        key => find(&key.to_string()),
    }
}

/// Text, or a list of texts, as lines that each end in a line feed.
pub fn lines_of(contents: &Value, ends_in_newline: bool) -> String {
    let parts = texts(contents);
    let mut text = join_lines(&Vec::from_iter(parts.iter().flat_map(|part| part.lines())));
    if !ends_in_newline {
        text.truncate(text.trim_end_matches('\n').len());
    }
    text
}

pub fn check_encoding(encoding: Option<&str>) -> Result<()> {
    let is_utf8 = |name: &str| name.replace(['-', '_'], "").eq_ignore_ascii_case("utf8");
    ensure!(encoding.is_none_or(is_utf8), "Brine writes text as UTF-8 only; leave out encoding");
    Ok(())
}
