//! Text that is one command, whatever it holds.

use std::fmt::{self, Display, Formatter};

use brine_sdk::{Result, bail, ensure};

const MAX_LINE_BYTES: usize = 16 << 10;

/// Holds no line break, and no character that a terminal takes for a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line(String);

impl Line {
    pub fn new(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_LINE_BYTES, "a command is longer than {MAX_LINE_BYTES} bytes");
        let is_key = |c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}');
        match text.chars().find(|c| is_key(*c)) {
            // A tab would make the device complete a word.
            None => Ok(Self(text.replace('\t', " "))),
            Some('\n' | '\r') => bail!("a command holds a line break"),
            Some(key) => bail!("a command holds the control character U+{:04X}", u32::from(key)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A bare `?` would show help and leave half the command typed, so Ctrl-V quotes it.
    pub(crate) fn keys(&self) -> String {
        self.0.replace('?', "\u{16}?") + "\n"
    }

    /// A terminal may wrap or scroll a long line, which leaves only its end to recognise.
    pub(crate) fn is_echoed_in(&self, shown: &str) -> bool {
        const ENOUGH: usize = 24;
        let backwards = |text: &str| -> Vec<char> {
            text.chars().rev().filter(|c| !c.is_whitespace()).take(ENOUGH).collect()
        };
        let (typed, shown) = (backwards(&self.0), backwards(shown));
        // The host turns a password that comes back into stars.
        let agree = typed.iter().zip(&shown).all(|(typed, shown)| typed == shown || *shown == '*');
        agree && (typed.is_empty() || !shown.is_empty())
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
