//! A configuration as the tree that its indentation draws.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use brine_prompt::{Line, Statement};
use brine_sdk::{Result, ensure};

const MAX_DEPTH: usize = 16;

/// What a device prints around its configuration, or changes by itself.
const NOISE: [&str; 6] = [
    "Building configuration",
    "Current configuration",
    "Using ",
    "frr version",
    "ntp clock-period",
    "exit-",
];

/// A block keeps only the last line that starts with one of these.
const SINGLE_VALUED: [&str; 5] = ["hostname ", "description ", "mtu ", "name ", "speed "];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(pub Vec<Node>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub statement: Statement,
    pub children: Tree,
}

impl Tree {
    /// Reads what a device shows. A line that could not be typed back is left out.
    pub fn shown(text: &str) -> Result<Self> {
        let (mut lines, mut statements) = (text.lines(), Vec::new());
        while let Some(line) = lines.next() {
            if !line.trim().is_empty() && !line.trim().starts_with('!') {
                statements.extend(Statement::read(line, &mut lines));
            }
        }
        Self::of(&statements)
    }

    pub fn of(statements: &[Statement]) -> Result<Self> {
        let is_noise = |line: &str| line == "exit" || NOISE.iter().any(|it| line.starts_with(it));
        let (mut tree, mut open) = (Self::default(), Vec::new());
        for statement in statements.iter().filter(|it| !is_noise(it.line.as_str())) {
            open.retain(|indentation| *indentation < statement.indentation);
            ensure!(
                open.len() < MAX_DEPTH,
                "'{}' is nested more than {MAX_DEPTH} deep",
                statement.line
            );
            let statement_at_depth = Statement { indentation: open.len(), ..statement.clone() };
            tree.append(Node { statement: statement_at_depth, children: Self::default() });
            open.push(statement.indentation);
        }
        Ok(tree)
    }

    fn append(&mut self, node: Node) {
        match self.0.last_mut() {
            Some(last) if last.statement.indentation < node.statement.indentation => {
                last.children.append(node);
            }
            _ => self.0.push(node),
        }
    }

    /// What a device would probably make of `candidate`. A `no` that removes nothing may turn off
    /// a default, which the device does not show; `keeps_negations` counts that as a change.
    pub fn merge(&mut self, candidate: &Self, keeps_negations: bool) {
        for node in &candidate.0 {
            let (line, before) = (node.line(), self.0.len());
            if let Some(negated) = line.strip_prefix("no ") {
                let covers = |line: &str| {
                    line.strip_prefix(negated)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
                };
                self.0.retain(|old| !covers(old.line()));
                if self.0.len() < before || negated == "shutdown" || !keeps_negations {
                    continue;
                }
            }
            let setting = SINGLE_VALUED.iter().find(|it| line.starts_with(**it));
            let is_replaced = |old: &Node| {
                old.line().strip_prefix("no ") == Some(line)
                    || setting.is_some_and(|setting| old.line().starts_with(setting))
            };
            let same = self.0.iter().position(|old| old.line() == line);
            let place = same.or_else(|| self.0.iter().position(is_replaced)).unwrap_or_else(|| {
                self.0.push(Node { statement: node.statement.clone(), children: Self::default() });
                self.0.len() - 1
            });
            self.0[place].statement = node.statement.clone();
            self.0[place].children.merge(&node.children, keeps_negations);
        }
    }

    /// The lines that `other` lacks, each under the lines that lead to it.
    pub fn without(&self, other: &Self) -> Self {
        let others = other.by_line();
        let only_here = |node: &Node| match others.get(node.line()).filter(|it| it.matches(node)) {
            None => Some(node.clone()),
            Some(other) => {
                let children = node.children.without(&other.children);
                let statement = node.statement.clone();
                (!children.0.is_empty()).then_some(Node { statement, children })
            }
        };
        Self(self.0.iter().filter_map(only_here).collect())
    }

    /// Lines with `-` or `+` before them, under the lines that lead to them. Empty if none differs.
    pub fn diff(&self, new: &Self) -> String {
        self.diff_lines(new).join("\n")
    }

    fn diff_lines(&self, new: &Self) -> Vec<String> {
        let (olds, news) = (self.by_line(), new.by_line());
        let is_gone = |old: &&Node| !news.get(old.line()).is_some_and(|new| new.matches(old));
        let mut lines: Vec<_> =
            self.0.iter().filter(is_gone).flat_map(|old| old.marked('-')).collect();
        for node in &new.0 {
            let Some(old) = olds.get(node.line()).filter(|old| old.matches(node)) else {
                lines.extend(node.marked('+'));
                continue;
            };
            let inner = old.children.diff_lines(&node.children);
            if !inner.is_empty() {
                lines.push(format!(" {:1$}{2}", "", node.statement.indentation, node.line()));
                lines.extend(inner);
            }
        }
        lines
    }

    pub(crate) fn by_line(&self) -> HashMap<&str, &Node> {
        self.0.iter().map(|node| (node.line(), node)).collect()
    }
}

impl Node {
    pub fn line(&self) -> &str {
        self.statement.line.as_str()
    }

    /// Whether they are one block. The order in an access list matters, so it changes as a whole.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.statement.text == other.statement.text
            && (!self.line().contains(" access-list ") || self.children == other.children)
    }

    /// The line that removes this one.
    pub(crate) fn negation(&self) -> Result<Line> {
        let line = self.line();
        // Not every device takes the text of a description after `no`.
        let head = line.find("description ").map_or(line, |at| &line[..at + "description".len()]);
        Line::new(&line.strip_prefix("no ").map_or_else(|| format!("no {head}"), str::to_owned))
    }

    fn marked(&self, mark: char) -> Vec<String> {
        self.to_string().lines().map(|line| format!("{mark}{line}")).collect()
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Statement { line, indentation, text } = &self.statement;
        let first = text.as_ref().map_or(line, |text| &text.opening);
        writeln!(f, "{:indentation$}{first}", "")?;
        let mut text = text.iter().flat_map(|text| text.lines.iter().chain([&text.end]));
        text.try_for_each(|line| writeln!(f, "{line}"))?;
        self.children.fmt(f)
    }
}

impl Display for Tree {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|node| node.fmt(f))
    }
}
