//! Shell-style patterns as Python's `fnmatch` reads them: `*`, `?`, `[a-z]` and `[!a-z]`.
//!
//! Unlike in a shell, `/`, a leading `.` and `\` are ordinary characters.

/// Whether `pattern` covers the whole of `text`. Case matters.
///
/// The cost is at most the product of the two lengths.
pub fn matches(pattern: &str, text: &str) -> bool {
    // No class can close past the last `]`; knowing that keeps a run of `[` linear.
    let unclosed_tail = pattern.len() - pattern.rfind(']').map_or(0, |at| at + 1);
    let (mut pattern, mut text) = (pattern, text.chars());
    // Only the latest star needs retrying: it can absorb whatever an earlier one could.
    let mut after_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            after_star = Some((rest, text.clone()));
            continue;
        }
        let Some(c) = text.next() else {
            return pattern.is_empty();
        };
        match (consume(pattern, c, unclosed_tail), &mut after_star) {
            (Some(rest), _) => pattern = rest,
            (None, Some((rest, start))) => {
                start.next();
                (pattern, text) = (rest, start.clone());
            }
            (None, None) => return false,
        }
    }
}

/// The pattern that matches `text` and nothing else.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '*' | '?' | '[' => pattern.extend(['[', c, ']']),
            _ => pattern.push(c),
        }
    }
    pattern
}

/// The rest of `pattern`, if its first element matches `c`.
fn consume(pattern: &str, c: char, unclosed_tail: usize) -> Option<&str> {
    let mut chars = pattern.chars();
    let first = chars.next()?;
    let rest = chars.as_str();
    if first == '['
        && pattern.len() > unclosed_tail
        && let Some((negated, members, rest)) = split_class(rest)
    {
        return (class_has(members, c) != negated).then_some(rest);
    }
    (first == '?' || first == c).then_some(rest)
}

/// Splits what follows a `[`. A `]` that comes first is a member.
fn split_class(text: &str) -> Option<(bool, &str, &str)> {
    let body = text.strip_prefix('!').unwrap_or(text);
    let (end, _) = body.match_indices(']').find(|(at, _)| *at > 0)?;
    Some((body.len() < text.len(), &body[..end], &body[end + 1..]))
}

fn class_has(members: &str, c: char) -> bool {
    let mut members = members.chars();
    while let Some(low) = members.next() {
        let mut ahead = members.clone();
        let mut high = low;
        if let (Some('-'), Some(end)) = (ahead.next(), ahead.next()) {
            (high, members) = (end, ahead);
        }
        if (low..=high).contains(&c) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_fnmatch_does() {
        for (pattern, text, expected) in [
            ("", "", true),
            ("*", "", true),
            ("?", "", false),
            ("web*", "web1.example", true),
            ("web*", "Web1", false),
            ("*a*b", "xaxbxb", true),
            ("*a*b", "xaxbx", false),
            ("*", "a/.b\n", true),
            ("ż?łw", "żółw", true),
            ("web[1-3]", "web2", true),
            ("web[!1-3]", "web2", false),
            ("[^a]", "^", true),
            ("[]]", "]", true),
            ("[!]]", "a", true),
            ("[a-]", "-", true),
            ("[a-c-e]", "d", false),
            ("[z-a]", "m", false),
            ("[!z-a]", "m", true),
            ("a[b", "a[b", true),
            ("[]", "[]", true),
            (r"a\*", r"a\b", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn many_stars_do_not_backtrack_exponentially() {
        assert!(!matches(&("a*".repeat(200) + "b"), &"a".repeat(2000)));
    }

    #[test]
    fn escaped_text_matches_only_itself() {
        let text = "a*[b]?[!";
        assert!(matches(&escape(text), text));
        assert!(!matches(&escape(text), "axb?[!"));
    }
}
