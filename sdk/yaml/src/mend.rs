//! Layouts that Salt accepts and YAML 1.2, which our parser follows, does not.
//!
//! ```yaml
//! ports: [
//! 80, 443
//! ]
//! name: 'web'# a comment that touches its value
//! text:
//! |
//!   under a bar that is not indented
//! ```
//!
//! Indenting such lines and dropping such comments changes no value and no line number.

use crate::MAX_BYTES;

/// `text` as YAML 1.2 wants it, or `None` if there is nothing to mend.
pub fn mend(text: &str) -> Option<String> {
    let mut mended = String::with_capacity(text.len());
    let mut scanner = Scanner::default();
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches('\n');
        let indent = indent_of(content);
        if is_document_marker(content) {
            scanner = Scanner::default();
            scanner.block(content.as_bytes(), "---".len());
        } else if !content.trim_ascii().is_empty() {
            let missing = scanner.least_indent(&content[indent..]).saturating_sub(indent);
            if mended.len() + missing > 2 * MAX_BYTES {
                return None;
            }
            mended.extend(std::iter::repeat_n(' ', missing));
            scanner.line(content.as_bytes(), indent);
        }
        let end = scanner.touching_comment.take().unwrap_or(content.len());
        mended.extend([&content[..end], &line[content.len()..]]);
    }
    (mended != text).then_some(mended)
}

pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Knows just enough of YAML to tell brackets and quotes from text that merely has some.
#[derive(Default)]
struct Scanner {
    /// The column of the latest key or `-`, which owns the value that follows.
    owner: Option<usize>,
    /// In a plain or block scalar, which takes every line that is indented past its owner.
    in_text: bool,
    brackets: usize,
    quote: Option<u8>,
    /// In a plain scalar between brackets, where a quote is an ordinary character.
    in_flow_text: bool,
    /// Where this line has a comment with no space before it.
    touching_comment: Option<usize>,
}

impl Scanner {
    fn is_open(&self) -> bool {
        self.brackets > 0 || self.quote.is_some()
    }

    fn least_indent(&self, content: &str) -> usize {
        match self.owner {
            Some(column) if self.is_open() => column + 2,
            Some(column) if !self.in_text && content.starts_with(['|', '>']) => column + 1,
            _ => 0,
        }
    }

    fn line(&mut self, line: &[u8], indent: usize) {
        if self.is_open() {
            let end = self.flow(line, indent);
            self.block(line, end);
        } else if !self.in_text || self.owner.is_some_and(|column| indent <= column) {
            self.in_text = false;
            self.block(line, indent);
        }
    }

    fn block(&mut self, line: &[u8], mut at: usize) {
        let mut node_start = None;
        while let Some(&byte) = line.get(at) {
            match byte {
                b' ' | b'\t' => at += 1,
                b'#' => return self.comment(line, at),
                b'-' | b'?' | b':' if is_blank(line, at + 1) => {
                    self.owner = node_start.take().or(Some(at));
                    at += 1;
                }
                b'|' | b'>' => return self.in_text = true,
                _ => {
                    node_start.get_or_insert(at);
                    at = match byte {
                        b'&' | b'!' => (at..).find(|&at| is_blank(line, at)).unwrap_or(at),
                        b'[' | b'{' | b'"' | b'\'' => self.flow(line, at),
                        _ => match end_of_key(line, at) {
                            Some(colon) => colon,
                            None => return self.in_text = true,
                        },
                    };
                }
            }
        }
    }

    fn comment(&mut self, line: &[u8], at: usize) {
        self.touching_comment = (at > 0 && !is_blank(line, at - 1)).then_some(at);
    }

    /// Scans to where the last bracket or quote closes, or to the end of the line.
    fn flow(&mut self, line: &[u8], mut at: usize) -> usize {
        while let Some(&byte) = line.get(at) {
            match (self.quote, byte) {
                (Some(b'"'), b'\\') => at += 1,
                (Some(b'\''), b'\'') if line.get(at + 1) == Some(&b'\'') => at += 1,
                (Some(quote), _) if byte == quote => self.quote = None,
                (Some(_), _) | (None, b' ' | b'\t') => {}
                (None, b'#') if !self.in_flow_text || at == 0 || is_blank(line, at - 1) => {
                    self.comment(line, at);
                    break;
                }
                (None, b'"' | b'\'') if !self.in_flow_text => self.quote = Some(byte),
                (None, b'[' | b'{') => {
                    (self.brackets, self.in_flow_text) = (self.brackets + 1, false)
                }
                (None, b']' | b'}') => {
                    (self.brackets, self.in_flow_text) = (self.brackets - 1, false)
                }
                (None, b',') => self.in_flow_text = false,
                (None, b':') => self.in_flow_text &= !is_blank(line, at + 1),
                (None, b'&' | b'!' | b'?') if !self.in_flow_text => {
                    while !is_blank(line, at + 1) && !b",[]{}".contains(&line[at + 1]) {
                        at += 1;
                    }
                }
                (None, _) => self.in_flow_text = true,
            }
            at += 1;
            if !self.is_open() {
                return at;
            }
        }
        line.len()
    }
}

/// The place of the colon, if the plain scalar at `start` is a key.
fn end_of_key(line: &[u8], start: usize) -> Option<usize> {
    (start + 1..line.len())
        .take_while(|&at| line[at] != b'#' || !is_blank(line, at - 1))
        .find(|&at| line[at] == b':' && is_blank(line, at + 1))
}

fn is_document_marker(line: &str) -> bool {
    (line.starts_with("---") || line.starts_with("...")) && is_blank(line.as_bytes(), 3)
}

/// The end of the line counts as blank.
fn is_blank(line: &[u8], at: usize) -> bool {
    matches!(line.get(at), None | Some(b' ' | b'\t'))
}
