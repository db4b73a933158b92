//! Runs tags.

use std::rc::Rc;

use super::scope::Scope;
use super::special::{Closure, Loop};
use super::{Evaluator, Special};
use crate::error::Result;
use crate::python::{Notation, Object};
use crate::syntax::{Body, Expr, For, Tag, Target};

#[derive(PartialEq)]
pub(super) enum Flow {
    Next,
    Break,
    Continue,
}

// These recurse, so each is kept small: an unoptimised frame has room for all of its branches.
impl Evaluator<'_> {
    pub(super) fn run(&mut self, body: &Body, scope: &Rc<Scope>) -> Result<Flow> {
        self.descend()?;
        let mut flow = Flow::Next;
        for statement in body {
            self.at.line = statement.line;
            flow = self.tag(&statement.tag, scope)?;
            if flow != Flow::Next {
                break;
            }
        }
        self.ascend();
        Ok(flow)
    }

    fn tag(&mut self, tag: &Tag, scope: &Rc<Scope>) -> Result<Flow> {
        self.heap.steps(1)?;
        let done = match tag {
            Tag::Break => return Ok(Flow::Break),
            Tag::Continue => return Ok(Flow::Continue),
            Tag::If(branches, otherwise) => return self.branch(branches, otherwise, scope),
            Tag::With(assignments, body) => return self.with(assignments, body, scope),
            Tag::For(code) => return self.for_tag(code, scope),
            Tag::Text(text) => self.write(text, true),
            Tag::Print(value) => self.print(value, scope),
            Tag::Do(value) => self.evaluate(value, scope).map(drop),
            Tag::Set(target, value) => self.set(target, value, scope, scope),
            Tag::Include { template, ignore_missing, with_context } => {
                self.include(template, *ignore_missing, *with_context, scope)
            }
            Tag::From(module, names) => self.import_names(module, names, scope),
            Tag::Extends(template) => self.extend(template, scope),
            Tag::Block(block) => self.block_tag(block, scope),
        };
        done.map(|()| Flow::Next)
    }

    fn print(&mut self, value: &Expr, scope: &Rc<Scope>) -> Result<()> {
        let value = self.evaluate(value, scope)?;
        self.write(&self.heap.text_in(&value, Notation::Output)?, false)
    }

    fn set(
        &mut self,
        target: &Target,
        value: &Expr,
        from: &Rc<Scope>,
        into: &Rc<Scope>,
    ) -> Result<()> {
        let value = self.evaluate(value, from)?;
        self.assign(target, value, into)
    }

    fn branch(
        &mut self,
        branches: &[(Expr, Body)],
        otherwise: &Body,
        scope: &Rc<Scope>,
    ) -> Result<Flow> {
        for (condition, body) in branches {
            if self.evaluate(condition, scope)?.truth()? {
                return self.run(body, scope);
            }
        }
        self.run(otherwise, scope)
    }

    fn with(
        &mut self,
        assignments: &[(Target, Expr)],
        body: &Body,
        scope: &Rc<Scope>,
    ) -> Result<Flow> {
        let inner = scope.child();
        for (target, value) in assignments {
            self.set(target, value, scope, &inner)?;
        }
        self.run(body, &inner)
    }

    fn for_tag(&mut self, code: &Rc<For>, scope: &Rc<Scope>) -> Result<Flow> {
        let items = self.evaluate(&code.items, scope)?;
        self.for_loop(code, &items, 0, scope)
    }

    pub(super) fn for_loop(
        &mut self,
        code: &Rc<For>,
        items: &Object,
        depth: usize,
        scope: &Rc<Scope>,
    ) -> Result<Flow> {
        let state = self.start_loop(code, items, depth, scope)?;
        let length = state.items.borrow().len();
        if length == 0 {
            return self.run(&code.otherwise, &scope.child());
        }
        let name: Rc<str> = "loop".into();
        for index in 0..length {
            let (inner, item) = (scope.child(), state.items.borrow()[index].clone());
            self.assign(&code.target, item, &inner)?;
            inner.set(name.clone(), Special::Loop(state.clone(), index).into());
            if self.run(&code.body, &inner)? == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }

    fn start_loop(
        &mut self,
        code: &Rc<For>,
        items: &Object,
        depth: usize,
        scope: &Rc<Scope>,
    ) -> Result<Rc<Loop>> {
        let mut items = self.heap.items(items)?;
        if let Some(condition) = &code.condition {
            let inner = scope.child();
            for item in std::mem::take(&mut items) {
                self.assign(&code.target, item.clone(), &inner)?;
                if self.evaluate(condition, &inner)?.truth()? {
                    items.push(item);
                }
            }
        }
        let recursion = code.recursive.then(|| self.close(code, scope)).transpose()?;
        let (items, last_seen) = (self.heap.sequence(items)?, self.heap.sequence(Vec::new())?);
        Ok(Rc::new(Loop { items, depth, last_seen, recursion }))
    }

    pub(super) fn close<T>(&mut self, code: &Rc<T>, scope: &Rc<Scope>) -> Result<Closure<T>> {
        Ok(Closure { code: code.clone(), scope: self.hold(scope)?, file: self.at.file })
    }
}
