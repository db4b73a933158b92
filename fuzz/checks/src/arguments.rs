//! The input is the words of a command line, with a NUL between them.

use std::sync::LazyLock;

use brine_manifest::{Function, Parameter, ParameterKind, ParameterStyle};
use brine_model::Call;
use brine_value::{Value, from_value};
use brine_yaml::word;

const SECRET: &str = "hunter2";

static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let functions = "
        - parameters:
          - {name: cmd, kind: text}
          - {name: count, kind: integer, style: optional, default: 5}
          - {name: ratio, kind: number, style: optional}
          - {name: test, kind: boolean, style: optional}
          - &secret {name: stdin, style: optional, sensitive: true}
        - parameters: [{name: names, kind: text, style: variadic}, *secret]
        - parameters: [{name: args, style: variadic}, *secret, {name: kwargs, style: keywords}]";
    from_value(brine_yaml::load(functions).unwrap()).unwrap()
});

pub fn check(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    input.split('\0').for_each(check_word);

    let words = input.split('\0').map(str::to_owned).chain([format!("stdin={SECRET}")]);
    let call = Call::from_words("module.function", words);
    let mut is_accepted = false;
    for function in &*FUNCTIONS {
        let told = match call.bind(function) {
            Ok(bound) => {
                assert_eq!(bound.by_name.len(), function.parameters.len());
                for parameter in &function.parameters {
                    assert!(fits(&bound.by_name[&*parameter.name], parameter), "{parameter:?}");
                }
                is_accepted = true;
                Value::from(bound.shown).to_string()
            }
            Err(error) => error.to_string(),
        };
        assert!(!told.contains(SECRET) || input.contains(SECRET), "{told}");
    }
    is_accepted
}

fn check_word(typed: &str) {
    if let Some((name, value)) = word::keyword(typed) {
        assert_eq!(format!("{name}={value}"), typed.strip_suffix('\n').unwrap_or(typed));
    }
    match (word::read(typed), word::unquote(typed)) {
        // Text loses nothing but quotes, a tag, or the spaces around it.
        (Value::Str(text), None) if !typed.trim_start().starts_with(['\'', '"', '!']) => {
            assert_eq!(text.trim_matches(' '), typed.trim_matches(' '));
        }
        (read, Some(text)) => assert!(read == text.into() || read == typed.into(), "{read:?}"),
        (Value::Int(number), _) if !typed.contains('!') => {
            assert_eq!(word::read(&number.to_string()), Value::Int(number));
        }
        _ => {}
    }
}

fn fits(value: &Value, parameter: &Parameter) -> bool {
    let is_of_kind = |value: &Value| match parameter.kind {
        ParameterKind::Any => true,
        ParameterKind::Text => matches!(value, Value::Str(_)),
        ParameterKind::Integer => matches!(value, Value::Int(_)),
        ParameterKind::Number => matches!(value, Value::Int(_) | Value::Float(_)),
        ParameterKind::Boolean => matches!(value, Value::Bool(_)),
    };
    match parameter.style {
        ParameterStyle::Required => is_of_kind(value),
        ParameterStyle::Optional => is_of_kind(value) || *value == parameter.default,
        ParameterStyle::Variadic => value.as_list().unwrap().iter().all(is_of_kind),
        ParameterStyle::Keywords => value.as_map().unwrap().values().all(is_of_kind),
    }
}
