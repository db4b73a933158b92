//! Makes a module's text safe to put in a log or on a terminal.

/// Of a log line, a panic's message, or the kept end of stderr.
pub const MAX_TEXT_BYTES: usize = 4096;

/// One bounded line, with control characters spelled out.
pub fn line(text: &str) -> String {
    inert(text, &[])
}

/// As [`line`], but line breaks and tabs stay.
pub fn paragraph(text: &str) -> String {
    inert(text, &['\n', '\t'])
}

fn inert(text: &str, kept: &[char]) -> String {
    let (shown, rest) = text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES));
    let mut inert = String::with_capacity(shown.len());
    for c in shown.chars() {
        let rearranges = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match (c.is_control() || rearranges) && !kept.contains(&c) {
            true => inert.extend(c.escape_default()),
            false => inert.push(c),
        }
    }
    if !rest.is_empty() {
        inert.push('…');
    }
    inert
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_out_what_a_terminal_would_obey() {
        assert_eq!(line("é\x1b[2J\nb\u{202e}"), r"é\u{1b}[2J\nb\u{202e}");
        assert_eq!(paragraph("a\r\n\tb"), "a\\r\n\tb");
    }

    #[test]
    fn cuts_between_characters() {
        let kept = "語".repeat(MAX_TEXT_BYTES / 3);
        assert_eq!(line(&"語".repeat(MAX_TEXT_BYTES)), kept + "…");
    }
}
