//! Subscripts and slices.

use super::{Dict, Heap, Object};
use crate::error::Result;

impl Heap {
    pub fn get(&self, dict: &Dict, key: &Object) -> Result<Option<Object>> {
        self.scan(key)?;
        Ok(match key {
            Object::Str(text) => dict.borrow().get(&**text).cloned(),
            other => dict.borrow().get(&self.key(other)?).cloned(),
        })
    }

    /// `container[key]`, if there is such an item.
    pub fn item(&self, container: &Object, key: &Object) -> Result<Option<Object>> {
        self.scan(container)?;
        let index = || offset(key.as_int()?, container.len().ok()?);
        Ok(match (container.defined()?, key) {
            (_, Object::List(_) | Object::Dict(_)) => None,
            (Object::Dict(dict), _) => self.get(dict, key)?,
            (Object::List(items) | Object::Tuple(items), _) => {
                index().map(|at| items.borrow()[at].clone())
            }
            (Object::Str(text), _) => index().and_then(|at| text.chars().nth(at)).map(Object::from),
            _ => None,
        })
    }

    pub fn slice(&self, sequence: &Object, [start, stop, step]: [&Object; 3]) -> Result<Object> {
        self.scan(sequence)?;
        let length = sequence.len()? as i128;
        let step = step.given().map_or(Ok(1), Object::int)?.clamp(-length - 1, length + 1);
        let (first, beyond) = match step {
            0 => return Err("a slice's step cannot be zero".into()),
            1.. => (0, length),
            _ => (length - 1, -1),
        };
        let bound = |bound: &Object, default| match bound.given().map(Object::int) {
            Some(at) => at.map(|at| {
                if at < 0 { at + length } else { at }.clamp(first.min(beyond), first.max(beyond))
            }),
            None => Ok(default),
        };
        let (start, stop) = (bound(start, first)?, bound(stop, beyond)?);
        let stride = step.unsigned_abs() as usize;
        let count = (((stop - start) * step.signum()).max(0) as usize).div_ceil(stride);
        let indexes = (0..count).map(|taken| (start + taken as i128 * step) as usize);
        match sequence {
            Object::Str(text) => {
                let mut chars: Box<dyn Iterator<Item = char>> =
                    if step > 0 { Box::new(text.chars()) } else { Box::new(text.chars().rev()) };
                let from_start = chars.by_ref().skip((start - first).unsigned_abs() as usize);
                Ok(from_start.step_by(stride).take(count).collect::<String>().into())
            }
            Object::List(items) | Object::Tuple(items) => {
                let part = self.sequence(indexes.map(|at| items.borrow()[at].clone()).collect())?;
                Ok(if matches!(sequence, Object::List(_)) {
                    Object::List(part)
                } else {
                    Object::Tuple(part)
                })
            }
            other => Err(other.mismatch("a list or a string")),
        }
    }
}

/// Where `index`, which counts from the end if negative, is among `length` items.
pub(super) fn offset(index: i128, length: usize) -> Option<usize> {
    let from_start = if index < 0 { index + length as i128 } else { index };
    usize::try_from(from_start).ok().filter(|&at| at < length)
}
