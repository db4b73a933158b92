//! Runs a syntax tree.

mod call;
mod expression;
mod output;
mod scope;
mod special;
mod statement;
mod templates;

use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use output::Output;
pub(crate) use special::Special;

use self::scope::Scope;
use self::templates::{File, Page};
use crate::error::Result;
use crate::library::Patterns;
use crate::limits::MAX_RECURSION;
use crate::python::{Heap, Object};
use crate::syntax::Name;
use crate::{Context, Error, Host, Place, Rendered, Whitespace};

pub(crate) struct Evaluator<'a> {
    pub heap: Heap,
    pub host: &'a mut dyn Host,
    pub patterns: Patterns,
    pub context: &'a Context<'a>,
    whitespace: Whitespace,
    /// The context's variables that have been used so far.
    globals: BTreeMap<Name, Object>,
    files: Vec<File>,
    page: Page,
    output: Output,
    /// An error leaves this and `callers` as they were, and so they say where it happened.
    at: Position,
    callers: Vec<Position>,
    depth: usize,
    /// The scopes that macros and modules hold, which may hold them in turn.
    captured: Vec<Rc<Scope>>,
}

/// A line of one of the evaluator's files.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    pub file: u32,
    pub line: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(context: &'a Context<'a>, whitespace: Whitespace, host: &'a mut dyn Host) -> Self {
        Self {
            heap: Heap::default(),
            host,
            patterns: Patterns::default(),
            context,
            whitespace,
            globals: BTreeMap::new(),
            files: Vec::new(),
            page: Page::default(),
            output: Output::default(),
            at: Position::default(),
            callers: Vec::new(),
            depth: 0,
            captured: Vec::new(),
        }
    }

    pub fn render(
        mut self,
        name: &str,
        source: &str,
        first_line: u32,
    ) -> std::result::Result<Rendered, Error> {
        let outcome = self
            .add_file(name, source, first_line)
            .and_then(|file| self.run_file(file, Rc::default()));
        let place = |at: &Position| Place {
            file: self.files[at.file as usize].name.clone(),
            line: at.line as usize,
        };
        if let Err(message) = outcome {
            // The first caller is the start of the rendering itself.
            let callers = self.callers.iter().rev().filter(|at| at.line > 0).map(place).collect();
            return Err(Error { place: place(&self.at), message, callers });
        }
        let mut output = std::mem::take(&mut self.output);
        if source.ends_with(['\n', '\r']) {
            output.text.push('\n');
        }
        Ok(Rendered { output, files: self.files.iter().map(|file| file.name.clone()).collect() })
    }

    /// Goes a level deeper. The caller calls [`Self::ascend`] unless it fails.
    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_RECURSION {
            return Err(format!("macros, includes and tags nest more than {MAX_RECURSION} deep"));
        }
        self.heap.steps(1)
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Moves to code in `file`, until [`Self::leave`].
    fn enter(&mut self, file: u32) -> Result<()> {
        self.descend()?;
        self.callers.push(self.at);
        self.at.file = file;
        Ok(())
    }

    fn leave(&mut self) {
        self.at = self.callers.pop().unwrap_or_default();
        self.ascend();
    }
}

impl Drop for Evaluator<'_> {
    fn drop(&mut self) {
        self.captured.iter().for_each(|scope| scope.clear());
    }
}
