//! Python's `re`: flags, searching and substitution.

use brine_sdk::{Context, Result, Value, bail, ensure};
use brine_target::python_regex;
use fancy_regex::{Regex, RegexBuilder};

/// Each flag's name, its value in `re`, and its letter in a pattern.
const FLAGS: [(&str, i64, char); 6] = [
    ("IGNORECASE", 2, 'i'),
    ("MULTILINE", MULTILINE, 'm'),
    ("DOTALL", 16, 's'),
    ("UNICODE", 32, 'u'),
    ("VERBOSE", 64, 'x'),
    ("ASCII", 256, 'a'),
];
pub const MULTILINE: i64 = 8;

/// The backtracking that one search of a whole file may do. A look-around costs a step at
/// every place where it is tried, so no fixed limit suits files of all sizes.
const STEPS_PER_FILE: usize = 1_000_000;
const STEPS_PER_BYTE: usize = 16;

pub struct Pattern(Regex);

/// A part of a replacement.
enum Piece {
    Letter(char),
    Group(usize),
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self(python_regex(pattern)?))
    }

    /// For searching all of a file's text.
    pub fn for_file(pattern: &str, flags: i64, text: &str) -> Result<Self> {
        let set = FLAGS.iter().filter(|(_, bit, _)| flags & bit != 0);
        let letters: String = set.map(|(.., letter)| letter).collect();
        let translated = match letters.is_empty() {
            true => python_regex(pattern)?,
            false => python_regex(&format!("(?{letters}){pattern}"))?,
        };
        let steps = STEPS_PER_FILE + STEPS_PER_BYTE * text.len();
        Ok(Self(RegexBuilder::new(translated.as_str()).backtrack_limit(steps).build()?))
    }

    pub fn is_in(&self, text: &str) -> Result<bool> {
        searched(self.0.is_match(text))
    }

    pub fn starts(&self, text: &str) -> Result<bool> {
        Ok(searched(self.0.find(text))?.is_some_and(|found| found.start() == 0))
    }

    /// `re.sub`, for at most `limit` matches. `None` if nothing matches.
    pub fn substitute(
        &self,
        text: &str,
        replacement: &str,
        limit: usize,
    ) -> Result<Option<String>> {
        let pieces = self.parse(replacement)?;
        let (mut result, mut copied, mut from, mut count) = (String::new(), 0, 0, 0);
        while count < limit
            && from <= text.len()
            && let Some(groups) = searched(self.0.captures_from_pos(text, from))?
            && let Some(found) = groups.get(0)
        {
            result += &text[copied..found.start()];
            for piece in &pieces {
                match piece {
                    Piece::Letter(letter) => result.push(*letter),
                    Piece::Group(index) => {
                        result.extend(groups.get(*index).map(|group| group.as_str()))
                    }
                }
            }
            (copied, from, count) = (found.end(), found.end(), count + 1);
            if found.start() == found.end() {
                from += text[from..].chars().next().map_or(1, char::len_utf8);
            }
        }
        Ok((count > 0).then(|| result + &text[copied..]))
    }

    fn parse(&self, replacement: &str) -> Result<Vec<Piece>> {
        let (mut pieces, mut rest) = (Vec::new(), replacement);
        while let Some((plain, escaped)) = rest.split_once('\\') {
            pieces.extend(plain.chars().map(Piece::Letter));
            let (piece, length) = self.escape(escaped)?;
            pieces.push(piece);
            rest = &escaped[length..];
        }
        pieces.extend(rest.chars().map(Piece::Letter));
        Ok(pieces)
    }

    /// What follows a backslash, and how many bytes of `text` that takes.
    fn escape(&self, text: &str) -> Result<(Piece, usize)> {
        const HINT: &str = "backslash_literal=True keeps backslashes as they are";
        let leading =
            |radix, most| text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let letter = match text.chars().next() {
            Some('g') => {
                let name = text.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
                let (name, _) = name.context(r"write a group in repl as \g<name>")?;
                return Ok((self.group(name)?, name.len() + "g<>".len()));
            }
            Some(first @ '0'..='7') if first == '0' || leading(8, 3) == 3 => {
                let digits = &text[..leading(8, 3)];
                let code = u8::from_str_radix(digits, 8).ok();
                let code = code.context(r"an octal escape in repl is above \377")?;
                return Ok((Piece::Letter(code.into()), digits.len()));
            }
            Some('1'..='9') => {
                let digits = &text[..leading(10, 2)];
                return Ok((self.group(digits)?, digits.len()));
            }
            Some('a') => '\x07',
            Some('b') => '\x08',
            Some('f') => '\x0c',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('v') => '\x0b',
            Some('\\') => '\\',
            Some(other) if other.is_ascii_alphabetic() => {
                bail!(r"repl has the unknown escape \{other}; {HINT}")
            }
            Some(_) => return Ok((Piece::Letter('\\'), 0)),
            None => bail!("repl ends in a backslash; {HINT}"),
        };
        Ok((Piece::Letter(letter), 1))
    }

    fn group(&self, name: &str) -> Result<Piece> {
        let by_name = || self.0.capture_names().position(|found| found == Some(name));
        let index =
            name.parse().ok().or_else(by_name).filter(|index| *index < self.0.captures_len());
        index.map(Piece::Group).with_context(|| format!("the pattern has no group {name}"))
    }
}

fn searched<T>(outcome: fancy_regex::Result<T>) -> Result<T> {
    outcome.ok().context("the regex needs too much backtracking; simplify it")
}

/// Flags as a number, a name such as `IGNORECASE` or `I`, or a list of names.
pub fn flags(given: &Value) -> Result<i64> {
    if let Some(bits) = given.as_i64() {
        let known: i64 = FLAGS.iter().map(|(_, bit, _)| bit).sum();
        ensure!(bits & !known == 0, "flags={bits} holds an unknown flag");
        return Ok(bits);
    }
    let names = given.as_list().unwrap_or(std::slice::from_ref(given));
    names.iter().try_fold(0, |bits, name| {
        let name = name.to_string().to_ascii_uppercase();
        let is_meant = |(long, _, short): &&(&str, i64, char)| {
            name == *long || name.chars().eq([short.to_ascii_uppercase()])
        };
        let (_, bit, _) = FLAGS
            .iter()
            .find(is_meant)
            .with_context(|| format!("there is no regex flag {name}"))?;
        Ok(bits | bit)
    })
}

pub fn mentions_carriage_return(pattern: &str) -> bool {
    let escapes = pattern.replace(r"\\", "").to_ascii_lowercase();
    ["\r", r"\r", r"\x0d", r"\015"].iter().any(|spelling| escapes.contains(spelling))
}
