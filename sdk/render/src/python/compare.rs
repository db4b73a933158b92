//! Equality, order, membership and sorting.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Entries, Heap, Object, deeper};
use crate::error::Result;

impl Heap {
    pub fn equal(&self, left: &Object, right: &Object) -> Result<bool> {
        self.equal_at(left, right, 0)
    }

    fn equal_at(&self, left: &Object, right: &Object, depth: usize) -> Result<bool> {
        use Object::*;
        self.scan(left)?;
        Ok(match (left.defined()?, right.defined()?) {
            (None, None) | (Omitted, Omitted) => true,
            (Int(a), Int(b)) => a == b,
            (Str(a), Str(b)) => a == b,
            (Bytes(a), Bytes(b)) => a == b,
            (Special(a), Special(b)) => Rc::ptr_eq(a, b),
            (List(a), List(b)) | (Tuple(a), Tuple(b)) => {
                let (a, b) = (a.borrow(), b.borrow());
                let (mut same, mut pairs) = (a.len() == b.len(), a.iter().zip(b.iter()));
                while same && let Some((a, b)) = pairs.next() {
                    same = self.equal_at(a, b, deeper(depth)?)?;
                }
                same
            }
            (Dict(a), Dict(b)) => {
                let (mut same, mut entries) =
                    (left.len()? == right.len()?, self.entries(a)?.into_iter());
                while same && let Some((key, a)) = entries.next() {
                    let Some(b) = self.get(b, &key)? else {
                        return Ok(false);
                    };
                    same = self.equal_at(&a, &b, deeper(depth)?)?;
                }
                same
            }
            _ => left.as_float().is_some_and(|a| Some(a) == right.as_float()),
        })
    }

    /// `None` if NaN is involved.
    pub fn order(&self, left: &Object, right: &Object) -> Result<Option<Ordering>> {
        self.order_at(left, right, 0)
    }

    fn order_at(&self, left: &Object, right: &Object, depth: usize) -> Result<Option<Ordering>> {
        use Object::{Int, List, Str, Tuple};
        self.scan(left)?;
        match (left.defined()?, right.defined()?) {
            (Int(a), Int(b)) => Ok(Some(a.cmp(b))),
            (Str(a), Str(b)) => Ok(Some(a.cmp(b))),
            (List(a), List(b)) | (Tuple(a), Tuple(b)) => {
                let (a, b) = (a.borrow(), b.borrow());
                for (a, b) in a.iter().zip(b.iter()) {
                    if !self.equal_at(a, b, deeper(depth)?)? {
                        return self.order_at(a, b, depth + 1);
                    }
                }
                Ok(Some(a.len().cmp(&b.len())))
            }
            _ => match left.as_float().zip(right.as_float()) {
                Some((a, b)) => Ok(a.partial_cmp(&b)),
                None => Err(format!("cannot order {} and {}", left.kind(), right.kind())),
            },
        }
    }

    pub fn contains(&self, container: &Object, item: &Object) -> Result<bool> {
        match container {
            Object::Omitted => Ok(false),
            Object::Str(text) => {
                self.scan(container).and(item.str()).map(|part| text.contains(part))
            }
            Object::Dict(dict) => Ok(self.get(dict, item)?.is_some()),
            Object::List(items) | Object::Tuple(items) => {
                Ok(self.position(&items.borrow(), item)?.is_some())
            }
            other => Err(other.mismatch("a list, a mapping or a string")),
        }
    }

    pub fn position(&self, items: &[Object], wanted: &Object) -> Result<Option<usize>> {
        for (index, item) in items.iter().enumerate() {
            if self.equal(item, wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Sorts `(key, item)` pairs stably, and gives the items. It is a merge sort of our own
    /// because comparing can fail, and the standard one may panic when the order is not total.
    pub fn sort(&self, keyed: &[(Object, Object)], reverse: bool) -> Result<Vec<Object>> {
        let overtakes = Some(if reverse { Ordering::Greater } else { Ordering::Less });
        let mut sorted: Vec<_> = keyed.iter().collect();
        let mut width = 1;
        while width < keyed.len() {
            let mut merged = Vec::with_capacity(keyed.len());
            for runs in sorted.chunks(2 * width) {
                let (mut left, mut right) = runs.split_at(width.min(runs.len()));
                while let (Some(a), Some(b)) = (left.first(), right.first()) {
                    let run =
                        if self.order(&b.0, &a.0)? == overtakes { &mut right } else { &mut left };
                    merged.extend(run.split_off_first().copied());
                }
                merged.extend(left.iter().chain(right).copied());
            }
            (sorted, width) = (merged, 2 * width);
        }
        Ok(sorted.into_iter().map(|(_, item)| item.clone()).collect())
    }
}

/// A set of any objects, quick for strings and integers.
#[derive(Default)]
pub(crate) struct Seen {
    hashed: Entries,
    others: Vec<Object>,
}

impl Seen {
    pub fn of(heap: &Heap, items: &[Object]) -> Result<Self> {
        let mut seen = Self::default();
        for item in items {
            seen.insert(heap, item)?;
        }
        Ok(seen)
    }

    pub fn contains(&self, heap: &Heap, item: &Object) -> Result<bool> {
        match item {
            Object::Str(_) | Object::Int(_) => Ok(self.hashed.contains_key(&heap.key(item)?)),
            _ => Ok(heap.position(&self.others, item)?.is_some()),
        }
    }

    /// Whether `item` is new.
    pub fn insert(&mut self, heap: &Heap, item: &Object) -> Result<bool> {
        if let Object::Str(_) | Object::Int(_) = item {
            return Ok(self.hashed.insert(heap.key(item)?, Object::None).is_none());
        }
        let is_new = !self.contains(heap, item)?;
        self.others.extend(is_new.then(|| item.clone()));
        Ok(is_new)
    }
}
