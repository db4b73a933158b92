//! Python's `itertools`, and Salt's comparisons of two collections.

use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Heap, Object, Seen};

pub(super) fn filter(
    this: &mut Evaluator,
    name: &str,
    value: &Object,
    arguments: &Arguments,
) -> Result<Option<Object>> {
    let heap = &this.heap;
    Ok(Some(match name {
        "product" => {
            let mut pools = Vec::new();
            for pool in [value].into_iter().chain(&arguments.positional) {
                pools.push(heap.items(pool)?);
            }
            let length = pools.len().saturating_mul(arguments.named("repeat").or(1).count()?);
            tuples(heap, &pools, length, &|_, _| true)?
        }
        "permutations" | "combinations" | "combinations_with_replacement" => {
            let ([length], pool) = (arguments.bind(["r"])?, heap.items(value)?);
            let length = length.given().map_or(Ok(pool.len()), Object::count)?;
            tuples(heap, &[pool], length, &|earlier, next| match name {
                "permutations" => !earlier.contains(&next),
                "combinations" => earlier.last() < Some(&next),
                _ => earlier.last() <= Some(&next),
            })?
        }
        "compress" => {
            let mut kept = Vec::new();
            for (item, selector) in
                heap.items(value)?.into_iter().zip(heap.items(&arguments.one()?)?)
            {
                kept.extend(selector.truth()?.then_some(item));
            }
            heap.list(kept)?
        }
        "compare_lists" => {
            compare_lists(heap, &heap.items(value)?, &heap.items(&arguments.one()?)?)?
        }
        "compare_dicts" => compare_dicts(heap, value, &arguments.one()?)?,
        "to_entries" => {
            let entries = match value {
                Object::Dict(dict) => heap.entries(dict)?,
                list => (0_usize..).map(Object::from).zip(heap.items(list)?).collect(),
            };
            let entries = entries
                .into_iter()
                .map(|(key, value)| record(heap, [("key", key), ("value", value)]));
            heap.list(entries.collect::<Result<_>>()?)?
        }
        "from_entries" => {
            let dict = heap.dict()?;
            for entry in heap.items(value)? {
                let field = |names: &[&str]| {
                    let entry = entry.dict()?.borrow();
                    Ok::<_, String>(names.iter().find_map(|name| entry.get(*name).cloned()))
                };
                let key = field(&["key", "Key", "name", "Name"])?.ok_or("an entry has no key")?;
                heap.insert(
                    &dict,
                    heap.key(&key)?,
                    field(&["value", "Value"])?.unwrap_or(Object::None),
                )?;
            }
            Object::Dict(dict)
        }
        _ => return Ok(None),
    }))
}

/// Every way to pick `length` items from the pools in turn, where each index `may_follow` the others.
fn tuples(
    heap: &Heap,
    pools: &[Vec<Object>],
    length: usize,
    may_follow: &dyn Fn(&[usize], usize) -> bool,
) -> Result<Object> {
    let pool = |place: usize| &pools[place % pools.len()];
    let (mut made, mut picks, mut next) = (Vec::new(), Vec::new(), 0);
    loop {
        heap.visit(1 + picks.len())?;
        if picks.len() == length {
            let items = picks
                .iter()
                .enumerate()
                .map(|(place, &pick): (_, &usize)| pool(place)[pick].clone());
            heap.push(&mut made, heap.tuple(items.collect())?)?;
        } else if next < pool(picks.len()).len() {
            if may_follow(&picks, next) {
                picks.push(std::mem::take(&mut next));
            } else {
                next += 1;
            }
            continue;
        }
        let Some(last) = picks.pop() else { return heap.list(made) };
        next = last + 1;
    }
}

fn compare_lists(heap: &Heap, old: &[Object], new: &[Object]) -> Result<Object> {
    let mut sides = Vec::new();
    for (side, own, other) in [("new", new, old), ("old", old, new)] {
        let (shared, mut only) = (Seen::of(heap, other)?, Vec::new());
        for item in own {
            only.extend((!shared.contains(heap, item)?).then(|| item.clone()));
        }
        if !only.is_empty() {
            sides.push((side, heap.list(only)?));
        }
    }
    record(heap, sides)
}

fn compare_dicts(heap: &Heap, old: &Object, new: &Object) -> Result<Object> {
    let (old, new, changes) = (old.dict()?, new.dict()?, heap.dict()?);
    for (key, _) in heap.entries(old)?.into_iter().chain(heap.entries(new)?) {
        let (before, after) = match (heap.get(old, &key)?, heap.get(new, &key)?) {
            (Some(before), Some(after)) if heap.equal(&before, &after)? => continue,
            (before, after) => (before.unwrap_or("".into()), after.unwrap_or("".into())),
        };
        heap.insert(&changes, heap.key(&key)?, record(heap, [("old", before), ("new", after)])?)?;
    }
    Ok(Object::Dict(changes))
}

fn record<'a>(heap: &Heap, fields: impl IntoIterator<Item = (&'a str, Object)>) -> Result<Object> {
    let dict = heap.dict()?;
    fields.into_iter().try_for_each(|(name, value)| heap.insert(&dict, name.into(), value))?;
    Ok(Object::Dict(dict))
}
