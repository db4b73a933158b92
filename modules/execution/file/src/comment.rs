//! Commenting lines out, and back in.

use brine_files::diff;
use brine_files::document::{Document, Saving};
use brine_files::path::Path;
use brine_sdk::{Result, Value, function};

use crate::pattern::Pattern;

/// Comment out, with `char`, each line that starts with a regex. Return the diff, or False.
#[function]
pub fn comment(
    path: Path,
    regex: &str,
    #[default("#")] char: &str,
    #[default(".bak")] backup: &str,
) -> Result<Value> {
    comment_line(path, regex, char, true, backup)
}

/// Uncomment each line in which a regex follows `char`. Return the diff, or False.
///
///     brine '*' file.uncomment /etc/sysctl.conf 'net.ipv4.ip_forward'
#[function]
pub fn uncomment(
    path: Path,
    regex: &str,
    #[default("#")] char: &str,
    #[default(".bak")] backup: &str,
) -> Result<Value> {
    comment_line(path, regex, char, false, backup)
}

/// Comment out the lines that start with a regex, or with cmnt=False uncomment them.
#[function]
pub fn comment_line(
    path: Path,
    regex: &str,
    #[default("#")] char: &str,
    #[default(true)] cmnt: bool,
    #[default(".bak")] backup: &str,
) -> Result<Value> {
    let pattern = match cmnt {
        true => Pattern::new(regex)?,
        false => Pattern::new(&format!(r"\s*(?:{})", regex.trim_start_matches('^')))?,
    };
    let document = Document::open(&path)?;
    let mut lines = document.lines();
    let (mut old, mut new) = (String::new(), String::new());
    for line in &mut lines {
        let starts = |text: &str| pattern.starts(text.trim_end_matches('\r'));
        let changed = match line.strip_prefix(char) {
            _ if cmnt && starts(line)? => format!("{char}{line}"),
            Some(rest) if !cmnt && starts(rest)? => rest.to_owned(),
            _ => continue,
        };
        old.extend([line, "\n"]);
        new.extend([&changed, "\n"]);
        *line = changed;
    }
    if old == new {
        return Ok(false.into());
    }
    let saving = Saving { backup, dry_run: false, show_changes: false };
    document.save(&path, &document.text_of(&lines), &saving)?;
    Ok(diff::unified(&old, &new, ["", ""]).into())
}
