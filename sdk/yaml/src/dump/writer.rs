//! A page of text that knows its column.

pub struct Writer {
    text: String,
    width: usize,
    column: usize,
    /// Whether a word may start here without a space before it.
    separated: bool,
    /// Whether the line holds only indentation and bullets so far.
    in_margin: bool,
}

impl Writer {
    pub fn new(width: usize) -> Self {
        Self { text: String::new(), width, column: 0, separated: true, in_margin: true }
    }

    pub fn finish(mut self) -> String {
        self.newline();
        self.text
    }

    pub fn is_in_margin(&self) -> bool {
        self.in_margin
    }

    pub fn is_past_width(&self) -> bool {
        self.column > self.width
    }

    pub fn push(&mut self, c: char) {
        self.text.push(c);
        self.column += 1;
        (self.separated, self.in_margin) = (false, false);
    }

    pub fn push_str(&mut self, text: &str) {
        text.chars().for_each(|c| self.push(c));
    }

    /// Writes `text` apart from what precedes it.
    pub fn word(&mut self, text: &str) {
        if !self.separated {
            self.push(' ');
        }
        self.push_str(text);
    }

    pub fn open(&mut self, bracket: &str) {
        self.word(bracket);
        self.separated = true;
    }

    /// Writes a `-`, `?` or `:`, on whose line a nested collection may start.
    pub fn bullet(&mut self, bullet: char, indent: usize) {
        self.start_line(indent);
        self.push(bullet);
        self.in_margin = true;
    }

    pub fn newline(&mut self) {
        self.text.push('\n');
        (self.column, self.separated, self.in_margin) = (0, true, true);
    }

    /// Moves to column `indent`, on a new line unless this one is still in its margin.
    pub fn start_line(&mut self, indent: usize) {
        if !self.in_margin || self.column + usize::from(!self.separated) > indent {
            self.newline();
        }
        self.text.extend(std::iter::repeat_n(' ', indent - self.column));
        (self.column, self.separated) = (indent, true);
    }

    pub fn wrap(&mut self, indent: usize) {
        if self.is_past_width() {
            self.start_line(indent);
        }
    }
}
