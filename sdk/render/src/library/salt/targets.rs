//! `match.*`: whether a target selects this minion.

use brine_target::{Candidate, Expression, Kind, Nodegroups, Target, Verdict};
use brine_value::Value;

use super::STEPS_PER_CALL;
use super::merges::merged;
use crate::error::Result;
use crate::eval::Evaluator;
use crate::python::{Arguments, Object};

pub(super) fn matches(
    this: &mut Evaluator,
    _: &str,
    function: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let kind = function.parse::<Kind>().map_err(|_| "there is no such kind of target")?;
    let has_delimiter = function.starts_with("grain") || function.starts_with("pillar");
    let [target, second] =
        arguments.bind(["tgt", if has_delimiter { "delimiter" } else { "minion_id" }])?;
    let context = this.context;
    let own_id = context.opts.get("id").or(context.grains.get("id")).and_then(Value::as_str);
    let mut candidate = Candidate {
        id: own_id.unwrap_or_default(),
        grains: Some(context.grains),
        pillar: Some(context.pillar),
    };
    // The library's messages quote the target, which may be data.
    let malformed = |_| "the target is malformed";
    let mut expression =
        Expression::from_value(kind, &this.heap.export(&target)?).map_err(malformed)?;
    match second.given().map(Object::str).transpose()? {
        Some(delimiter) if has_delimiter => expression.delimiter = delimiter.into(),
        Some(id) => candidate.id = id,
        None => {}
    }
    this.heap.steps(STEPS_PER_CALL + 10 * expression.text.len())?;
    let nodegroups = Nodegroups::from_value(context.opts.get("nodegroups").unwrap_or(&Value::Null));
    let verdict =
        nodegroups.and_then(|groups| Target::parse(&expression, &groups)?.matches(&candidate));
    Ok((verdict.map_err(malformed)? == Verdict::Yes).into())
}

/// The entry of the first target that matches.
pub(super) fn filter_by(
    this: &mut Evaluator,
    module: &str,
    _: &str,
    arguments: &Arguments,
) -> Result<Object> {
    let [table, kind, id, overrides, merge_lists, default] =
        arguments.bind(["lookup", "tgt_type", "minion_id", "merge", "merge_lists", "default"])?;
    let kind = kind.or("compound");
    for (target, entry) in this.heap.entries(table.dict()?)? {
        let mut question = Arguments::from(vec![target]);
        question.named.extend(id.given().map(|id| ("minion_id".into(), id.clone())));
        if matches(this, module, kind.str()?, &question)?.truth()? {
            return match (overrides.truth()?, entry.given()) {
                (false, _) => Ok(entry),
                (true, None) => Ok(overrides),
                (true, Some(entry)) => merged(&this.heap, entry, &overrides, merge_lists.truth()?),
            };
        }
    }
    Ok(this.heap.get(table.dict()?, &default.or("default"))?.unwrap_or(Object::None))
}
