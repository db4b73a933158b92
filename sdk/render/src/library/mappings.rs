//! Filters for nested mappings, and Salt's look-ups and merges on objects that are shared.

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Dict, Heap, Object, Seen, deeper};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let heap = &this.heap;
    Ok(Some(match name {
        "items" => heap.list(heap.pairs(value.dict()?)?)?,
        "attr" => this
            .item(value, &arguments.one()?)?
            .unwrap_or_else(|| Object::undefined("the attribute")),
        "traverse" => {
            let [path, default, delimiter] = arguments.bind(["key", "default", "delimiter"])?;
            traverse(heap, value, &path, &delimiter)?.unwrap_or(default.or(Object::None))
        }
        "set_dict_key_value"
        | "update_dict_key_value"
        | "append_dict_key_value"
        | "extend_dict_key_value" => {
            change_nested(
                heap,
                value.dict()?,
                name.trim_end_matches("_dict_key_value"),
                arguments,
            )?;
            value.clone()
        }
        _ => return Ok(None),
    }))
}

fn steps(heap: &Heap, path: &Object, delimiter: &Object) -> Result<Vec<Object>> {
    match path {
        Object::Str(text) => {
            let delimiter = delimiter.given().map_or(Ok(":"), Object::str)?;
            heap.collect(&mut text.split(delimiter).map(Object::from))
        }
        Object::Int(_) => Ok(vec![path.clone()]),
        list => heap.items(list),
    }
}

/// Follows an `a:b:c` path, by the rules of [`brine_value::Value::traverse`].
pub(super) fn traverse(
    heap: &Heap,
    data: &Object,
    path: &Object,
    delimiter: &Object,
) -> Result<Option<Object>> {
    let mut current = data.clone();
    for step in steps(heap, path, delimiter)? {
        let typed = match step.str().unwrap_or_default() {
            "true" | "True" => true.into(),
            "false" | "False" => false.into(),
            text => text
                .parse()
                .map(Object::Int)
                .or(text.parse().map(Object::Float))
                .unwrap_or(step.clone()),
        };
        let is_list = matches!(current, Object::List(_) | Object::Tuple(_));
        let mut found = None;
        for owner in if is_list { heap.items(&current)? } else { vec![current.clone()] } {
            if let (None, Object::Dict(dict)) = (&found, &owner) {
                found = heap.get(dict, &step)?.or(heap.get(dict, &typed)?);
            }
        }
        if found.is_none() && is_list {
            found = heap.item(&current, &typed)?;
        }
        let Some(found) = found else { return Ok(None) };
        current = found;
    }
    Ok(Some(current))
}

fn change_nested(heap: &Heap, root: &Dict, change: &str, arguments: &Arguments) -> Result<()> {
    let [path, value, delimiter, _] =
        arguments.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let mut steps = steps(heap, &path, &delimiter)?;
    let (last, mut dict) = (steps.pop().ok_or("the path is empty")?, root.clone());
    for step in steps {
        let inner = match heap.get(&dict, &step)? {
            Some(Object::Dict(inner)) => inner,
            _ => heap.dict()?,
        };
        heap.insert(&dict, heap.key(&step)?, Object::Dict(inner.clone()))?;
        dict = inner;
    }
    let target = match (heap.get(&dict, &last)?.filter(|old| old.given().is_some()), change) {
        (_, "set") => return heap.insert(&dict, heap.key(&last)?, value),
        (Some(old), _) => old,
        (None, "update") => Object::Dict(heap.dict()?),
        (None, _) => heap.list(Vec::new())?,
    };
    if !target.has_method(change) {
        return Err(format!("cannot {change} {}", target.kind()));
    }
    heap.method(&target, change, &vec![value].into())?;
    heap.insert(&dict, heap.key(&last)?, target)
}

/// [`brine_value::merge::recurse`], but in place, so that every name for a part of `lower` sees it.
pub(super) fn merge_into(
    heap: &Heap,
    lower: &Dict,
    upper: &Dict,
    merge_lists: bool,
    depth: usize,
) -> Result<()> {
    for (key, value) in heap.entries(upper)? {
        match (heap.get(lower, &key)?, &value) {
            (Some(Object::Dict(lower)), Object::Dict(upper)) => {
                merge_into(heap, &lower, upper, merge_lists, deeper(depth)?)?;
            }
            (Some(old @ Object::List(_)), Object::List(_)) if merge_lists => {
                heap.insert(lower, heap.key(&key)?, merged_list(heap, &old, &value)?)?;
            }
            _ => heap.insert(lower, heap.key(&key)?, value)?,
        }
    }
    Ok(())
}

/// A new list of the items of `lower`, and those of `upper` that it lacks.
pub(super) fn merged_list(heap: &Heap, lower: &Object, upper: &Object) -> Result<Object> {
    let mut items = heap.items(lower)?;
    let present = Seen::of(heap, &items)?;
    for item in heap.items(upper)? {
        if !present.contains(heap, &item)? {
            items.push(item);
        }
    }
    heap.list(items)
}
