//! Splitting a list or compound target into words.
//!
//! A word in double quotes may hold the separator, and `""` in it stands for one quote. That is
//! how Salt's list forms, whose words are never split, travel as text.

/// A word, and the offset of its text in the whole.
pub struct Word {
    pub text: String,
    pub start: usize,
    pub quoted: bool,
}

/// Empty words are skipped, unless they are quoted.
pub fn split(text: &str, is_separator: fn(char) -> bool) -> Vec<Word> {
    let mut words = Vec::new();
    let mut rest = text.trim_start_matches(is_separator);
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let (word, after) = match split_quoted(rest) {
            Some((inside, after)) if ends_word(after, is_separator) => {
                (Word { text: inside.replace("\"\"", "\""), start: start + 1, quoted: true }, after)
            }
            _ => {
                let (word, after) = rest.split_at(rest.find(is_separator).unwrap_or(rest.len()));
                (Word { text: word.to_owned(), start, quoted: false }, after)
            }
        };
        words.push(word);
        rest = after.trim_start_matches(is_separator);
    }
    words
}

pub fn join(words: impl Iterator<Item = impl AsRef<str>>, separator: char) -> String {
    let quote = |word: &str| match word
        .contains(|c: char| c == separator || c == '"' || c.is_whitespace())
    {
        true => format!("\"{}\"", word.replace('"', "\"\"")),
        false => word.to_owned(),
    };
    let words: Vec<_> = words.map(|word| quote(word.as_ref())).collect();
    words.join(&separator.to_string())
}

fn ends_word(after: &str, is_separator: fn(char) -> bool) -> bool {
    after.is_empty() || after.starts_with(is_separator)
}

fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let body = text.strip_prefix('"')?;
    let mut end = body.find('"')?;
    while let Some(rest) = body[end..].strip_prefix("\"\"") {
        end += 2 + rest.find('"')?;
    }
    Some((&body[..end], &body[end + 1..]))
}
