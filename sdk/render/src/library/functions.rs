//! The functions that every template has.

use std::cell::Cell;

use crate::error::Result;
use crate::eval::{Evaluator, Special};
use crate::python::{Arguments, Object};

/// `raise` is answered where it is called, since it looks at how its argument is written.
pub(crate) const GLOBAL_FUNCTIONS: [&str; 8] =
    ["range", "dict", "odict", "namespace", "cycler", "joiner", "ifelse", "raise"];

impl Evaluator<'_> {
    pub fn call_global(&self, name: &str, arguments: &Arguments) -> Result<Object> {
        let heap = &self.heap;
        Ok(match name {
            "range" => self.range(arguments)?,
            "namespace" => Special::Namespace(heap.new_dict(arguments)?).into(),
            "cycler" => {
                Special::Cycler(heap.sequence(arguments.positional.clone())?, Cell::new(0)).into()
            }
            "joiner" => {
                let [separator] = arguments.bind(["sep"])?;
                Special::Joiner(heap.text(&separator.or(", "))?, Cell::new(false)).into()
            }
            "ifelse" => {
                for case in arguments.positional.chunks(2) {
                    match case {
                        [condition, _] if !condition.truth()? => {}
                        [.., value] => return Ok(value.clone()),
                        [] => {}
                    }
                }
                return Err("`ifelse` needs a last value, for when no condition holds".into());
            }
            _dict => Object::Dict(heap.new_dict(arguments)?),
        })
    }

    fn range(&self, arguments: &Arguments) -> Result<Object> {
        let (start, stop, step) = match arguments.bind(["start", "stop", "step"])? {
            [stop, Object::Omitted, _] => (0, stop.int()?, 1),
            [start, stop, step] => (start.int()?, stop.int()?, step.or(1).int()?),
        };
        if step == 0 {
            return Err("a range's step cannot be zero".into());
        }
        let span = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
        let length = usize::try_from(span.div_ceil(step.unsigned_abs())).unwrap_or(usize::MAX);
        self.heap.grow(0, length)?;
        let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
        self.heap.list(numbers.take(length).map(Object::Int).collect())
    }
}
