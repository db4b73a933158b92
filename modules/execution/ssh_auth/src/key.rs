//! A line of `authorized_keys`.

use std::fmt::{self, Display, Formatter};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use brine_sdk::{Context, Result, ensure};

const INVALID: &str = "Invalid public ssh key, most likely has spaces or invalid syntax";

#[derive(Debug, PartialEq)]
pub struct Key {
    options: String,
    kind: String,
    /// In base64.
    pub data: String,
    comment: String,
}

impl Key {
    /// `None` for a comment, and for whatever else sshd would pass over.
    pub fn parse(line: &str) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let (first, rest) = first_word(line);
        let (options, (kind, rest)) =
            if is_kind(first) { ("", (first, rest)) } else { (first, first_word(rest)) };
        let (data, comment) = first_word(rest);
        let [options, kind, data, comment] = [options, kind, data, comment].map(str::to_owned);
        (is_kind(&kind) && !data.is_empty()).then_some(Self { options, kind, data, comment })
    }

    /// A whole line, or a key of this kind that a comment may follow.
    pub fn given(text: &str, kind: &str) -> Result<Self> {
        let key = Self::parse(text).or_else(|| Self::parse(&format!("{} {text}", full_name(kind))));
        let is_sound =
            |key: &Self| BASE64.decode(&key.data).is_ok() && !text.trim().contains(['\n', '\r']);
        key.filter(is_sound).context(INVALID)
    }

    /// What the key's own line says counts first.
    pub fn fill_in(&mut self, options: &str, comment: &str) -> Result<()> {
        for (own, given) in [(&mut self.options, options), (&mut self.comment, comment)] {
            if own.is_empty() {
                given.trim().clone_into(own);
            }
        }
        let line = self.to_string();
        let is_sound = !line.contains(['\n', '\r']) && Self::parse(&line).as_ref() == Some(self);
        ensure!(
            is_sound,
            "options and comment have one line, and options have spaces only in quotes"
        );
        Ok(())
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { options, kind, data, comment } = self;
        f.write_str(format!("{options} {kind} {data} {comment}").trim())
    }
}

/// Up to the first space outside quotes, and what follows that.
fn first_word(text: &str) -> (&str, &str) {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = text.find(|c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\';
        c.is_whitespace() && !is_quoted
    });
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn is_kind(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"].iter().any(|start| word.starts_with(start))
}

fn full_name(kind: &str) -> &str {
    match kind {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        full => full,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_may_quote_what_looks_like_a_key() {
        let line = r#"command="echo \" ssh-rsa BBBB",no-pty ssh-ed25519 AAAA two words"#;
        let key = Key::given(line, "rsa").unwrap();
        assert_eq!((&*key.data, &*key.comment, &*key.to_string()), ("AAAA", "two words", line));
        assert_eq!(Key::given("AAAA me", "ed25519").unwrap().to_string(), "ssh-ed25519 AAAA me");
        assert_eq!(Key::parse("# ssh-rsa AAAA"), None);
    }

    #[test]
    fn no_argument_adds_a_second_key() {
        assert!(Key::given("AAAA\nssh-rsa BBBB", "rsa").is_err());
        for (options, comment) in [("", "a\nssh-rsa BBBB"), ("ssh-rsa BBBB", ""), ("x=\"", "")] {
            assert!(Key::given("AAAA", "rsa").unwrap().fill_in(options, comment).is_err());
        }
    }
}
