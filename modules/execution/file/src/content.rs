//! Reading and writing a file's content.

use std::io::{Read, Write};

use brine_common::arguments::texts;
use brine_files::document::{Document, Saving, join_lines};
use brine_files::path::Path;
use brine_files::walk::probe;
use brine_files::whole;
use brine_sdk::{Result, Value, bail, files, function, time};

/// How much of a file's end shows how its lines end.
const TAIL_BYTES: u64 = 64 << 10;

/// Return a file's text, or with binary=True its bytes.
#[function(read_only)]
pub fn read(path: Path, #[default(false)] binary: bool) -> Result<Value> {
    let bytes = whole::file(&path)?;
    if binary {
        return Ok(Value::Bytes(bytes));
    }
    match String::from_utf8(bytes) {
        Ok(text) => Ok(text.replace("\r\n", "\n").into()),
        Err(_) => bail!("{path} is not UTF-8 text; binary=True reads its bytes"),
    }
}

/// Return up to `size` bytes of a file, from `offset` on.
#[function(read_only)]
pub fn seek_read(path: Path, size: u64, offset: u64) -> Result<Value> {
    read_part(&path, offset, size).map(Value::Bytes)
}

/// Replace a file's content with these lines, atomically.
///
///     brine '*' file.write /etc/motd 'First line' 'Second line'
#[function]
pub fn write(path: Path, #[variadic] lines: Vec<String>, args: Option<Value>) -> Result<String> {
    let lines = all_lines(lines, args);
    files::write(&path, join_lines(&lines))?;
    Ok(format!("Wrote {} lines to \"{path}\"", lines.len()))
}

/// Add lines to the end of a file that exists.
#[function]
pub fn append(path: Path, #[variadic] lines: Vec<String>, args: Option<Value>) -> Result<String> {
    let lines = all_lines(lines, args);
    let start = files::metadata(&path)?.size.saturating_sub(TAIL_BYTES);
    let tail = read_part(&path, start, TAIL_BYTES)?;
    let mut text = join_lines(&lines);
    let is_blank = tail.is_empty() || tail == "\u{feff}".as_bytes();
    if !is_blank && !tail.ends_with(b"\n") && !lines.is_empty() {
        text.insert(0, '\n');
    }
    let last_feed = tail.iter().rposition(|byte| *byte == b'\n');
    if last_feed.is_some_and(|feed| tail[..feed].ends_with(b"\r")) {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let mut writer = files::append(&path)?;
    writer.write_all(text.as_bytes())?;
    writer.commit()?;
    Ok(format!("Wrote {} lines to \"{path}\"", lines.len()))
}

/// Add lines to the start of a file, which is created if need be.
#[function]
pub fn prepend(path: Path, #[variadic] lines: Vec<String>, args: Option<Value>) -> Result<String> {
    let lines = all_lines(lines, args);
    let document = Document::open_or_blank(&path)?;
    let saving = Saving { backup: "", dry_run: false, show_changes: false };
    document.save(&path, &(join_lines(&lines) + &document.text), &saving)?;
    Ok(format!("Prepended {} lines to \"{path}\"", lines.len()))
}

/// Create a file if it is missing, and set its times: to now, or to seconds since 1970.
#[function]
pub fn touch(name: Path, atime: Option<f64>, mtime: Option<f64>) -> Result<bool> {
    if probe(&name, true)?.is_none() {
        files::append(&name)?.commit()?;
    }
    let now = time::now().as_secs_f64();
    files::set_times(&name, atime.unwrap_or(now), mtime.unwrap_or(now)).map(|()| true)
}

fn read_part(path: &str, offset: u64, size: u64) -> Result<Vec<u8>> {
    let mut reader = files::open(path)?;
    if offset > 0 {
        reader.seek(offset)?;
    }
    whole::bytes(reader.take(size), path)
}

/// `args=` is Salt's way to pass a line that holds `=`.
fn all_lines(mut lines: Vec<String>, args: Option<Value>) -> Vec<String> {
    lines.extend(texts(&args.unwrap_or_default()));
    lines
}
