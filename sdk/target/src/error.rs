//! Errors that point at a place in a target.

use std::fmt::{self, Display, Formatter};

/// How many characters are shown on each side of the place.
const CONTEXT: usize = 48;

/// Displays as a message, followed by the text at fault and a caret if it has a place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    message: String,
    place: Option<Place>,
    nodegroup: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    text: String,
    offset: usize,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, nodegroup: None }
    }

    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        Self::new(message).within(text, offset)
    }

    /// Moves the place into `text`, where the part at fault starts at `start`.
    pub(crate) fn within(mut self, text: &str, start: usize) -> Self {
        // A fault in a nodegroup is shown in that group's definition.
        if self.nodegroup.is_none() {
            let offset = start + self.place.map_or(0, |place| place.offset);
            self.place = Some(Place { text: text.to_owned(), offset });
        }
        self
    }

    pub(crate) fn in_nodegroup(mut self, name: &str) -> Self {
        self.nodegroup.get_or_insert_with(|| name.to_owned());
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(name) = &self.nodegroup {
            write!(f, "in nodegroup {name:?}: ")?;
        }
        f.write_str(&self.message)?;
        let Some(Place { text, offset }) =
            self.place.as_ref().filter(|place| !place.text.is_empty())
        else {
            return Ok(());
        };
        let column = text.char_indices().take_while(|(at, _)| at < offset).count();
        let skipped = column.saturating_sub(CONTEXT);
        let shown = text.chars().skip(skipped).take(2 * CONTEXT);
        let line: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
        write!(f, "\n    {line}\n    {}^", " ".repeat(column - skipped))
    }
}
