//! A hosts file, and its entries.

use brine_files::document::printable;
use brine_files::listing::Listing;
use brine_sdk::{Result, config, files};

const GAP: &str = "\t\t";

pub struct HostsFile(Listing);

/// A line with an address.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub ip: String,
    pub names: Vec<String>,
    /// All before the first name.
    head: String,
    /// All between the last name and the line feed.
    tail: String,
}

impl HostsFile {
    pub fn read() -> Result<Self> {
        let path = config::get("hosts.file")?.unwrap_or("/etc/hosts".to_owned());
        Listing::open(&path).map(Self)
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.lines.iter().map(|line| printable(line))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.lines().filter_map(|line| Entry::parse(&line))
    }

    pub fn names_of(&self, ip: &str) -> Vec<String> {
        let entries = self.entries().filter(|entry| entry.ip == ip);
        entries.flat_map(|entry| entry.names).collect()
    }

    /// Lets `change` work on each of an address's entries. One that is left without a name goes.
    pub fn edit(&mut self, ip: &str, mut change: impl FnMut(&mut Entry)) {
        self.0.lines.retain_mut(|line| {
            let Some(before) = Entry::parse(line).filter(|entry| entry.ip == ip) else {
                return true;
            };
            let mut entry = before.clone();
            change(&mut entry);
            entry == before || entry.to_line().map(|edited| *line = edited).is_some()
        });
    }

    /// Does nothing with an entry that has no name.
    pub fn append(&mut self, entry: Entry) {
        self.0.lines.extend(entry.to_line());
    }

    pub fn save(self) -> Result<bool> {
        if self.0.is_edited() {
            files::write(&self.0.path, self.0.content())?;
        }
        Ok(true)
    }
}

impl Entry {
    pub fn new(ip: &str, names: Vec<String>) -> Self {
        Self { ip: ip.to_owned(), names, head: format!("{ip}{GAP}"), tail: String::new() }
    }

    pub fn parse(line: &str) -> Option<Self> {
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

    /// `None` without a name.
    fn to_line(&self) -> Option<String> {
        let Self { head, names, tail, .. } = self;
        (!names.is_empty()).then(|| format!("{head}{}{tail}", names.join(" ")))
    }
}
