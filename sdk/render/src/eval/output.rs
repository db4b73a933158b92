//! Rendered text that remembers where each of its lines came from.

use std::mem;

use super::{Evaluator, Position};
use crate::error::Result;
use crate::python::append;

#[derive(Default)]
pub(crate) struct Output {
    pub text: String,
    origins: Vec<Position>,
}

impl Output {
    /// Where the text's line `line` (from 1) was begun.
    pub fn origin(&self, line: usize) -> Option<Position> {
        self.origins.get(line.saturating_sub(1)).or(self.origins.last()).copied()
    }
}

impl Evaluator<'_> {
    /// `is_source` tells a template's own text, whose lines follow each other there too.
    pub(super) fn write(&mut self, text: &str, is_source: bool) -> Result<()> {
        if self.page.is_muted {
            return Ok(());
        }
        self.heap.allocate(text.len())?;
        let (output, mut at) = (&mut self.output, self.at);
        for line in text.split_inclusive('\n') {
            if output.text.is_empty() || output.text.ends_with('\n') {
                self.heap.visit(1)?;
                self.heap.allocate(size_of::<Position>())?;
                output.origins.push(at);
            }
            append(&mut output.text, line)?;
            at.line += u32::from(is_source);
        }
        Ok(())
    }

    /// What `render` writes, kept out of the output.
    pub(super) fn capture(
        &mut self,
        render: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<Output> {
        let outer = (mem::take(&mut self.output), mem::take(&mut self.page.is_muted));
        render(self)?;
        self.page.is_muted = outer.1;
        Ok(mem::replace(&mut self.output, outer.0))
    }
}
