//! Configuration as people write it, cut into what is typed at one prompt.

use brine_sdk::{Context, Result, bail, ensure};

use crate::Line;

const MAX_CONFIGURATION_BYTES: usize = 8 << 20;

/// Each leaves the candidate or acts at once, which loading must never do. Devices accept
/// abbreviations, so each comes with the fewest letters that count as one.
const COMMANDS: [(&str, usize); 12] = [
    ("abort", 2),
    ("bash", 3),
    ("clear", 3),
    ("commit", 3),
    ("configure", 3),
    ("copy", 3),
    ("delete", 3),
    ("do", 2),
    ("end", 3),
    ("erase", 3),
    ("reload", 3),
    ("write", 2),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// Without its indentation.
    pub line: Line,
    pub indentation: usize,
    pub text: Option<Text>,
}

/// The lines of a banner or a comment, which the device reads with no prompt between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    /// The statement's line, with the delimiter if there is one.
    pub opening: Line,
    pub lines: Vec<Line>,
    pub end: Line,
}

/// Leaves out blank lines, comments and a final `end`.
pub fn statements(configuration: &str) -> Result<Vec<Statement>> {
    let megabytes = MAX_CONFIGURATION_BYTES >> 20;
    let fits = configuration.len() <= MAX_CONFIGURATION_BYTES;
    ensure!(fits, "the configuration is larger than {megabytes} MB");
    let mut lines = configuration.trim_start_matches('\u{feff}').lines().zip(1..);
    let (mut statements, mut end) = (Vec::new(), None);
    while let Some((written, number)) = lines.next() {
        let line = written.trim();
        if line.is_empty() || line.starts_with(['!', '#']) {
            continue;
        }
        if let Some(number) = end {
            bail!("line {number}: 'end' would leave the lines after it to run as commands");
        }
        if line == "end" {
            end = Some(number);
            continue;
        }
        let statement = Statement::read(written, &mut lines.by_ref().map(|(line, _)| line));
        statements.push(statement.with_context(|| format!("line {number}"))?);
    }
    Ok(statements)
}

impl Statement {
    /// Also takes the text that belongs to it from `following`.
    pub fn read<'a>(
        written: &'a str,
        following: &mut dyn Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let indentation = written.chars().take_while(|c| c.is_whitespace()).count();
        let written = written.trim();
        let words: Vec<_> = written.split_whitespace().take(3).collect();
        let (line, text) = match words[..] {
            ["banner", _] | ["comment"] => {
                (written.to_owned(), Some(until_eof(written, following)?))
            }
            // FRR's banners have no delimiter.
            ["banner", kind, third] if !["default", "file", "line"].contains(&third) => {
                let line = format!("banner {kind}");
                let rest = written["banner".len()..].trim_start()[kind.len()..].trim_start();
                let text = delimited(&line, rest, following)?;
                (line, Some(text))
            }
            _ => (written.to_owned(), None),
        };
        let line = Line::new(&line)?;
        let first = words.first().map(|word| word.to_ascii_lowercase()).unwrap_or_default();
        let abbreviates =
            |&(name, least): &(&str, usize)| first.len() >= least && name.starts_with(&first);
        let is_command = COMMANDS.iter().any(abbreviates) || written.eq_ignore_ascii_case("en");
        ensure!(!is_command, "'{line}' is a command, not configuration; net.cli runs commands");
        Ok(Self { line, indentation, text })
    }
}

/// As EOS has it.
fn until_eof(opening: &str, following: &mut dyn Iterator<Item = &str>) -> Result<Text> {
    let mut lines = Vec::new();
    for line in following {
        if line.trim() == "EOF" {
            return Ok(Text { opening: Line::new(opening)?, lines, end: Line::new("EOF")? });
        }
        lines.push(Line::new(line)?);
    }
    bail!("no line 'EOF' ends the text of '{opening}'")
}

/// As IOS has it. It shows every delimiter as `^C`, which cannot be typed, so another is chosen.
fn delimited<'a>(
    line: &str,
    rest: &'a str,
    following: &mut dyn Iterator<Item = &'a str>,
) -> Result<Text> {
    let first_length = rest.chars().next().map_or(0, char::len_utf8);
    let (delimiter, first) = rest.split_at(if rest.starts_with("^C") { 2 } else { first_length });
    let mut lines = Vec::new();
    for written in [first].into_iter().filter(|first| !first.is_empty()).chain(following) {
        let Some((last, after)) = written.split_once(delimiter) else {
            lines.push(Line::new(written)?);
            continue;
        };
        ensure!(after.trim().is_empty(), "the text of '{line}' holds its own delimiter");
        if !last.is_empty() {
            lines.push(Line::new(last)?);
        }
        let is_free = |mark: &char| !lines.iter().any(|line| line.as_str().contains(*mark));
        let mark =
            "^~@$%&*+=".chars().find(is_free).context("the banner leaves no delimiter free")?;
        let (opening, end) = (Line::new(&format!("{line} {mark}"))?, Line::new(&mark.to_string())?);
        return Ok(Text { opening, lines, end });
    }
    bail!("no second '{}' ends the text of '{line}'", delimiter.escape_debug())
}
