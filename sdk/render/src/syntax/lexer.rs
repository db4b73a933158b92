//! Splits a template into text and the tokens of its tags, applying whitespace control.

use crate::Whitespace;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Text(&'a str),
    Name(&'a str),
    /// Without its quotes, and with its escapes as written.
    String(&'a str),
    Integer(i128),
    Float(f64),
    /// An operator, a bracket, or one of `{{`, `}}`, `{%` and `%}`.
    Symbol(&'static str),
    End,
}

const SYMBOLS: [&str; 25] = [
    "**", "//", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "~", "<", ">", "=", ".", ":", "|",
    ",", "(", ")", "[", "]", "{", "}",
];

pub(super) struct Lexer<'a> {
    source: &'a str,
    rest: &'a str,
    whitespace: Whitespace,
    pub line: u32,
    pub tokens: Vec<(Token<'a>, u32)>,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, line: u32, whitespace: Whitespace) -> Self {
        Self { source, rest: source, whitespace, line, tokens: Vec::new() }
    }

    pub fn run(&mut self) -> Result<()> {
        let opens_tag = |rest: &str| ["{{", "{%", "{#"].iter().any(|open| rest.starts_with(open));
        while let Some(start) = self.find_brace(opens_tag) {
            self.text_before_tag(start);
            if self.rest.starts_with("{#") {
                self.comment()?;
            } else if let Some(length) = bare_tag(self.rest, "raw") {
                self.raw(length)?;
            } else if self.rest.starts_with("{%") {
                self.tag("{%", "%}")?;
            } else {
                self.tag("{{", "}}")?;
            }
        }
        if !self.rest.is_empty() {
            self.push(Token::Text(self.rest), self.rest.len());
        }
        self.push(Token::End, 0);
        Ok(())
    }

    fn find_brace(&self, wanted: fn(&str) -> bool) -> Option<usize> {
        let mut braces = self.rest.match_indices('{').map(|(at, _)| at);
        braces.find(|&at| wanted(&self.rest[at..]))
    }

    fn advance(&mut self, length: usize) {
        let (passed, rest) = self.rest.split_at(length);
        self.line += passed.bytes().filter(|&byte| byte == b'\n').count() as u32;
        self.rest = rest;
    }

    fn push(&mut self, token: Token<'a>, length: usize) {
        self.tokens.push((token, self.line));
        self.advance(length);
    }

    fn skip_space(&mut self) {
        self.advance(self.rest.len() - self.rest.trim_start().len());
    }

    fn text_before_tag(&mut self, length: usize) {
        let (mut text, tag) = self.rest.split_at(length);
        if tag[2..].starts_with('-') {
            text = text.trim_end();
        } else if self.whitespace.lstrip_blocks
            && !tag.starts_with("{{")
            && !tag[2..].starts_with('+')
        {
            let unindented = text.trim_end_matches([' ', '\t']);
            let before = &self.source[..self.source.len() - self.rest.len() + unindented.len()];
            if before.is_empty() || before.ends_with('\n') {
                text = unindented;
            }
        }
        if !text.is_empty() {
            self.tokens.push((Token::Text(text), self.line));
        }
        self.advance(length);
    }

    /// Passes the rest of a tag, and the space that its end removes.
    fn close(&mut self, length: usize) {
        let (inside, close) = self.rest[..length].split_at(length - 2);
        self.advance(length);
        if inside.ends_with('-') {
            self.skip_space();
        } else if self.whitespace.trim_blocks && close != "}}" && !inside.ends_with('+') {
            self.advance(usize::from(self.rest.starts_with('\n')));
        }
    }

    fn open(&mut self) {
        self.advance(2 + usize::from(self.rest[2..].starts_with(['-', '+'])));
    }

    fn comment(&mut self) -> Result<()> {
        self.open();
        self.close(self.rest.find("#}").ok_or("this comment has no `#}`")? + 2);
        Ok(())
    }

    fn raw(&mut self, opening: usize) -> Result<()> {
        let trims = self.rest[..opening].ends_with("-%}");
        self.advance(opening);
        if trims {
            self.skip_space();
        }
        let end = self.find_brace(|rest| bare_tag(rest, "endraw").is_some());
        self.text_before_tag(end.ok_or("this `raw` has no `endraw`")?);
        self.close(bare_tag(self.rest, "endraw").ok_or("this `raw` has no `endraw`")?);
        Ok(())
    }

    fn tag(&mut self, open: &'static str, close: &'static str) -> Result<()> {
        let first_line = self.line;
        self.push(Token::Symbol(open), 0);
        self.open();
        let mut open_braces = 0_usize;
        loop {
            self.skip_space();
            let unsigned = self.rest.strip_prefix(['-', '+']).unwrap_or(self.rest);
            if (open_braces == 0 || close == "%}") && unsigned.starts_with(close) {
                self.push(Token::Symbol(close), 0);
                self.close(self.rest.len() - unsigned.len() + 2);
                return Ok(());
            }
            if self.rest.is_empty() {
                self.line = first_line;
                return Err(format!("this `{open}` has no `{close}`"));
            }
            let (token, length) = self.token()?;
            match token {
                Token::Symbol("{") => open_braces += 1,
                Token::Symbol("}") => open_braces = open_braces.saturating_sub(1),
                _ => {}
            }
            self.push(token, length);
        }
    }

    fn token(&self) -> Result<(Token<'a>, usize)> {
        let rest = self.rest;
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            // In `pair.0.1` the dots are not decimal points.
            let is_index = matches!(self.tokens.last(), Some((Token::Symbol("."), _)));
            return number(rest, is_index)
                .ok_or_else(|| "this number is malformed or too large".into());
        }
        if let quote @ (b'\'' | b'"') = rest.as_bytes()[0] {
            let mut end = 1;
            while let Some(&byte) = rest.as_bytes().get(end) {
                if byte == quote {
                    return Ok((Token::String(&rest[1..end]), end + 1));
                }
                end += if byte == b'\\' { 2 } else { 1 };
            }
            return Err("this string has no closing quote".into());
        }
        match word_length(rest) {
            0 => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
                None if rest.starts_with(['“', '”', '‘', '’']) => {
                    Err("a tag needs straight quotes, not typographic ones".into())
                }
                None => Err("a tag holds a character that Jinja does not know".into()),
            },
            length => Ok((Token::Name(&rest[..length]), length)),
        }
    }
}

/// The length of `{% name %}`, if `text` starts with it.
fn bare_tag(text: &str, name: &str) -> Option<usize> {
    fn unsigned(text: &str) -> &str {
        text.strip_prefix(['-', '+']).unwrap_or(text)
    }
    let after_name = unsigned(text.strip_prefix("{%")?).trim_start().strip_prefix(name)?;
    Some(text.len() - unsigned(after_name.trim_start()).strip_prefix("%}")?.len())
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

fn number(text: &str, is_index: bool) -> Option<(Token<'static>, usize)> {
    let radix = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => 10,
    };
    if radix != 10 {
        let end = word_length(text);
        let number = i128::from_str_radix(&text[2..end].replace('_', ""), radix).ok()?;
        return Some((Token::Integer(number), end));
    }
    let digits_after = |at: usize, prefix: &str| {
        let digits = text[at..].strip_prefix(prefix)?;
        let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_');
        digits.starts_with(|c: char| c.is_ascii_digit()).then_some(text.len() - rest.len())
    };
    let whole = digits_after(0, "")?;
    let mut end = whole;
    if !is_index {
        end = digits_after(end, ".").unwrap_or(end);
        let exponents = ["e", "e+", "e-", "E", "E+", "E-"];
        end = exponents.iter().find_map(|mark| digits_after(end, mark)).unwrap_or(end);
    }
    let digits = text[..end].replace('_', "");
    if end > whole {
        return Some((Token::Float(digits.parse().ok()?), end));
    }
    // `0644` could be meant as octal or as decimal, and Jinja takes neither.
    let number = digits.parse().ok().filter(|&number| number == 0 || !digits.starts_with('0'))?;
    Some((Token::Integer(number), end))
}

/// Resolves Python's escapes. One that Python does not know, such as `\d`, stays as written.
pub(super) fn unescape(mut rest: &str) -> Result<String> {
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let first = escape.bytes().next().unwrap_or_default();
        let (digits, radix) = match first {
            b'x' => (1..3, 16),
            b'u' => (1..5, 16),
            b'U' => (1..9, 16),
            b'0'..=b'7' => {
                let octal = escape.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7'));
                (0..octal.count(), 8)
            }
            _ => {
                let known = b"\n\\'\"abfnrtv".iter().position(|&letter| letter == first);
                let meanings =
                    ["", "\\", "'", "\"", "\x07", "\x08", "\x0c", "\n", "\r", "\t", "\x0b"];
                text.push_str(known.map_or("\\", |index| meanings[index]));
                rest = &escape[usize::from(known.is_some())..];
                continue;
            }
        };
        let code =
            escape.get(digits.clone()).and_then(|digits| u32::from_str_radix(digits, radix).ok());
        let malformed = "a string holds a malformed escape; write a backslash as `\\\\`";
        text.push(code.and_then(char::from_u32).ok_or(malformed)?);
        rest = &escape[digits.end..];
    }
    Ok(text + rest)
}
