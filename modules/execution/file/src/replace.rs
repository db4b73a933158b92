//! Replacing what a regex matches.

use brine_files::document::{Document, Saving};
use brine_files::path::Path;
use brine_sdk::{Result, Value, ensure, files, function};

use crate::pattern::{self, Pattern};

/// Replace what a Python regex matches in a file, and return the diff. `^` and `$` match at each
/// line. The old content stays in a file ending in `backup`, unless backup=False.
///
///     brine '*' file.replace /etc/ssh/sshd_config '^#?Port .*' 'Port 2222' append_if_not_found=True
#[function]
pub fn replace(
    path: Path,
    pattern: &str,
    repl: &str,
    #[default(0)] count: usize,
    #[default(8)] flags: &Value,
    _bufsize: Option<Value>,
    #[default(false)] append_if_not_found: bool,
    #[default(false)] prepend_if_not_found: bool,
    not_found_content: Option<&str>,
    #[default(".bak")] backup: &str,
    #[default(false)] dry_run: bool,
    #[default(false)] search_only: bool,
    #[default(true)] show_changes: bool,
    #[default(false)] ignore_if_missing: bool,
    #[default(true)] _preserve_inode: bool,
    #[default(false)] backslash_literal: bool,
) -> Result<Value> {
    let modes = [append_if_not_found, prepend_if_not_found, search_only];
    ensure!(
        modes.iter().filter(|is_on| **is_on).count() <= 1,
        "give only one of append_if_not_found, prepend_if_not_found and search_only"
    );
    if ignore_if_missing && !files::exists(&path)? {
        return Ok(false.into());
    }
    let mut document = Document::open(&path)?;
    let newline = match pattern::mentions_carriage_return(pattern) {
        true => document.expose_line_endings(),
        false => "\n",
    };
    let old = document.text.as_str();
    let regex = Pattern::for_file(pattern, pattern::flags(flags)?, old)?;
    if search_only {
        return Ok(regex.is_in(old)?.into());
    }

    let replacement = match backslash_literal {
        true => repl.replace('\\', r"\\"),
        false => repl.to_owned(),
    };
    let limit = if count == 0 { usize::MAX } else { count };
    let addition = not_found_content.unwrap_or(repl);
    let new = match regex.substitute(old, &replacement, limit)? {
        Some(new) => new,
        None if has_lines(old, addition) => old.to_owned(),
        None if prepend_if_not_found => [addition, newline, old].concat(),
        None if append_if_not_found => {
            let is_ended = old.is_empty() || old.ends_with('\n');
            [old, if is_ended { "" } else { newline }, addition, newline].concat()
        }
        None => old.to_owned(),
    };
    document.save(&path, &new, &Saving { backup, dry_run, show_changes })
}

fn has_lines(text: &str, lines: &str) -> bool {
    let framed = |text: &str| {
        format!("\n{}\n", text.strip_suffix('\n').unwrap_or(text)).replace("\r\n", "\n")
    };
    framed(text).contains(&framed(lines))
}
