//! Matching a call's arguments to a function's parameters, and converting words by their types.

use brine_manifest::{Function, Parameter, ParameterKind, ParameterStyle};
use brine_value::{Map, Value, map, nearest};
use brine_yaml::word;

use crate::{Argument, Call, KEYWORDS_MARK};

/// Stands in a record for a sensitive argument or result.
pub const WITHHELD: &str = "<withheld: sensitive>";

pub struct Bound {
    /// Every parameter's value, defaults included.
    pub by_name: Map,
    /// The converted arguments as a job's record shows them, with sensitive ones withheld.
    pub shown: Vec<Value>,
}

/// No case holds an argument's value, which may be secret.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BindError {
    #[error("the argument '{0}' is missing")]
    Missing(String),
    #[error("it takes at most {0} positional argument{s}", s = if *.0 == 1 { "" } else { "s" })]
    TooMany(usize),
    #[error("it has no argument '{name}'{}", .nearest.as_ref().map(|near| format!("; did you mean '{near}'?")).unwrap_or_default())]
    UnknownKeyword { name: String, nearest: Option<String> },
    #[error("the argument '{0}' is given twice, by position and by name")]
    Twice(String),
    #[error("the argument '{name}' must be {wanted}, not {found}")]
    WrongKind { name: String, wanted: &'static str, found: &'static str },
}

#[derive(Clone, Copy)]
enum Raw<'a> {
    Word(&'a str),
    Value(&'a Value),
}

impl Call {
    pub fn bind(&self, function: &Function) -> Result<Bound, BindError> {
        let (positional, keywords) = self.sort_arguments(function);
        let mut by_name = Map::new();
        let mut shown = Vec::new();

        let variadic = function.parameter_of(ParameterStyle::Variadic);
        let mut slots = by_position(function);
        let mut rest = Vec::new();
        for raw in positional {
            let too_many = || BindError::TooMany(by_position(function).count());
            let parameter = slots.next().or(variadic).ok_or_else(too_many)?;
            let value = convert(raw, parameter)?;
            shown.push(as_shown(&value, parameter.sensitive));
            match parameter.style {
                ParameterStyle::Variadic => rest.push(value),
                _ => drop(by_name.insert((&parameter.name).into(), value)),
            }
        }

        let catch_all = function.parameter_of(ParameterStyle::Keywords);
        let mut others = Map::new();
        let mut shown_keywords = Map::new();
        for (name, raw) in keywords {
            let own = by_keyword(function).find(|parameter| parameter.name == name);
            let parameter = own.or(catch_all).ok_or_else(|| unknown(name, function))?;
            if by_name.contains_key(name) && !shown_keywords.contains_key(name) {
                return Err(BindError::Twice(name.to_owned()));
            }
            let value = convert(raw, parameter)?;
            let sensitive = parameter.sensitive || is_secret_keyword(name);
            shown_keywords.insert(name.into(), as_shown(&value, sensitive));
            let place = if own.is_some() { &mut by_name } else { &mut others };
            place.insert(name.into(), value);
        }
        if !shown_keywords.is_empty() {
            shown_keywords.extend(map! { KEYWORDS_MARK => true });
            shown.push(shown_keywords.into());
        }

        for parameter in &function.parameters {
            let name = &parameter.name;
            let value = match parameter.style {
                _ if by_name.contains_key(name.as_str()) => continue,
                ParameterStyle::Required => return Err(BindError::Missing(name.clone())),
                ParameterStyle::Optional => parameter.default.clone(),
                ParameterStyle::Variadic => std::mem::take(&mut rest).into(),
                ParameterStyle::Keywords => std::mem::take(&mut others).into(),
            };
            by_name.insert(name.into(), value);
        }
        Ok(Bound { by_name, shown })
    }

    /// The arguments for a job's record. Without a signature that fits them, nobody knows which
    /// are sensitive, so all are withheld.
    pub fn shown(&self, function: Option<&Function>) -> Vec<Value> {
        match function.map(|function| self.bind(function)) {
            Some(Ok(bound)) => bound.shown,
            _ => vec![WITHHELD.into(); self.arguments.len()],
        }
    }

    /// A word like `A=1` is positional where no parameter takes `A` and a positional one needs it.
    fn sort_arguments(&self, function: &Function) -> (Vec<Raw<'_>>, Vec<(&str, Raw<'_>)>) {
        let has = |style| function.parameter_of(style).is_some();
        let is_own = |name: &str| by_keyword(function).any(|parameter| parameter.name == name);
        let required = by_position(function).filter(|p| p.style == ParameterStyle::Required);
        let required = required.count();
        let (mut positional, mut keywords) = (Vec::new(), Vec::new());
        for argument in &self.arguments {
            let wants_positional = positional.len() < required || has(ParameterStyle::Variadic);
            let is_keyword =
                |name: &str| is_own(name) || has(ParameterStyle::Keywords) || !wants_positional;
            match argument {
                Argument::Positional(value) => positional.push(Raw::Value(value)),
                Argument::Keyword(name, value) => keywords.push((&**name, Raw::Value(value))),
                Argument::Word(typed) => {
                    let lines = lines_by_name(typed, function).filter(|_| !wants_positional);
                    match lines.or(word::keyword(typed).filter(|(name, _)| is_keyword(name))) {
                        Some((name, rest)) => keywords.push((name, Raw::Word(rest))),
                        None => positional.push(Raw::Word(typed)),
                    }
                }
            }
        }
        (positional, keywords)
    }
}

/// Salt takes no word of several lines for a keyword, and then hands `text=...` to the wrong
/// parameter. Here one that names a parameter goes to it, and text keeps its final line break.
fn lines_by_name<'a>(typed: &'a str, function: &Function) -> Option<(&'a str, &'a str)> {
    let (name, lines) = typed.split_once('=')?;
    let parameter = by_keyword(function).find(|parameter| parameter.name == name)?;
    let is_text = parameter.kind == ParameterKind::Text;
    let (_, later) = lines.split_once('\n')?;
    (is_text || !later.is_empty()).then_some((name, lines))
}

fn is_single(parameter: &&Parameter) -> bool {
    matches!(parameter.style, ParameterStyle::Required | ParameterStyle::Optional)
}

fn by_position(function: &Function) -> impl Iterator<Item = &Parameter> {
    function.parameters.iter().take_while(is_single)
}

fn by_keyword(function: &Function) -> impl Iterator<Item = &Parameter> {
    function.parameters.iter().filter(is_single)
}

fn unknown(name: &str, function: &Function) -> BindError {
    let names = by_keyword(function).map(|parameter| parameter.name.as_str());
    BindError::UnknownKeyword {
        name: name.to_owned(),
        nearest: nearest(name, names).map(str::to_owned),
    }
}

/// Sensitive in every function, whether or not its author said so.
fn is_secret_keyword(name: &str) -> bool {
    name == "pillar" || name.contains("passw")
}

fn as_shown(value: &Value, sensitive: bool) -> Value {
    if sensitive { WITHHELD.into() } else { value.clone() }
}

fn convert(raw: Raw, parameter: &Parameter) -> Result<Value, BindError> {
    use ParameterKind as Kind;
    let is_omissible = parameter.style == ParameterStyle::Optional && parameter.default.is_null();
    let value = match (raw, parameter.kind) {
        // As in `runas=None`, which Salt's users write for "leave it out".
        (Raw::Word("None"), _) if is_omissible => Value::Null,
        (Raw::Word(typed), Kind::Text) => word::unquote(typed).unwrap_or(typed.to_owned()).into(),
        (Raw::Word(typed), _) => word::read(typed),
        (Raw::Value(value), _) => value.clone(),
    };
    let (wanted, found) = match (parameter.kind, value) {
        (Kind::Any, value)
        | (Kind::Text, value @ Value::Str(_))
        | (Kind::Integer, value @ Value::Int(_))
        | (Kind::Number, value @ Value::Float(_))
        | (Kind::Boolean, value @ Value::Bool(_)) => return Ok(value),
        (_, Value::Null) if is_omissible => return Ok(Value::Null),
        (Kind::Text, scalar @ (Value::Int(_) | Value::Float(_) | Value::Bool(_))) => {
            return Ok(scalar.to_string().into());
        }
        (Kind::Number, whole @ Value::Int(_)) => return Ok(whole),
        (Kind::Boolean, Value::Int(bit @ (0 | 1))) => return Ok((bit == 1).into()),
        (Kind::Text, other) => ("text", other.kind()),
        (Kind::Integer, other) => ("an integer", other.kind()),
        (Kind::Number, other) => ("a number", other.kind()),
        (Kind::Boolean, other) => ("True or False", other.kind()),
    };
    let name = parameter.name.clone();
    Err(BindError::WrongKind { name, wanted, found })
}

#[cfg(test)]
mod tests;
