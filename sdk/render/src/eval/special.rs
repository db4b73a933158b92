//! Objects that are not data, and the look-up of attributes and items on any object.

use std::cell::Cell;
use std::rc::Rc;

use super::scope::Scope;
use super::{Evaluator, Output};
use crate::error::Result;
use crate::python::{Dict, List, Object};
use crate::syntax::{For, Macro, Name};

pub(crate) enum Special {
    Namespace(Dict),
    Module(Rc<Scope>, Output),
    Macro(Closure<Macro>),
    /// The `loop` variable, at an index.
    Loop(Rc<Loop>, usize),
    /// `self`, whose attributes are the template's blocks.
    Blocks,
    /// A block, so many overrides up: `super` is one more.
    Block(Name, usize),
    /// Its items, and how many were taken.
    Cycler(List, Cell<usize>),
    /// Its separator, and whether it has been called.
    Joiner(Rc<str>, Cell<bool>),
    Global(Name),
    Method(Object, Name),
    /// `salt`, `salt.module` or `salt.module.function`.
    Salt(String),
}

/// Code, with the variables that it sees and the file that it is in.
pub(crate) struct Closure<T> {
    pub(super) code: Rc<T>,
    pub(super) scope: Rc<Scope>,
    pub(super) file: u32,
}

pub(crate) struct Loop {
    pub(super) items: List,
    pub(super) depth: usize,
    /// The arguments of the last `loop.changed(...)`, if there was one.
    pub(super) last_seen: List,
    pub(super) recursion: Option<Closure<For>>,
}

impl Special {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Namespace(_) => "a namespace",
            Self::Module(..) | Self::Blocks => "a template",
            Self::Loop(..) => "a loop",
            Self::Cycler(..) => "a cycler",
            Self::Method(..) => "a method (for an entry of that name, write `['name']`)",
            _ => "a function",
        }
    }

    pub fn module_text(&self) -> Option<&str> {
        match self {
            Self::Module(_, output) => Some(&output.text),
            _ => None,
        }
    }
}

impl Object {
    pub fn special(&self) -> Option<&Special> {
        match self {
            Self::Special(special) => Some(special),
            _ => None,
        }
    }
}

impl Evaluator<'_> {
    /// `owner.name`: an attribute, or else an item.
    pub fn attribute(&self, owner: &Object, name: &Name) -> Result<Option<Object>> {
        let method = || Some(Special::Method(owner.clone(), name.clone()).into());
        let Some(special) = owner.special() else {
            return match (owner, &**name) {
                _ if owner.has_method(name) => Ok(method()),
                // The pairs that `groupby` makes have these names.
                (Object::Tuple(_), "grouper") => self.heap.item(owner, &Object::Int(0)),
                (Object::Tuple(_), "list") => self.heap.item(owner, &Object::Int(1)),
                _ => self.heap.item(owner, &Object::Str(name.clone())),
            };
        };
        Ok(match (special, &**name) {
            (Special::Namespace(dict), name) => dict.borrow().get(name).cloned(),
            (Special::Module(scope, _), name) if !name.starts_with('_') => scope.own(name),
            (Special::Macro(closure), "name") => Some(Object::Str(closure.code.name.clone())),
            (Special::Blocks, _) => Some(Special::Block(name.clone(), 0).into()),
            (Special::Loop(..), "cycle" | "changed") | (Special::Cycler(..), "next" | "reset") => {
                method()
            }
            (Special::Loop(state, index), name) => state.attribute(*index, name),
            (Special::Cycler(items, taken), "current") => cycle(&items.borrow(), taken.get()),
            (Special::Salt(module), name) => self.salt_member(module, name),
            _ => None,
        })
    }

    /// `owner[key]`: an item, or else an attribute.
    pub fn item(&self, owner: &Object, key: &Object) -> Result<Option<Object>> {
        match (self.heap.item(owner, key.defined()?)?, key) {
            (None, Object::Str(name)) => self.attribute(owner, name),
            (found, _) => Ok(found),
        }
    }

    fn salt_member(&self, module: &str, name: &str) -> Option<Object> {
        let path = if module.is_empty() { name.to_owned() } else { format!("{module}.{name}") };
        (!path.contains('.') || self.has_salt_function(&path)).then(|| Special::Salt(path).into())
    }
}

pub(super) fn cycle(items: &[Object], turn: usize) -> Option<Object> {
    items.get(turn.checked_rem(items.len())?).cloned()
}

impl Loop {
    fn attribute(&self, index: usize, name: &str) -> Option<Object> {
        let items = self.items.borrow();
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "revindex" => (items.len() - index).into(),
            "revindex0" => (items.len() - index - 1).into(),
            "first" => (index == 0).into(),
            "last" => (index + 1 == items.len()).into(),
            "length" => items.len().into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => items.get(index.checked_sub(1)?)?.clone(),
            "nextitem" => items.get(index + 1)?.clone(),
            _ => return None,
        })
    }
}
