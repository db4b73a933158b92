//! Salt's list of arguments, whose keywords are in a marked map.

use brine_model::{Argument, Call, KEYWORDS_MARK};
use brine_value::{Map, Value, map};
use brine_yaml::word;

/// The master has no signature for a Python function, so words are read as Salt reads them.
pub fn to_salt(call: &Call) -> Value {
    let (mut list, mut keywords) = (Vec::new(), Map::new());
    for argument in &call.arguments {
        match argument {
            Argument::Positional(value) => list.push(value.clone()),
            Argument::Keyword(name, value) => keywords.extend(map! { name => value.clone() }),
            Argument::Word(typed) => match word::keyword(typed) {
                Some((name, rest)) => keywords.extend(map! { name => word::read(rest) }),
                None => list.push(word::read(typed)),
            },
        }
    }
    if !keywords.is_empty() {
        keywords.extend(map! { KEYWORDS_MARK => true });
        list.push(keywords.into());
    }
    list.into()
}

pub fn from_salt(function: String, list: Vec<Value>) -> Call {
    let mut arguments = Vec::new();
    for item in list {
        match item {
            Value::Str(typed) => arguments.push(Argument::Word(typed)),
            Value::Map(mut keywords) if keywords.contains_key(KEYWORDS_MARK) => {
                keywords.shift_remove(KEYWORDS_MARK);
                let keyword =
                    |(name, value): (Value, _)| Argument::Keyword(name.to_string(), value);
                arguments.extend(keywords.into_iter().map(keyword));
            }
            value => arguments.push(Argument::Positional(value)),
        }
    }
    Call { function, arguments }
}
