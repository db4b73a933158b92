//! Strings: which quotes they need, and where they fold.

use super::{Style, Writer};
use crate::scalar::is_ambiguous;

/// Where a node stands. Brackets reserve more characters, and a key must stay on one line.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Block,
    BlockKey,
    Flow,
    FlowKey,
}

impl Place {
    pub fn is_flow(self) -> bool {
        matches!(self, Self::Flow | Self::FlowKey)
    }

    fn may_fold(self) -> bool {
        matches!(self, Self::Block | Self::Flow)
    }
}

pub fn write(out: &mut Writer, text: &str, indent: usize, place: Place, style: &Style) {
    let is_special = |c| !is_printable(c) || !(c.is_ascii() || style.allow_unicode);
    let quote = if text.contains(is_special) || text.contains(" \n") || text.contains("\n ") {
        "\""
    } else if can_be_plain(text, place) {
        ""
    } else {
        "'"
    };
    out.word(quote);
    let mut previous = None;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied();
        let is_inside = previous.is_some_and(|c| c != ' ') && next.is_some();
        let folds = c == ' ' && is_inside && place.may_fold() && out.is_past_width();
        match (quote, c) {
            (_, ' ') if folds && next != Some(' ') => out.start_line(indent),
            ("\"", ' ') if folds => {
                out.start_line(indent);
                out.push('\\');
            }
            ("\"", _) if is_special(c) || matches!(c, '\n' | '"' | '\\') => {
                out.push_str(&escape(c))
            }
            ("'", '\'') => out.push_str("''"),
            // A reader folds the first line break of a run away.
            ("'", '\n') => {
                if previous != Some('\n') {
                    out.newline();
                }
                out.newline();
                if next != Some('\n') {
                    out.start_line(indent);
                }
            }
            _ => out.push(c),
        }
        previous = Some(c);
    }
    out.push_str(quote);
}

fn can_be_plain(text: &str, place: Place) -> bool {
    let has_bad_start = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?");
    let has_syntax = text.ends_with([' ', ':'])
        || ["\n", ": ", " #"].iter().any(|syntax| text.contains(syntax))
        || (place.is_flow() && text.contains([',', '?', '[', ']', '{', '}', ':']));
    !(has_bad_start || has_syntax || is_ambiguous(text))
}

/// As libyaml judges it, less the characters that break lines or reorder them on a screen.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn escape(c: char) -> String {
    let letter = match c {
        '\0' => '0',
        '\x07' => 'a',
        '\x08' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\x0b' => 'v',
        '\x0c' => 'f',
        '\r' => 'r',
        '\x1b' => 'e',
        '"' | '\\' => c,
        '\u{85}' => 'N',
        '\u{a0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{ff}' => return format!("\\x{:02X}", u32::from(c)),
        ..='\u{ffff}' => return format!("\\u{:04X}", u32::from(c)),
        _ => return format!("\\U{:08X}", u32::from(c)),
    };
    format!("\\{letter}")
}
