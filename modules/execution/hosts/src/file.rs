//! A hosts file, in which every line that is not edited keeps its bytes.

use std::borrow::Cow;

use brine_sdk::{ErrorKind, Result, config, ensure, files};

const BOM: &[u8] = "\u{feff}".as_bytes();
const GAP: &str = "\t\t";

pub struct HostsFile {
    path: String,
    original: Vec<u8>,
    /// Each with its line ending.
    lines: Vec<Vec<u8>>,
}

/// A line with an address.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub ip: String,
    pub names: Vec<String>,
    /// All before the first name.
    head: String,
    /// All between the last name and the line ending.
    tail: String,
}

impl HostsFile {
    pub fn read() -> Result<Self> {
        let path = config::get("hosts.file")?.unwrap_or("/etc/hosts".to_owned());
        let original = match files::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            outcome => outcome?,
        };
        ensure!(!original.contains(&0), "{path} has null bytes: is it saved as UTF-16?");
        let content = original.strip_prefix(BOM).unwrap_or(&original);
        let lines = content.split_inclusive(|byte| *byte == b'\n');
        Ok(Self { lines: lines.map(Vec::from).collect(), path, original })
    }

    pub fn lines(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.lines.iter().map(|line| String::from_utf8_lossy(line))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.lines().filter_map(|line| Entry::parse(&line))
    }

    pub fn names_of(&self, ip: &str) -> Vec<String> {
        let entries = self.entries().filter(|entry| entry.ip == ip);
        entries.flat_map(|entry| entry.names).collect()
    }

    /// Lets `change` work on each of an address's entries. One that is left without a name goes.
    pub fn edit(&mut self, ip: &str, mut change: impl FnMut(&mut Entry)) -> Result<()> {
        for (number, line) in (1..).zip(&mut self.lines) {
            let text = String::from_utf8_lossy(line);
            let Some(before) = Entry::parse(&text).filter(|entry| entry.ip == ip) else {
                continue;
            };
            let mut entry = before.clone();
            change(&mut entry);
            if entry != before {
                let is_text = matches!(text, Cow::Borrowed(_));
                ensure!(is_text, "line {number} of {} is not UTF-8 text", self.path);
                *line = entry.to_line(&text[text.trim_end_matches(['\r', '\n']).len()..]);
            }
        }
        Ok(())
    }

    /// Does nothing with an entry that has no name.
    pub fn append(&mut self, entry: Entry) {
        let uses_crlf = self.lines.first().is_some_and(|line| line.ends_with(b"\r\n"));
        let ending = if uses_crlf { "\r\n" } else { "\n" };
        if !entry.names.is_empty() {
            let last = self.lines.iter_mut().rfind(|line| !line.is_empty());
            if let Some(unfinished) = last.filter(|line| !line.ends_with(b"\n")) {
                unfinished.extend(ending.bytes());
            }
            self.lines.push(entry.to_line(ending));
        }
    }

    pub fn save(self) -> Result<bool> {
        let mark = if self.original.starts_with(BOM) { BOM } else { &[] };
        let content = [mark, &self.lines.concat()].concat();
        if content != self.original {
            files::write(&self.path, content)?;
        }
        Ok(true)
    }
}

impl Entry {
    pub fn new(ip: &str, names: Vec<String>) -> Self {
        Self { ip: ip.to_owned(), names, head: format!("{ip}{GAP}"), tail: String::new() }
    }

    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_end_matches(['\r', '\n']);
        let data = line.split('#').next()?.trim_end();
        let ip = data.split_whitespace().next()?;
        let names = data.trim_start().strip_prefix(ip)?.trim_start();
        let gap = if names.is_empty() { GAP } else { "" };
        Some(Self {
            ip: ip.to_owned(),
            names: names.split_whitespace().map(str::to_owned).collect(),
            head: format!("{}{gap}", data.strip_suffix(names)?),
            tail: line.strip_prefix(data)?.to_owned(),
        })
    }

    pub fn comment(&self) -> Option<&str> {
        Some(self.tail.split_once('#')?.1.trim()).filter(|comment| !comment.is_empty())
    }

    pub fn set_comment(&mut self, comment: &str) {
        match comment.trim() {
            "" => self.tail.clear(),
            same if Some(same) == self.comment() => {}
            comment => self.tail = format!("{GAP}# {comment}"),
        }
    }

    fn to_line(&self, ending: &str) -> Vec<u8> {
        match self.names.is_empty() {
            true => Vec::new(),
            false => [&self.head, &self.names.join(" "), &self.tail, ending].concat().into(),
        }
    }
}
