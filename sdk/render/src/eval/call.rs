//! Calls macros, methods and functions.

use std::rc::Rc;

use super::scope::Scope;
use super::special::{Closure, Loop, cycle};
use super::{Evaluator, Special};
use crate::error::Result;
use crate::python::{Arguments, Object};
use crate::syntax::{Argument, Expr, Macro};

impl Evaluator<'_> {
    pub(super) fn arguments(
        &mut self,
        written: &[Argument],
        scope: &Rc<Scope>,
    ) -> Result<Arguments> {
        let (line, mut arguments) = (self.at.line, Arguments::default());
        for argument in written {
            let (Argument::Positional(value)
            | Argument::Named(_, value)
            | Argument::Spread(value)
            | Argument::SpreadNamed(value)) = argument;
            let value = self.evaluate(value, scope)?;
            self.add_argument(&mut arguments, argument, value)?;
        }
        self.at.line = line;
        Ok(arguments)
    }

    fn add_argument(
        &self,
        arguments: &mut Arguments,
        written: &Argument,
        value: Object,
    ) -> Result<()> {
        self.heap.scan(&value)?;
        match written {
            Argument::Positional(_) => arguments.positional.push(value),
            Argument::Named(name, _) => arguments.named.push((name.clone(), value)),
            Argument::Spread(_) => arguments.positional.extend(self.heap.items(&value)?),
            Argument::SpreadNamed(_) => {
                for (name, value) in self.heap.entries(value.dict()?)? {
                    arguments.named.push((name.str()?.into(), value));
                }
            }
        }
        self.heap.grow(0, arguments.positional.len())
    }

    pub(super) fn call_link(
        &mut self,
        callee: &Object,
        written: &[Argument],
        scope: &Rc<Scope>,
    ) -> Result<Object> {
        let special = callee.special().ok_or_else(|| callee.mismatch("a function or a macro"))?;
        let arguments = self.arguments(written, scope)?;
        match special {
            Special::Macro(closure) => self.call_macro(closure, arguments),
            Special::Loop(state, _) => self.recurse(state, &arguments),
            Special::Block(name, level) => self.block_text(name, *level),
            Special::Global(name) if &**name == "raise" => Err(raised(written)),
            Special::Global(name) => self.call_global(name, &arguments),
            Special::Method(receiver, name) => self.call_method(receiver, name, &arguments),
            Special::Salt(function) => self.call_salt(function, &arguments),
            Special::Joiner(separator, called) if called.replace(true) => {
                Ok(Object::Str(separator.clone()))
            }
            Special::Joiner(..) => Ok("".into()),
            _ => Err(callee.mismatch("a function or a macro")),
        }
    }

    pub fn call_method(
        &self,
        receiver: &Object,
        name: &str,
        arguments: &Arguments,
    ) -> Result<Object> {
        const NO_ITEMS: &str = "there is nothing to cycle through";
        match (receiver.special(), name) {
            (Some(Special::Loop(_, index)), "cycle") => {
                Ok(cycle(&arguments.positional, *index).ok_or(NO_ITEMS)?)
            }
            (Some(Special::Loop(state, _)), _changed) => {
                let now = self.heap.tuple(arguments.positional.clone())?;
                let before = state.last_seen.replace(vec![now.clone()]);
                Ok(self.heap.position(&before, &now)?.is_none().into())
            }
            (Some(Special::Cycler(items, taken)), "next") => {
                Ok(cycle(&items.borrow(), taken.replace(taken.get() + 1)).ok_or(NO_ITEMS)?)
            }
            (Some(Special::Cycler(_, taken)), _reset) => {
                taken.set(0);
                Ok(Object::None)
            }
            _ => self
                .heap
                .method(receiver, name, arguments)
                .map_err(|error| format!("`{name}`: {error}")),
        }
    }

    fn recurse(&mut self, state: &Loop, arguments: &Arguments) -> Result<Object> {
        let closure = state.recursion.as_ref().ok_or("only a `recursive` loop can be called")?;
        let items = arguments.one()?;
        self.enter(closure.file)?;
        let output = self.capture(&mut |this| {
            this.for_loop(&closure.code, &items, state.depth + 1, &closure.scope).map(drop)
        })?;
        self.leave();
        Ok(output.text.into())
    }

    fn call_macro(&mut self, closure: &Closure<Macro>, arguments: Arguments) -> Result<Object> {
        let scope = closure.scope.child();
        self.pass(&closure.code, arguments, &scope)?;
        self.enter(closure.file)?;
        for (name, default) in &closure.code.parameters {
            if scope.own(name).is_none() {
                let value = match default {
                    Some(default) => self.evaluate(default, &scope)?,
                    None => Object::undefined(&format!("the parameter `{name}`")),
                };
                scope.set(name.clone(), value);
            }
        }
        let text = self.text_of(&closure.code.body, &scope)?;
        self.leave();
        Ok(text)
    }

    /// Puts the arguments into a macro's scope.
    fn pass(&self, code: &Macro, arguments: Arguments, scope: &Scope) -> Result<()> {
        let (macro_name, parameters) = (&code.name, &code.parameters);
        self.heap.visit(parameters.len().saturating_mul(arguments.named.len() + 8))?;
        let mut positional = arguments.positional.into_iter();
        for ((name, _), value) in parameters.iter().zip(&mut positional) {
            scope.set(name.clone(), value);
        }
        if code.mentions.varargs && scope.own("varargs").is_none() {
            scope.set("varargs", self.heap.tuple(positional.collect())?);
        } else if positional.len() > 0 {
            return Err(format!(
                "the macro `{macro_name}` takes at most {} arguments",
                parameters.len()
            ));
        }
        let is_parameter =
            |name: &str| parameters.iter().any(|(parameter, _)| &**parameter == name);
        let mut extra = Arguments::default();
        for (name, value) in arguments.named {
            if (is_parameter(&name) || &*name == "caller") && scope.own(&name).is_none() {
                scope.set(name, value);
            } else {
                extra.named.push((name, value));
            }
        }
        if code.mentions.kwargs && !is_parameter("kwargs") {
            scope.set("kwargs", Object::Dict(self.heap.new_dict(&extra)?));
        } else if !extra.named.is_empty() {
            let names: Vec<&str> = parameters.iter().map(|(name, _)| &**name).collect();
            return Err(format!(
                "the macro `{macro_name}` takes only these arguments, once each: {}",
                names.join(", ")
            ));
        }
        Ok(())
    }
}

/// The message of `raise(...)`. One that is computed may hold a secret, so only its start shows.
fn raised(arguments: &[Argument]) -> String {
    let (start, rest) = match arguments.first() {
        Some(Argument::Positional(Expr::Chain(start, _))) => (Some(&**start), " (values withheld)"),
        Some(Argument::Positional(whole)) => (Some(whole), ""),
        _ => (None, ""),
    };
    match start {
        Some(Expr::Constant(Object::Str(text))) => format!("{text}{rest}"),
        _ => "the template raised an error (message withheld)".into(),
    }
}
