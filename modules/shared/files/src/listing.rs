//! A configuration file with an entry on each line. Lines that are not edited keep their bytes.

use brine_sdk::Result;

use crate::document::{Document, join_lines};

pub struct Listing {
    pub path: String,
    /// Without their line feeds.
    pub lines: Vec<String>,
    original: Document,
}

impl Listing {
    /// Empty if there is no such file.
    pub fn open(path: &str) -> Result<Self> {
        let original = Document::open_or_blank(path)?;
        Ok(Self { path: path.to_owned(), lines: original.lines(), original })
    }

    pub fn is_edited(&self) -> bool {
        self.lines != self.original.lines()
    }

    /// What to write. A last line that lacked its line feed gets one unless it is still the last.
    pub fn content(&self) -> Vec<u8> {
        self.original.encode(&match self.lines.last() == self.original.lines().last() {
            true => self.original.text_of(&self.lines),
            false => join_lines(&self.lines),
        })
    }
}
