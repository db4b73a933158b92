//! The parts of a Python regex that stand for characters: escapes and `[classes]`.

use super::translate::{Piece, Translator};
use crate::Error;

const ASCII_BOUNDARY: &str = r"(?:(?<=[[:word:]])(?![[:word:]])|(?<![[:word:]])(?=[[:word:]]))";

/// The states for `\w`, or another set with members all over Unicode.
const UNICODE_SET_STATES: usize = 1000;

enum Member {
    Char(char),
    Set(String),
}

impl Translator<'_> {
    /// Reads what follows the `\` at `at`, outside a class.
    pub fn escape(&mut self, at: usize) -> Result<Piece, Error> {
        let anchor = match self.rest.as_bytes() {
            [b'A', ..] => r"\A".into(),
            [b'Z', ..] => r"\z".into(),
            [b'b', ..] if self.flags.ascii => ASCII_BOUNDARY.into(),
            [b'B', ..] if self.flags.ascii => format!("(?!{ASCII_BOUNDARY})"),
            [b'b', ..] => r"\b".into(),
            [b'B', ..] => r"\B".into(),
            [b'1'..=b'9', ..] if !starts_with_octal(self.rest) => {
                let digits = self.take_while(2, |c| c.is_ascii_digit());
                return self.backreference(digits.parse().unwrap_or(0), at);
            }
            _ => {
                return Ok(match self.escaped_member(at)? {
                    Member::Char(c) => self.literal(c),
                    Member::Set(set) => self.any_of(&set),
                });
            }
        };
        self.next();
        Ok(self.anchor(&anchor))
    }

    /// Reads what follows the `[` at `at`.
    pub fn class(&mut self, at: usize) -> Result<Piece, Error> {
        let opening = if self.take("^") { "[^" } else { "[" };
        let mut members = String::new();
        // A `]` that comes first is a member.
        while members.is_empty() || !self.take("]") {
            let start = self.offset();
            let member = self.member(at)?;
            self.add_states(1);
            let is_range = !self.rest.starts_with("-]") && self.take("-");
            members += &match (member, is_range.then(|| self.member(at)).transpose()?) {
                (Member::Char(c), None) => escaped(c),
                (Member::Set(set), None) => set,
                (Member::Char(low), Some(Member::Char(high))) if low <= high => {
                    self.add_states((high as usize - low as usize).min(UNICODE_SET_STATES) / 2);
                    format!("{}-{}", escaped(low), escaped(high))
                }
                _ => return Err(self.error(start, "this is not a range of characters")),
            };
        }
        Ok(self.any_of(&format!("{opening}{members}]")))
    }

    pub fn literal(&mut self, c: char) -> Piece {
        self.emit(&escaped(c), Piece::Repeatable(Some(1)))
    }

    fn member(&mut self, class_start: usize) -> Result<Member, Error> {
        let at = self.offset();
        match self.next() {
            Some('\\') => self.escaped_member(at),
            Some(c) => Ok(Member::Char(c)),
            None => Err(self.error(class_start, "this `[` is never closed")),
        }
    }

    fn escaped_member(&mut self, at: usize) -> Result<Member, Error> {
        let octal = self.take_while(3, |c| c.is_digit(8));
        let c = match octal {
            "" => match self.next() {
                Some(letter @ ('d' | 'D' | 's' | 'S' | 'w' | 'W')) => return Ok(self.set(letter)),
                Some('a') => Some('\x07'),
                Some('b') => Some('\x08'),
                Some('f') => Some('\x0c'),
                Some('n') => Some('\n'),
                Some('r') => Some('\r'),
                Some('t') => Some('\t'),
                Some('v') => Some('\x0b'),
                Some('x') => self.hexadecimal(2),
                Some('u') => self.hexadecimal(4),
                Some('U') => self.hexadecimal(8),
                other => other.filter(|c| !c.is_ascii_alphanumeric()),
            },
            _ => u8::from_str_radix(octal, 8).map(char::from).ok(),
        };
        c.map(Member::Char).ok_or_else(|| self.error(at, "this escape is not supported"))
    }

    fn hexadecimal(&mut self, length: usize) -> Option<char> {
        let digits = self.take_while(length, |c| c.is_ascii_hexdigit());
        char::from_u32(u32::from_str_radix(digits, 16).ok()?).filter(|_| digits.len() == length)
    }

    fn set(&mut self, letter: char) -> Member {
        if !self.flags.ascii {
            let is_word = letter.eq_ignore_ascii_case(&'w');
            self.add_states(if is_word { UNICODE_SET_STATES } else { UNICODE_SET_STATES / 10 });
            return Member::Set(format!(r"\{letter}"));
        }
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let members = match letter {
            'd' | 'D' => "0-9",
            's' | 'S' => r" \t-\r",
            _ => "0-9A-Za-z_",
        };
        Member::Set(format!("[{negation}{members}]"))
    }
}

/// Three octal digits are a character; fewer are the number of a group.
fn starts_with_octal(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..])
}

fn escaped(c: char) -> String {
    match c.is_ascii_alphanumeric() {
        true => c.into(),
        false => format!(r"\x{{{:x}}}", u32::from(c)),
    }
}
