//! Indented lines in Salt's colours.

use std::iter::repeat_n;

/// One of Salt's colours, by its terminal code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(&'static str);

impl Color {
    pub const RED: Self = Self("31");
    pub const GREEN: Self = Self("32");
    pub const BLUE: Self = Self("34");
    pub const MAGENTA: Self = Self("35");
    pub const CYAN: Self = Self("36");
    pub const LIGHT_GRAY: Self = Self("37");
    pub const DARK_GRAY: Self = Self("1;30");
    pub const LIGHT_RED: Self = Self("1;31");
    pub const LIGHT_GREEN: Self = Self("1;32");
    pub const LIGHT_YELLOW: Self = Self("1;33");
    pub const LIGHT_BLUE: Self = Self("1;34");
    pub const LIGHT_MAGENTA: Self = Self("1;35");
    pub const WHITE: Self = Self("1;37");
}

/// Callers pass text that is already inert.
pub struct Page {
    pub text: String,
    colored: bool,
}

impl Page {
    pub fn new(colored: bool) -> Self {
        Self { text: String::new(), colored }
    }

    pub fn line(&mut self, indent: usize, color: Color, pieces: &[&str]) {
        self.paint(indent, color, pieces);
        self.text.push('\n');
    }

    /// A line with `key:`, whose colon is not coloured.
    pub fn heading(&mut self, indent: usize, color: Color, key: &str) {
        self.paint(indent, color, &[key]);
        self.text.push_str(":\n");
    }

    pub fn paint(&mut self, indent: usize, Color(code): Color, pieces: &[&str]) {
        self.text.extend(repeat_n(' ', indent));
        if self.colored {
            self.text.extend(["\x1b[0;", code, "m"]);
        }
        self.text.extend(pieces.iter().copied());
        if self.colored {
            self.text.push_str("\x1b[0;0m");
        }
    }
}
