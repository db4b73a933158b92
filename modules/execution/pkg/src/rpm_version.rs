//! The order of RPM's versions, `[epoch:]version[-release]`.

use std::cmp::Ordering;

/// Declared in the order in which they sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    /// The count of digits, and the digits without leading zeros.
    Number(usize, &'a str),
}

/// As in a dependency, a version without a release equals that version with any.
pub fn compare(one: &str, other: &str) -> Ordering {
    let pairs = parts(one).zip(parts(other));
    let mut orders = pairs.map(|(one, other)| segments(one).cmp(&segments(other)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn parts(text: &str) -> impl Iterator<Item = &str> {
    let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
    [epoch].into_iter().chain(rest.splitn(2, '-'))
}

fn segments(mut text: &str) -> Vec<Segment<'_>> {
    let mut found = Vec::new();
    while let Some(first) = text.chars().next() {
        let run_of = |kind: fn(&char) -> bool| text.find(|c| !kind(&c)).unwrap_or(text.len());
        let length = run_of(char::is_ascii_digit).max(run_of(char::is_ascii_alphabetic));
        let (run, rest) = text.split_at(length.max(first.len_utf8()));
        let digits = run.trim_start_matches('0');
        found.extend(match first {
            '~' => Some(Segment::Tilde),
            '^' => Some(Segment::Caret),
            '0'..='9' => Some(Segment::Number(digits.len(), digits)),
            'a'..='z' | 'A'..='Z' => Some(Segment::Letters(run)),
            _ => None,
        });
        text = rest;
    }
    found.push(Segment::End);
    found
}
