//! Jinja's tests: what follows `is`.

use std::rc::Rc;

use super::regex;
use crate::error::Result;
use crate::eval::{Evaluator, Special};
use crate::python::{Arguments, Object, Operator};

impl Evaluator<'_> {
    /// `None` if there is no such test.
    pub fn test(
        &mut self,
        name: &str,
        value: &Object,
        arguments: &Arguments,
    ) -> Result<Option<bool>> {
        use Object::*;
        self.heap.scan(value)?;
        let holds = |operator| self.holds(operator, value, &arguments.one()?);
        let divides = |divisor: &Object| {
            value.float()?;
            Ok::<_, String>(!self.heap.binary(Operator::Remainder, value, divisor)?.truth()?)
        };
        let is_collection =
            matches!(value, Str(_) | Bytes(_) | List(_) | Tuple(_) | Dict(_) | Omitted);
        Ok(Some(match name {
            "defined" => !value.is_undefined(),
            "undefined" => value.is_undefined(),
            "none" => matches!(value, None),
            "boolean" => matches!(value, Bool(_)),
            "true" => matches!(value, Bool(true)),
            "false" => matches!(value, Bool(false)),
            "integer" => matches!(value, Int(_)),
            "float" => matches!(value, Float(_)),
            "number" => value.as_float().is_some(),
            "string" => matches!(value, Str(_)),
            "mapping" => matches!(value, Dict(_)),
            "list" => matches!(value, List(_)),
            "sequence" => is_collection,
            "iterable" => value.defined().map(|_| is_collection)?,
            "callable" => value.special().is_some_and(is_callable),
            "lower" => {
                self.heap.string_method(&self.heap.text(value)?, "islower", arguments)?.truth()?
            }
            "upper" => {
                self.heap.string_method(&self.heap.text(value)?, "isupper", arguments)?.truth()?
            }
            "even" => divides(&Int(2))?,
            "odd" => !divides(&Int(2))?,
            "divisibleby" => divides(&arguments.one()?)?,
            "eq" | "equalto" | "==" => holds(Operator::Equal)?,
            "ne" | "!=" => holds(Operator::NotEqual)?,
            "lt" | "lessthan" | "<" => holds(Operator::Less)?,
            "le" | "<=" => holds(Operator::LessOrEqual)?,
            "gt" | "greaterthan" | ">" => holds(Operator::Greater)?,
            "ge" | ">=" => holds(Operator::GreaterOrEqual)?,
            "in" => holds(Operator::In)?,
            "sameas" => match (value, &arguments.one()?) {
                (List(a), List(b)) | (Tuple(a), Tuple(b)) => Rc::ptr_eq(a, b),
                (Dict(a), Dict(b)) => Rc::ptr_eq(a, b),
                (a, b) => !a.is_undefined() && a.kind() == b.kind() && self.heap.equal(a, b)?,
            },
            "match" => regex::search(self, value, arguments, true)?.is_some(),
            _ => return Ok(Option::None),
        }))
    }
}

fn is_callable(special: &Special) -> bool {
    !matches!(
        special,
        Special::Namespace(_) | Special::Module(..) | Special::Blocks | Special::Cycler(..)
    )
}
