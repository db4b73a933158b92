//! XML as devices use it: elements that hold either text or other elements.
//!
//! Whatever is sent is written from a tree, so text cannot turn into markup.

pub mod framing;
mod read;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display, Formatter, Write};

pub use read::{parse, parse_all};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Element {
    /// With its prefix, if it has one.
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
    children: Vec<Element>,
}

impl Element {
    pub fn new(name: &'static str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn leaf(name: &'static str, text: impl Display) -> Self {
        Self { text: text.to_string(), ..Self::new(name) }
    }

    pub fn with_attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// Without its prefix, since devices differ in those. So are the names that look things up.
    pub fn name(&self) -> &str {
        unprefixed(&self.name)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(found, _)| found == name);
        found.map(|(_, value)| value.as_str())
    }

    /// Its `xsi:type`, under whichever prefix.
    pub fn schema_type(&self) -> Option<&str> {
        let found = self.attributes.iter().find(|(name, _)| name.ends_with(":type"));
        found.map(|(_, value)| unprefixed(value))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn children(&self) -> &[Self] {
        &self.children
    }

    /// Everything at a path such as `data/interfaces/interface`.
    pub fn all(&self, path: &str) -> Vec<&Self> {
        path.split('/').fold(vec![self], |parents, name| {
            let children = parents.into_iter().flat_map(|parent| &parent.children);
            children.filter(|child| child.name() == name).collect()
        })
    }

    pub fn find(&self, path: &str) -> Option<&Self> {
        self.all(path).first().copied()
    }

    /// Trimmed; empty if there is no such element.
    pub fn text_at(&self, path: &str) -> &str {
        self.find(path).map_or("", |found| found.text.trim())
    }

    /// Each takes along the namespace prefixes that it needs from this element.
    pub fn into_children(mut self) -> Vec<Self> {
        for child in &mut self.children {
            for (name, value) in &self.attributes {
                let prefix = name.strip_prefix("xmlns:").map(|prefix| format!("{prefix}:"));
                if child.attribute(name).is_none() && prefix.is_some_and(|p| child.mentions(&p)) {
                    child.attributes.push((name.clone(), value.clone()));
                }
            }
        }
        self.children
    }

    fn mentions(&self, prefix: &str) -> bool {
        let attributes = self.attributes.iter().flat_map(|(name, value)| [name, value]);
        attributes.chain([&self.name, &self.text]).any(|text| text.contains(prefix))
            || self.children.iter().any(|child| child.mentions(prefix))
    }

    fn write(&self, f: &mut Formatter, depth: usize) -> fmt::Result {
        let (indent, end) = if f.alternate() { (depth * 2, "\n") } else { (0, "") };
        write!(f, "{:indent$}<{}", "", self.name)?;
        for (name, value) in &self.attributes {
            write!(f, " {name}=\"")?;
            escape(f, value, &['"', '\n', '\t'])?;
            f.write_char('"')?;
        }
        if self.text.is_empty() && self.children.is_empty() {
            return write!(f, "/>{end}");
        }
        f.write_char('>')?;
        escape(f, &self.text, &[])?;
        if !self.children.is_empty() {
            f.write_str(end)?;
            self.children.iter().try_for_each(|child| child.write(f, depth + 1))?;
            write!(f, "{:indent$}", "")?;
        }
        write!(f, "</{}>{end}", self.name)
    }
}

/// On one line; with `{:#}`, an element to a line.
impl Display for Element {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write(f, 0)
    }
}

fn escape(f: &mut Formatter, text: &str, also: &[char]) -> fmt::Result {
    text.chars().try_for_each(|c| match c {
        '&' => f.write_str("&amp;"),
        '<' => f.write_str("&lt;"),
        '>' => f.write_str("&gt;"),
        _ if also.contains(&c) || c.is_control() && !matches!(c, '\n' | '\t') => {
            write!(f, "&#{};", u32::from(c))
        }
        _ => f.write_char(c),
    })
}

fn unprefixed(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}
