//! Functions that read grains, pillar and options.

use brine_value::{Value, merge};

use super::ask_host;
use super::merges::merged;
use crate::error::Result;
use crate::eval::Evaluator;
use crate::library::mappings::{merged_list, traverse};
use crate::python::{Arguments, Object};

fn look_up(
    this: &mut Evaluator,
    source: &str,
    path: &Object,
    delimiter: &Object,
) -> Result<Option<Object>> {
    let data = this.global(source)?;
    traverse(&this.heap, &data, path, delimiter)
}

pub(super) fn grains_get(
    this: &mut Evaluator,
    module: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [path, default, delimiter, _] =
        arguments.bind(["key", "default", "delimiter", "ordered"])?;
    Ok(look_up(this, module, &path, &delimiter)?.unwrap_or(default.or("")))
}

pub(super) fn pillar_get(
    this: &mut Evaluator,
    module: &str,
    function: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [path, default, merges, merge_lists, delimiter, pillarenv, saltenv, _] =
        arguments.bind([
            "key",
            "default",
            "merge",
            "merge_nested_lists",
            "delimiter",
            "pillarenv",
            "saltenv",
            "unmask",
        ])?;
    if pillarenv.given().or(saltenv.given()).is_some() {
        return ask_host(this, module, function, arguments);
    }
    let merge_lists = match merge_lists.given() {
        Some(given) => given.clone(),
        None => look_up(this, "opts", &"pillar_merge_lists".into(), &Object::None)?
            .unwrap_or(Object::None),
    };
    let (found, heap) = (look_up(this, module, &path, &delimiter)?, &this.heap);
    match (found, &default, merges.truth()?) {
        (Some(found @ Object::Dict(_)), Object::Dict(_), true) => {
            merged(heap, &default, &found, merge_lists.truth()?)
        }
        (Some(found @ Object::List(_)), Object::List(_), true) => {
            merged_list(heap, &default, &found)
        }
        (Some(found), ..) => Ok(found),
        (None, Object::Dict(_) | Object::List(_), true) => heap.deep_copy(&default),
        (None, ..) => Ok(default.or("")),
    }
}

pub(super) fn item(
    this: &mut Evaluator,
    module: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let dict = this.heap.dict()?;
    for path in &arguments.positional {
        let found = look_up(this, module, path, &arguments.named("delimiter"))?;
        this.heap.insert(
            &dict,
            this.heap.key(path)?,
            found.unwrap_or(arguments.named("default").or("")),
        )?;
    }
    Ok(Object::Dict(dict))
}

pub(super) fn filter_by(
    this: &mut Evaluator,
    module: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let selector = if module == "grains" { "grain" } else { "pillar" };
    let [table, path, overrides, default, base] =
        arguments.bind(["lookup_dict", selector, "merge", "default", "base"])?;
    let selector = look_up(this, module, &path.or("os_family"), &Object::None)?;
    let heap = &this.heap;
    let Value::Map(entries) = heap.export(&table)? else {
        return Err(table.mismatch("a mapping"));
    };
    // Each key is a glob, whose cost is at most its length times the selector's.
    let key_bytes: usize = entries.keys().map(|key| key.to_string().len()).sum();
    let selector_bytes = heap.text(selector.as_ref().unwrap_or(&Object::None))?.len();
    heap.visit(key_bytes.saturating_mul(selector_bytes) / 16)?;
    let selector = selector.map(|found| heap.export(&found)).transpose()?;
    let (overrides, default, base) =
        (heap.export(&overrides)?, heap.export(&default.or("default"))?, heap.export(&base)?);
    let chosen =
        merge::filter_by(&entries, selector.as_ref(), Some(&overrides), &default, Some(&base));
    heap.import(&chosen.map_err(|error| error.to_string())?)
}

/// Looks in the options, then the grains, then pillar.
pub(super) fn config_get(
    this: &mut Evaluator,
    _: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [path, default, delimiter, strategy, omit_opts, omit_pillar, _, omit_grains] = arguments
        .bind([
            "key",
            "default",
            "delimiter",
            "merge",
            "omit_opts",
            "omit_pillar",
            "omit_master",
            "omit_grains",
        ])?;
    let recurses = strategy.given().is_some_and(|strategy| strategy.str() != Ok("overwrite"));
    let mut result = None;
    for (source, omitted) in [("opts", omit_opts), ("grains", omit_grains), ("pillar", omit_pillar)]
    {
        let found = if omitted.truth()? { None } else { look_up(this, source, &path, &delimiter)? };
        result = match (result, found) {
            (Some(upper @ Object::Dict(_)), Some(lower @ Object::Dict(_))) if recurses => {
                Some(merged(&this.heap, &lower, &upper, false)?)
            }
            (earlier, later) => earlier.or(later),
        };
    }
    Ok(result.unwrap_or(default.or("")))
}

pub(super) fn grains_test(
    this: &mut Evaluator,
    module: &str,
    function: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [path, wanted] = arguments.bind(["key", "value"])?;
    let found = look_up(this, module, &path, &Object::None)?;
    Ok(Object::Bool(match function {
        "has_value" => found.is_some(),
        _equals => this.heap.text(&found.unwrap_or(Object::Omitted))? == this.heap.text(&wanted)?,
    }))
}
