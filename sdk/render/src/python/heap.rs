//! Makes every list and mapping, and meters a rendering's work and memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use brine_value::Value;

use super::{Dict, Entries, List, Object};
use crate::error::Result;
use crate::limits::{MAX_DATA_BYTES, MAX_DATA_DEPTH, MAX_ITEMS, MAX_STEPS, MAX_TEXT_BYTES};

const ITEMS_PER_STEP: usize = 8;
const BYTES_PER_ITEM_OF_WORK: usize = 16;
/// What an item takes up, and roughly what an allocation adds.
const SLOT_BYTES: usize = size_of::<Object>();

/// Holds each container until the rendering ends, and then empties them one by one. So a list
/// that holds itself is freed, and one nested a million deep is freed without recursion.
#[derive(Default)]
pub(crate) struct Heap {
    lists: RefCell<Vec<List>>,
    dicts: RefCell<Vec<Dict>>,
    /// In items gone over.
    work: Cell<usize>,
    bytes: Cell<usize>,
}

impl Heap {
    pub fn steps(&self, count: usize) -> Result<()> {
        self.visit(count.saturating_mul(ITEMS_PER_STEP))
    }

    /// Pays for going over `items` items.
    pub fn visit(&self, items: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(items));
        if self.work.get() > MAX_STEPS * ITEMS_PER_STEP {
            return Err(format!("the template takes more than {MAX_STEPS} steps"));
        }
        Ok(())
    }

    /// Pays for one pass over `object`, if it is text.
    pub fn scan(&self, object: &Object) -> Result<()> {
        self.visit(match object {
            Object::Str(text) => 1 + text.len() / BYTES_PER_ITEM_OF_WORK,
            Object::Bytes(bytes) => 1 + bytes.len() / BYTES_PER_ITEM_OF_WORK,
            _ => 1,
        })
    }

    pub fn allocate(&self, bytes: usize) -> Result<()> {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        if self.bytes.get() > MAX_DATA_BYTES {
            return Err(format!("the template makes more than {MAX_DATA_BYTES} bytes of data"));
        }
        Ok(())
    }

    /// Pays for `object` if it is text that has just been made.
    pub fn admit(&self, object: Object) -> Result<Object> {
        let length = match &object {
            Object::Str(text) | Object::Undefined(text) if Rc::strong_count(text) == 1 => {
                text.len()
            }
            Object::Bytes(bytes) if Rc::strong_count(bytes) == 1 => bytes.len(),
            _ => return Ok(object),
        };
        check_text(length)?;
        self.allocate(length + SLOT_BYTES).map(|()| object)
    }

    /// Pays for a list's growth by `added` items, to `length`.
    pub fn grow(&self, added: usize, length: usize) -> Result<()> {
        if length > MAX_ITEMS {
            return Err(format!("a list would have more than {MAX_ITEMS} items"));
        }
        self.allocate(added * SLOT_BYTES)
    }

    /// Adds to a list that is being put together.
    pub fn push(&self, items: &mut Vec<Object>, item: Object) -> Result<()> {
        self.grow(1, items.len() + 1)?;
        items.push(self.admit(item)?);
        Ok(())
    }

    pub fn collect(&self, source: &mut dyn Iterator<Item = Object>) -> Result<Vec<Object>> {
        let mut items = Vec::new();
        for item in source {
            self.push(&mut items, item)?;
        }
        Ok(items)
    }

    pub fn sequence(&self, items: Vec<Object>) -> Result<List> {
        self.grow(items.len() + 2, items.len())?;
        let list = Rc::new(RefCell::new(items));
        self.lists.borrow_mut().push(list.clone());
        Ok(list)
    }

    pub fn list(&self, items: Vec<Object>) -> Result<Object> {
        self.sequence(items).map(Object::List)
    }

    pub fn tuple(&self, items: Vec<Object>) -> Result<Object> {
        self.sequence(items).map(Object::Tuple)
    }

    pub fn dict(&self) -> Result<Dict> {
        self.allocate(size_of::<Entries>() + 2 * SLOT_BYTES)?;
        let dict = Dict::default();
        self.dicts.borrow_mut().push(dict.clone());
        Ok(dict)
    }

    pub fn insert(&self, dict: &Dict, key: Value, value: Object) -> Result<()> {
        self.allocate(size_of::<Value>() + SLOT_BYTES + key.as_str().map_or(0, str::len))?;
        dict.borrow_mut().insert(key, value);
        Ok(())
    }

    /// What a `for` goes over. It is a copy, so the loop may change the original.
    pub fn items(&self, object: &Object) -> Result<Vec<Object>> {
        let items = match object {
            Object::Omitted => Vec::new(),
            Object::List(items) | Object::Tuple(items) => items.borrow().clone(),
            Object::Str(text) => self.collect(&mut text.chars().map(Object::from))?,
            Object::Bytes(bytes) => {
                self.collect(&mut bytes.iter().map(|&b| i32::from(b).into()))?
            }
            Object::Dict(dict) => self.entries(dict)?.into_iter().map(|(key, _)| key).collect(),
            other => return Err(other.mismatch("a list, a mapping or a string")),
        };
        self.visit(items.len()).map(|()| items)
    }

    pub fn entries(&self, dict: &Dict) -> Result<Vec<(Object, Object)>> {
        let mut entries = Vec::new();
        for (key, value) in dict.borrow().iter() {
            self.visit(2)?;
            let key = match self.import(key)? {
                Object::List(items) => Object::Tuple(items),
                scalar => scalar,
            };
            entries.push((key, value.clone()));
        }
        Ok(entries)
    }

    /// The entries as a list of `(key, value)` tuples.
    pub fn pairs(&self, dict: &Dict) -> Result<Vec<Object>> {
        self.entries(dict)?.into_iter().map(|(key, value)| self.tuple(vec![key, value])).collect()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.lists.get_mut().iter().for_each(|list| drop(list.take()));
        self.dicts.get_mut().iter().for_each(|dict| drop(dict.take()));
    }
}

fn check_text(length: usize) -> Result<()> {
    if length > MAX_TEXT_BYTES {
        return Err(format!("the text would be longer than {MAX_TEXT_BYTES} bytes"));
    }
    Ok(())
}

pub(crate) fn append(text: &mut String, more: &str) -> Result<()> {
    check_text(text.len() + more.len()).map(|()| text.push_str(more))
}

pub(crate) fn repeat(text: &str, times: usize) -> Result<String> {
    check_text(text.len().saturating_mul(times))?;
    Ok(if text.is_empty() { String::new() } else { text.repeat(times) })
}

/// The depth inside a container that is at `depth`.
pub(crate) fn deeper(depth: usize) -> Result<usize> {
    if depth >= MAX_DATA_DEPTH {
        return Err(format!("a value holds itself, or nests more than {MAX_DATA_DEPTH} deep"));
    }
    Ok(depth + 1)
}
