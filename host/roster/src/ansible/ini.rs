//! An inventory in Ansible's INI, whose lines of hosts are split as a shell would.

use std::collections::HashSet;
use std::path::Path;

use brine_value::{Map, Value};

use super::{ALL, Inventory, UNGROUPED, variables};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Children,
    Variables,
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    section: Section,
    group: usize,
    declared: HashSet<usize>,
    /// Groups that are given variables or named as children, with the line.
    mentioned: Vec<(usize, String, usize)>,
}

pub fn read(path: &Path, text: &str, inventory: &mut Inventory) -> Result<()> {
    let [all, group] = [ALL, UNGROUPED].map(|name| inventory.group(name));
    let (section, declared, mentioned) = (Section::Hosts, [all, group].into(), Vec::new());
    let mut reader = Reader { inventory, section, group, declared, mentioned };
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            reader.line(line, number).map_err(|problem| Error::at(path, number, problem))?;
        }
    }
    match reader.mentioned.iter().find(|(group, ..)| !reader.declared.contains(group)) {
        Some((_, name, line)) => {
            Err(Error::at(path, *line, format_args!("there is no group [{name}]")))
        }
        None => Ok(()),
    }
}

impl Reader<'_> {
    fn line(&mut self, line: &str, number: usize) -> Result<(), String> {
        if line.contains('\u{a0}') {
            return Err("this line has a no-break space; use a plain one".into());
        }
        let bare = line.split('#').next().unwrap_or_default().trim_end();
        let heading = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if let Some(heading) = heading.filter(|name| !name.contains(['[', ']', '='])) {
            return self.begin(heading, number);
        }
        match self.section {
            Section::Hosts => self.hosts(line)?,
            Section::Children => {
                let child = self.mention(group_name(bare)?, number);
                self.inventory.groups[child].parents.insert(self.group);
            }
            Section::Variables => {
                let (name, value) = self.variable(line, "expected name=value")?;
                self.inventory.groups[self.group].variables.insert(name, value);
            }
        }
        Ok(())
    }

    fn begin(&mut self, heading: &str, number: usize) -> Result<(), String> {
        let (name, section) = match heading.split_once(':') {
            None => (heading, Section::Hosts),
            Some((name, "children")) => (name, Section::Children),
            Some((name, "vars")) => (name, Section::Variables),
            Some(_) => return Err("expected [GROUP], [GROUP:children] or [GROUP:vars]".into()),
        };
        (self.group, self.section) = (self.mention(group_name(name)?, number), section);
        self.declared.extend((section != Section::Variables).then_some(self.group));
        Ok(())
    }

    fn mention(&mut self, name: &str, number: usize) -> usize {
        let group = self.inventory.group(name);
        self.mentioned.push((group, name.to_owned(), number));
        group
    }

    fn hosts(&mut self, line: &str) -> Result<(), String> {
        let words = shlex::split(line).ok_or("a quote is not closed")?;
        let Some((pattern, words)) = words.split_first() else {
            return Ok(());
        };
        let expected = "expected a host, and then only name=value; comments start with #";
        let variables = words.iter().map(|word| self.variable(word, expected));
        let variables = variables.collect::<Result<Map, _>>()?;
        self.inventory.add_hosts(self.group, pattern, &variables)
    }

    fn variable(&mut self, text: &str, expected: &str) -> Result<(Value, Value), String> {
        let (name, value) = text.split_once('=').ok_or(expected)?;
        let name = name.trim();
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
            return Err(expected.to_owned());
        }
        let value = literal(value.trim(), variables::is_text(name));
        // With YAML's aliases, a short list can be large.
        self.inventory.budget.keep(&value)?;
        Ok((name.into(), value))
    }
}

fn group_name(name: &str) -> Result<&str, String> {
    let is_fit =
        !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || ":=[];".contains(c));
    is_fit.then_some(name).ok_or_else(|| "expected a group's name, without spaces".to_owned())
}

/// Ansible reads a value as Python would, and as text where Python cannot.
fn literal(value: &str, is_text: bool) -> Value {
    let is_number = value.parse::<i64>().is_ok_and(|number| number.to_string() == value);
    let is_quoted = |quote| {
        let inside = value.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
        inside.filter(|inside| !inside.contains(quote))
    };
    match is_quoted('"').or(is_quoted('\'')) {
        Some(inside) => inside.into(),
        None if is_text || value.starts_with("{{") => value.into(),
        None if value == "None" => Value::Null,
        None if is_number || matches!(value, "True" | "False") || value.starts_with(['[', '{']) => {
            brine_yaml::load(value).unwrap_or_else(|_| value.into())
        }
        None => value.into(),
    }
}
