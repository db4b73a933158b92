//! A text file as edits see it: without its BOM and its CRLFs, which come back when it is saved.

use brine_sdk::{Result, Value, ensure, files};

use crate::copy::{Times, copy_entry};
use crate::{diff, path, walk, whole};

const BOM: &[u8] = "\u{feff}".as_bytes();
/// A byte that is not UTF-8 stands in the text as this private character plus its value.
const STAND_INS: u32 = 0x10_FF00;

pub struct Document {
    pub text: String,
    has_bom: bool,
    /// Whether every line ended in CRLF. Mixed endings stay in the text.
    has_crlf: bool,
}

/// What to do with an edit.
pub struct Saving<'a> {
    /// What follows the file's name in the name of a copy of its old content.
    pub backup: &'a str,
    pub dry_run: bool,
    pub show_changes: bool,
}

impl Document {
    pub fn open(path: &str) -> Result<Self> {
        let bytes = whole::file(path)?;
        ensure!(!bytes.contains(&0), "{path} holds NUL bytes: it is binary, or UTF-16");
        Ok(Self::decode(&bytes))
    }

    /// Empty if there is no such file.
    pub fn open_or_blank(path: &str) -> Result<Self> {
        if files::exists(path)? { Self::open(path) } else { Ok(Self::decode(b"")) }
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.strip_prefix(BOM).unwrap_or(bytes).utf8_chunks() {
            for letter in chunk.valid().chars() {
                match byte_behind(letter) {
                    None => text.push(letter),
                    Some(_) => text.extend(letter.to_string().bytes().map(stand_in)),
                }
            }
            text.extend(chunk.invalid().iter().copied().map(stand_in));
        }
        let crlfs = text.matches("\r\n").count();
        let has_crlf = crlfs > 0 && crlfs == text.matches('\n').count() && !text.contains("\r\r\n");
        if has_crlf {
            text = text.replace("\r\n", "\n");
        }
        Self { text, has_bom: bytes.starts_with(BOM), has_crlf }
    }

    /// For a pattern that speaks of carriage returns. Returns how a line now ends.
    pub fn expose_line_endings(&mut self) -> &'static str {
        if !std::mem::take(&mut self.has_crlf) {
            return "\n";
        }
        self.text = self.text.replace('\n', "\r\n");
        "\r\n"
    }

    /// The lines without their line feeds.
    pub fn lines(&self) -> Vec<String> {
        self.text.split_terminator('\n').map(str::to_owned).collect()
    }

    /// The text of `lines`, which ends in a line feed unless this document lacks one.
    pub fn text_of(&self, lines: &[String]) -> String {
        let is_ended = self.text.is_empty() || self.text.ends_with('\n');
        lines.join("\n") + if is_ended && !lines.is_empty() { "\n" } else { "" }
    }

    /// Makes `text` the file's content. Returns the diff, or whether there is one.
    pub fn save(&self, path: &str, text: &str, saving: &Saving) -> Result<Value> {
        let content = self.encode(text);
        let has_changed = content != self.encode(&self.text);
        let report = match saving.show_changes {
            true if has_changed => diff::unified(&self.text, text, ["", ""]).into(),
            true => "".into(),
            false => has_changed.into(),
        };
        if has_changed && !saving.dry_run {
            back_up(path, saving.backup)?;
            files::write(path, content)?;
        }
        Ok(report)
    }

    /// The bytes of `text`, with this document's BOM and line endings.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(text.len());
        bytes.extend(BOM.iter().filter(|_| self.has_bom));
        for letter in text.chars() {
            if letter == '\n' && self.has_crlf && bytes.last() != Some(&b'\r') {
                bytes.push(b'\r');
            }
            match byte_behind(letter) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        bytes
    }
}

/// With a line feed after each.
pub fn join_lines(lines: &[impl AsRef<str>]) -> String {
    lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect()
}

/// With U+FFFD for each byte that is not UTF-8.
pub fn printable(text: &str) -> String {
    text.replace(|letter| byte_behind(letter).is_some(), "\u{fffd}")
}

fn back_up(path: &str, suffix: &str) -> Result<()> {
    let suffix = match suffix.to_ascii_lowercase().as_str() {
        "" | "false" | "no" | "none" => return Ok(()),
        "true" | "yes" => ".bak",
        _ => suffix,
    };
    ensure!(!suffix.contains('/'), "backup is an ending such as .bak, not a path");
    let file = path::real(path)?;
    let backup = format!("{file}{suffix}");
    // Writing would follow a link that someone left under this name.
    if walk::is(files::FileKind::Link, &backup)? {
        files::remove(&backup)?;
    }
    copy_entry(&file, &backup, &files::metadata(&file)?, Times::Kept)
}

fn stand_in(byte: u8) -> char {
    char::from_u32(STAND_INS + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn byte_behind(letter: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(letter).checked_sub(STAND_INS)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn content() -> impl Strategy<Value = Vec<u8>> {
        let pieces: [&[u8]; 9] = [
            BOM,
            b"\r\n",
            b"\n",
            b"\r",
            b"a",
            b"\xe9",
            b"\xf4\x8f",
            "ż".as_bytes(),
            "\u{10ffe9}".as_bytes(),
        ];
        let piece = prop::sample::select(pieces.to_vec());
        prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(4),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_not_edited_is_saved_as_it_was(bytes in content()) {
            let document = Document::decode(&bytes);
            prop_assert_eq!(&document.encode(&document.text), &bytes);
            prop_assert_eq!(&document.encode(&document.text_of(&document.lines())), &bytes);
        }
    }
}
