//! Looking for text in a file.

use std::io::{BufRead, BufReader, Read};

use brine_common::arguments::texts;
use brine_files::document::Document;
use brine_files::path::Path;
use brine_files::walk::{self, is};
use brine_files::whole;
use brine_sdk::files::{self, FileKind};
use brine_sdk::process::Command;
use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, ensure, function, map, set_retcode};

use crate::pattern::{self, MULTILINE, Pattern};

const PIECE_BYTES: usize = 256 << 10;
/// A longer line is searched as several.
pub const MAX_LINE_BYTES: u64 = 16 << 20;

/// Report whether a Python regex matches anywhere in a file. `^` and `$` match at each line.
///
///     brine '*' file.search /etc/ssh/sshd_config '^PermitRootLogin yes'
#[function(read_only)]
pub fn search(
    path: Path,
    pattern: &str,
    #[default(8)] flags: &Value,
    _bufsize: Option<Value>,
    #[default(false)] ignore_if_missing: bool,
    #[default(false)] multiline: bool,
) -> Result<bool> {
    if ignore_if_missing && !files::exists(&path)? {
        return Ok(false);
    }
    let flags = pattern::flags(flags)? | if multiline { MULTILINE } else { 0 };
    let mut document = Document::decode(&whole::file(&path)?);
    if pattern::mentions_carriage_return(pattern) {
        document.expose_line_endings();
    }
    Pattern::for_file(pattern, flags, &document.text)?.is_in(&document.text)
}

/// Report whether a file of any size holds this text, less the space around it.
#[function(read_only)]
pub fn contains(path: Path, text: &str) -> Result<bool> {
    if !is(FileKind::File, &path)? {
        return Ok(false);
    }
    let spellings = [text.trim().to_owned(), text.trim().replace('\n', "\r\n")];
    let (mut reader, mut window) = (files::open(&path)?, Vec::new());
    while reader.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut window)? > 0 {
        let seen = String::from_utf8_lossy(&window);
        if spellings.iter().any(|wanted| seen.contains(wanted)) {
            return Ok(true);
        }
        // The text may straddle two pieces.
        window.drain(..window.len().saturating_sub(spellings[1].len()));
    }
    Ok(false)
}

/// Report whether a regex matches in any line of a file, less the leading characters in `lchar`.
#[function(read_only)]
pub fn contains_regex(path: Path, regex: &str, #[default("")] lchar: &str) -> Result<bool> {
    let pattern = Pattern::new(regex)?;
    let matches =
        |line: &str| pattern.is_in(line.trim_start_matches(|letter| lchar.contains(letter)));
    Ok(is(FileKind::File, &path)? && any_line(&path, &matches)?)
}

/// Report whether a glob matches the whole text of a file.
#[function(read_only)]
pub fn contains_glob(path: Path, glob_expr: &str) -> Result<bool> {
    Ok(is(FileKind::File, &path)?
        && glob::matches(glob_expr, &Document::decode(&whole::file(&path)?).text))
}

/// Run grep on a file or a glob, and return its pid, retcode, stdout and stderr.
///
///     brine '*' file.grep /etc/passwd nobody -- -i -B2
#[function(read_only)]
pub fn grep(path: Path, pattern: &str, #[variadic] opts: &[String]) -> Result<Map> {
    let options: Vec<_> = opts.iter().map(|option| option.trim()).collect();
    let is_several = |option: &&str| option.starts_with('-') && option.contains(" -");
    ensure!(!options.iter().any(is_several), "give each option as an argument of its own");
    let mut paths = walk::expand(&path)?;
    if paths.is_empty() {
        paths.push(path.to_string());
    }
    let output =
        Command::new("grep").args(options).args(["-e", pattern, "--"]).args(paths).run()?;
    set_retcode(output.status);
    Ok(map! {
        "pid" => output.pid,
        "retcode" => output.status,
        "stdout" => output.stdout_text().trim_end(),
        "stderr" => output.stderr_text().trim_end(),
    })
}

/// Return the names that match `include_pat` and not `exclude_pat`. Each is a glob, a regex after
/// `E@`, or a list of these.
///
///     brine '*' file.select '[a.conf, b.tmp]' exclude_pat='E@tmp$'
#[function(read_only)]
pub fn select(
    mut names: Vec<String>,
    #[default(None)] include_pat: &Value,
    #[default(None)] exclude_pat: &Value,
) -> Result<Vec<String>> {
    for (patterns, is_wanted) in [(include_pat, true), (exclude_pat, false)] {
        if !patterns.is_truthy() {
            continue;
        }
        let mut matched = vec![false; names.len()];
        for pattern in texts(patterns) {
            let regex = pattern.strip_prefix("E@").map(Pattern::new).transpose()?;
            for (name, is_match) in names.iter().zip(&mut matched) {
                *is_match |= match &regex {
                    Some(regex) => regex.is_in(name)?,
                    None => glob::matches(&pattern, name),
                };
            }
        }
        let mut matched = matched.into_iter();
        names.retain(|_| matched.next() == Some(is_wanted));
    }
    Ok(names)
}

/// Lines come without their endings, and the file may have any size.
pub fn any_line(path: &str, matches: &dyn Fn(&str) -> Result<bool>) -> Result<bool> {
    let mut reader = BufReader::with_capacity(PIECE_BYTES, files::open(path)?);
    let mut line = Vec::new();
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        if matches(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))? {
            return Ok(true);
        }
        line.clear();
    }
    Ok(false)
}
