//! Evaluates expressions.

use std::rc::Rc;

use super::scope::Scope;
use super::{Evaluator, Special};
use crate::error::Result;
use crate::python::{Notation, Object, Operator};
use crate::syntax::{Argument, Body, Expr, Link, Name};

// These recurse, so each is kept small: an unoptimised frame has room for all of its branches.
impl Evaluator<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr, scope: &Rc<Scope>) -> Result<Object> {
        self.descend()?;
        let value = match expr {
            Expr::Constant(constant) => Ok(constant.clone()),
            Expr::Variable(name, line) => {
                self.at.line = *line;
                self.variable(name, scope)
            }
            Expr::List(items) => {
                self.evaluate_all(items, scope).and_then(|items| self.heap.list(items))
            }
            Expr::Tuple(items) => {
                self.evaluate_all(items, scope).and_then(|items| self.heap.tuple(items))
            }
            Expr::Dict(entries) => self.dict(entries, scope),
            Expr::Conditional(parts) => self.conditional(parts, scope),
            Expr::Chain(first, links) => self.chain(first, links, scope),
            Expr::Capture(body) => self.text_of(body, &scope.child()),
            Expr::Macro(code) => {
                self.close(code, scope).map(|closure| Special::Macro(closure).into())
            }
            Expr::Import { template, with_context } => self.import(template, *with_context, scope),
        };
        self.ascend();
        value
    }

    pub(super) fn text_of(&mut self, body: &Body, scope: &Rc<Scope>) -> Result<Object> {
        Ok(self.capture(&mut |this| this.run(body, scope).map(drop))?.text.into())
    }

    fn evaluate_all(&mut self, items: &[Expr], scope: &Rc<Scope>) -> Result<Vec<Object>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.push(self.evaluate(item, scope)?);
        }
        Ok(values)
    }

    fn dict(&mut self, entries: &[(Expr, Expr)], scope: &Rc<Scope>) -> Result<Object> {
        let dict = self.heap.dict()?;
        for (key, value) in entries {
            let (key, value) = (self.evaluate(key, scope)?, self.evaluate(value, scope)?);
            self.heap.insert(&dict, self.heap.key(&key)?, value)?;
        }
        Ok(Object::Dict(dict))
    }

    fn conditional(
        &mut self,
        [condition, yes, no]: &[Expr; 3],
        scope: &Rc<Scope>,
    ) -> Result<Object> {
        let chosen = if self.evaluate(condition, scope)?.truth()? { yes } else { no };
        self.evaluate(chosen, scope)
    }

    fn chain(&mut self, first: &Expr, links: &[(Link, u32)], scope: &Rc<Scope>) -> Result<Object> {
        let mut value = self.evaluate(first, scope)?;
        for (index, (link, line)) in links.iter().enumerate() {
            self.at.line = *line;
            let found = match link {
                Link::Attribute(name) => self.attribute(&value, name),
                Link::Item(key) => {
                    self.evaluate(key, scope).and_then(|key| self.item(&value, &key))
                }
                _ => self.link(value, link, scope).map(Some),
            };
            value = self.settle(found, first, &links[..=index])?;
        }
        Ok(value)
    }

    /// Pays for what a link gave, or stands in for what it did not find.
    fn settle(
        &self,
        found: Result<Option<Object>>,
        first: &Expr,
        links: &[(Link, u32)],
    ) -> Result<Object> {
        let value = found?
            .unwrap_or_else(|| Object::undefined(&format!("`{}`", self.describe(first, links))));
        self.heap.steps(1).and(self.heap.admit(value))
    }

    fn link(&mut self, value: Object, link: &Link, scope: &Rc<Scope>) -> Result<Object> {
        match link {
            Link::Call(arguments) => self.call_link(&value, arguments, scope),
            Link::Filter(name, arguments) => self.filter_link(&value, name, arguments, scope),
            Link::Test(name, arguments) => self.test_link(&value, name, arguments, scope),
            Link::Slice(bounds) => self.slice(&value, bounds, scope),
            Link::Compare(comparisons) => self.compare(value, comparisons, scope),
            Link::Binary(operator, right) => self
                .evaluate(right, scope)
                .and_then(|right| self.heap.binary(*operator, &value, &right)),
            Link::And(right) if value.truth()? => self.evaluate(right, scope),
            Link::Or(right) if !value.truth()? => self.evaluate(right, scope),
            Link::Not => value.truth().map(|truth| Object::Bool(!truth)),
            Link::Negate => value
                .float()
                .and_then(|_| self.heap.binary(Operator::Multiply, &value, &Object::Int(-1))),
            Link::And(_) | Link::Or(_) | Link::Attribute(_) | Link::Item(_) => Ok(value),
        }
    }

    fn filter_link(
        &mut self,
        value: &Object,
        name: &Name,
        arguments: &[Argument],
        scope: &Rc<Scope>,
    ) -> Result<Object> {
        let arguments = self.arguments(arguments, scope)?;
        self.filter(name, value, &arguments)?.ok_or_else(|| format!("there is no filter `{name}`"))
    }

    fn test_link(
        &mut self,
        value: &Object,
        name: &Name,
        arguments: &[Argument],
        scope: &Rc<Scope>,
    ) -> Result<Object> {
        let arguments = self.arguments(arguments, scope)?;
        self.test(name, value, &arguments)?
            .map(Object::Bool)
            .ok_or_else(|| format!("there is no test `{name}`"))
    }

    fn slice(&mut self, value: &Object, bounds: &[Expr; 3], scope: &Rc<Scope>) -> Result<Object> {
        let bounds = self.evaluate_all(bounds, scope)?;
        self.heap.slice(value, [&bounds[0], &bounds[1], &bounds[2]])
    }

    fn compare(
        &mut self,
        mut left: Object,
        comparisons: &[(Operator, Expr)],
        scope: &Rc<Scope>,
    ) -> Result<Object> {
        for (operator, right) in comparisons {
            let right = self.evaluate(right, scope)?;
            if !self.holds(*operator, &left, &right)? {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    pub fn holds(&self, operator: Operator, left: &Object, right: &Object) -> Result<bool> {
        match (operator, right.special()) {
            (Operator::In | Operator::NotIn, Some(Special::Salt(_))) => {
                Ok(self.has_salt_function(left.str()?) == (operator == Operator::In))
            }
            _ => self.heap.binary(operator, left, right)?.truth(),
        }
    }

    /// A look-up as the template spells it. It shows no value, only what the source says.
    fn describe(&self, first: &Expr, links: &[(Link, u32)]) -> String {
        const LINKS_SHOWN: usize = 8;
        let (shown, hidden) = (links.len().saturating_sub(LINKS_SHOWN), "(...)");
        let mut text = match first {
            Expr::Variable(name, _) if shown == 0 => name.to_string(),
            _ => hidden.to_owned(),
        };
        for (link, _) in &links[shown..] {
            let key = match link {
                Link::Item(Expr::Constant(key)) => {
                    self.heap.spell(key, Notation::Python).unwrap_or_default()
                }
                Link::Item(Expr::Chain(first, links)) => self.describe(first, links),
                Link::Item(key) => self.describe(key, &[]),
                _ => String::new(),
            };
            match link {
                Link::Attribute(name) => text.extend([".", name]),
                Link::Item(_) => text.extend(["[", &key, "]"]),
                Link::Call(_) => text += hidden,
                _ => text = hidden.to_owned(),
            }
        }
        text
    }
}
