//! Matching a call's arguments to a function's parameters, as the host does before every call.

use brine_manifest::{Function, ParameterStyle};

use crate::{Map, Result, Value, bail, ensure};

pub fn bind(function: &Function, positional: Vec<Value>, mut keywords: Map) -> Result<Map> {
    let mut positional = positional.into_iter();
    let mut bound = Map::new();
    for parameter in &function.parameters {
        let name = parameter.name.as_str();
        let value = match parameter.style {
            ParameterStyle::Keywords => continue,
            ParameterStyle::Variadic => positional.by_ref().collect(),
            style => match (positional.next(), keywords.shift_remove(name)) {
                (Some(_), Some(_)) => bail!("{function} got '{name}' twice"),
                (Some(value), None) | (None, Some(value)) => value,
                (None, None) if style == ParameterStyle::Optional => parameter.default.clone(),
                (None, None) => bail!("{function} is missing '{name}'"),
            },
        };
        bound.insert(name.into(), value);
    }
    ensure!(positional.len() == 0, "{function} got too many arguments");
    if let Some(parameter) = function.parameter_of(ParameterStyle::Keywords) {
        bound.insert(parameter.name.as_str().into(), keywords.into());
    } else if let Some(name) = keywords.keys().next() {
        bail!("{function} has no parameter '{name}'");
    }
    Ok(bound)
}
