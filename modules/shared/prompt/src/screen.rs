//! From a terminal's bytes to the text that a person would read, however they are split.

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;
const BELL: u8 = 0x07;

#[derive(Default)]
pub struct Screen {
    /// Whole lines, each with its line feed.
    lines: String,
    /// The line that the cursor is on.
    last: Vec<u8>,
    /// After a carriage return, more text takes the line's place.
    returned: bool,
    sequence: Sequence,
}

/// The escape sequence that is being skipped.
#[derive(Clone, Copy, Default)]
enum Sequence {
    #[default]
    None,
    Begun,
    Control,
    Title,
}

impl Screen {
    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.sequence = match (self.sequence, byte) {
                (_, ESCAPE) => Sequence::Begun,
                (Sequence::None, _) | (_, b'\n') => {
                    self.print(byte);
                    Sequence::None
                }
                (Sequence::Begun, b'[') => Sequence::Control,
                (Sequence::Begun, b']') => Sequence::Title,
                (Sequence::Begun, 0x20..=0x2f) | (Sequence::Control, 0x20..=0x3f) => self.sequence,
                (Sequence::Title, BELL) | (Sequence::Begun | Sequence::Control, _) => {
                    Sequence::None
                }
                (Sequence::Title, _) => Sequence::Title,
            };
        }
    }

    fn print(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                self.lines += &String::from_utf8_lossy(&self.last);
                self.lines.push('\n');
                self.erase_last();
            }
            b'\r' => self.returned = true,
            BACKSPACE => while self.last.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {},
            _ if byte.is_ascii_control() && byte != b'\t' => {}
            _ => {
                if self.returned {
                    self.erase_last();
                }
                self.last.push(byte);
            }
        }
    }

    pub fn lines(&self) -> &str {
        &self.lines
    }

    /// Without the blanks around it. Empty if it is far too long for a prompt or a question.
    pub fn last(&self) -> String {
        match self.last.len() {
            ..1024 => String::from_utf8_lossy(&self.last).trim().to_owned(),
            _ => String::new(),
        }
    }

    pub fn erase_last(&mut self) {
        self.last.clear();
        self.returned = false;
    }
}
