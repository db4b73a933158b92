//! Functions that merge mappings.

use brine_value::merge::{self, Strategy};
use brine_value::{Map, Value};

use crate::error::Result;
use crate::eval::Evaluator;
use crate::library::mappings::merge_into;
use crate::python::{Arguments, Heap, Object};

/// A copy of `lower` with `upper` laid over it.
pub(super) fn merged(
    heap: &Heap,
    lower: &Object,
    upper: &Object,
    merge_lists: bool,
) -> Result<Object> {
    let copy = heap.deep_copy(lower)?;
    merge_into(heap, copy.dict()?, upper.dict()?, merge_lists, 0).map(|()| copy)
}

pub(super) fn slsutil_merge(
    this: &mut Evaluator,
    _: &str,
    function: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let heap = &this.heap;
    let (layers, strategy, merge_lists) = if function == "merge_all" {
        let [layers, strategy, _, merge_lists] =
            arguments.bind(["lst", "strategy", "renderer", "merge_lists"])?;
        (heap.items(&layers)?, strategy, merge_lists)
    } else {
        let [a, b, strategy, _, merge_lists] =
            arguments.bind(["obj_a", "obj_b", "strategy", "renderer", "merge_lists"])?;
        (vec![a, b], strategy, merge_lists)
    };
    let strategy: Strategy =
        strategy.or("smart").str()?.parse().map_err(|error: merge::Error| error.to_string())?;
    let mut result = Map::new();
    for layer in layers {
        let Value::Map(upper) = heap.export(&layer)? else {
            return Err(layer.mismatch("a mapping"));
        };
        merge::merge(&mut result, upper, strategy, merge_lists.truth()?);
    }
    heap.import(&result.into())
}

pub(super) fn merge_in_place(
    this: &mut Evaluator,
    module: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let heap = &this.heap;
    let (lower, upper, merge_lists) = if module == "slsutil" {
        let [lower, upper, recursive, merge_lists] =
            arguments.bind(["dest", "upd", "recursive_update", "merge_lists"])?;
        if !recursive.or(true).truth()? {
            return heap.update(lower.dict()?, &vec![upper].into()).map(|()| lower);
        }
        (lower, upper, merge_lists)
    } else {
        let [lower, upper, merge_lists, in_place, _] =
            arguments.bind(["dest", "src", "merge_lists", "in_place", "convert_none"])?;
        (destination(heap, lower, in_place)?, or_empty(heap, upper)?, merge_lists)
    };
    merge_into(heap, lower.dict()?, upper.dict()?, merge_lists.truth()?, 0).map(|()| lower)
}

/// Lays each entry of a mapping over its own copy of the defaults.
pub(super) fn defaults_update(
    this: &mut Evaluator,
    _: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [nodes, defaults, merge_lists, in_place, _] =
        arguments.bind(["dest", "defaults", "merge_lists", "in_place", "convert_none"])?;
    let heap = &this.heap;
    let (nodes, defaults, merge_lists) = (
        destination(heap, nodes, in_place)?,
        or_empty(heap, defaults)?,
        merge_lists.or(true).truth()?,
    );
    for (name, node) in heap.entries(nodes.dict()?)? {
        heap.insert(
            nodes.dict()?,
            heap.key(&name)?,
            merged(heap, &defaults, &or_empty(heap, node)?, merge_lists)?,
        )?;
    }
    Ok(nodes)
}

fn destination(heap: &Heap, mapping: Object, in_place: Object) -> Result<Object> {
    if in_place.or(true).truth()? { Ok(mapping) } else { heap.deep_copy(&or_empty(heap, mapping)?) }
}

fn or_empty(heap: &Heap, mapping: Object) -> Result<Object> {
    if mapping.given().is_some() { Ok(mapping) } else { heap.dict().map(Object::Dict) }
}
