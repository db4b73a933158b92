//! Variables: those that a template sets, then the context's, then the built-in ones.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::iter;
use std::rc::Rc;

use super::{Evaluator, Special};
use crate::error::Result;
use crate::library::GLOBAL_FUNCTIONS;
use crate::python::Object;
use crate::syntax::{Name, Target};

/// About what a scope with a few variables takes up.
const SCOPE_BYTES: usize = 700;

#[derive(Default)]
pub(crate) struct Scope {
    variables: RefCell<BTreeMap<Name, Object>>,
    parent: Option<Rc<Scope>>,
    is_captured: Cell<bool>,
}

impl Scope {
    pub fn child(self: &Rc<Self>) -> Rc<Self> {
        Rc::new(Self { parent: Some(self.clone()), ..Self::default() })
    }

    pub fn set(&self, name: impl Into<Name>, value: Object) {
        self.variables.borrow_mut().insert(name.into(), value);
    }

    pub fn own(&self, name: &str) -> Option<Object> {
        self.variables.borrow().get(name).cloned()
    }

    pub fn clear(&self) {
        self.variables.take();
    }

    fn outward(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        iter::successors(Some(self), |scope| scope.parent.as_ref())
    }
}

impl Evaluator<'_> {
    pub(super) fn variable(&mut self, name: &str, scope: &Rc<Scope>) -> Result<Object> {
        match scope.outward().find_map(|scope| scope.own(name)) {
            Some(value) => Ok(value),
            None => self.global(name),
        }
    }

    pub fn global(&mut self, name: &str) -> Result<Object> {
        if let Some(value) = self.globals.get(name) {
            return Ok(value.clone());
        }
        let value = match (self.context.variables.get(name), name) {
            (Some(value), _) => self.heap.import(value)?,
            (_, "grains") => self.heap.import(self.context.grains)?,
            (_, "pillar") => self.heap.import(self.context.pillar)?,
            (_, "opts") => self.heap.import(self.context.opts)?,
            (_, "salt") => Special::Salt(String::new()).into(),
            (_, "self") => Special::Blocks.into(),
            _ if GLOBAL_FUNCTIONS.contains(&name) => Special::Global(name.into()).into(),
            _ => return self.heap.admit(Object::undefined(&format!("`{name}`"))),
        };
        self.globals.insert(name.into(), value.clone());
        Ok(value)
    }

    pub(super) fn assign(
        &mut self,
        target: &Target,
        value: Object,
        scope: &Rc<Scope>,
    ) -> Result<()> {
        match target {
            Target::Name(name) => scope.set(name.clone(), value),
            Target::Attribute(name, attribute) => {
                let owner = self.variable(name, scope)?;
                let Some(Special::Namespace(dict)) = owner.special() else {
                    return Err(owner.mismatch("a namespace() to set an attribute of"));
                };
                dict.borrow_mut().insert((&**attribute).into(), value);
            }
            Target::Tuple(targets) => {
                let values = self.heap.items(&value)?;
                if values.len() != targets.len() {
                    return Err(format!(
                        "cannot unpack {} values into {} names",
                        values.len(),
                        targets.len()
                    ));
                }
                for (target, value) in targets.iter().zip(values) {
                    self.assign(target, value, scope)?;
                }
            }
        }
        Ok(())
    }

    /// `scope`, for an object to hold on to.
    pub(super) fn hold(&mut self, scope: &Rc<Scope>) -> Result<Rc<Scope>> {
        for scope in scope.outward().take_while(|scope| !scope.is_captured.replace(true)) {
            self.heap
                .allocate(SCOPE_BYTES + scope.variables.borrow().len() * 2 * size_of::<Object>())?;
            self.captured.push(scope.clone());
        }
        Ok(scope.clone())
    }

    /// A copy of every variable that `scope` sees, for another template to start from.
    pub(super) fn snapshot(&self, scope: &Rc<Scope>) -> Result<Rc<Scope>> {
        let copy = Scope::default();
        for scope in scope.outward() {
            for (name, value) in scope.variables.borrow().iter() {
                self.heap.visit(4)?;
                copy.variables.borrow_mut().entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        Ok(Rc::new(copy))
    }
}
