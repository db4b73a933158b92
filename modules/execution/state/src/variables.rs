//! Salt gives a file's template every argument that the state does not know, and formulas rely on
//! that. Here an argument becomes a variable only where it cannot be a slip.

use brine_common::arguments::items;
use brine_sdk::fileserver::Source;
use brine_sdk::{Map, Value};

use crate::plan::State;
use crate::problems::has_word;

/// Whether the unknown argument `name` is meant for the state's template.
pub fn is_variable(state: &State, name: &str) -> bool {
    // Variables that are indented too little under `- context:` are beside it, and it is empty.
    let is_empty = |key| state.arguments.get(key).is_some_and(Value::is_null);
    let mentions = |text: &str| text.lines().any(|line| has_word(line, name));
    state.argument("template").is_some_and(Value::is_truthy)
        && (["context", "defaults"].into_iter().any(is_empty)
            || state.argument("contents").is_some_and(|text| mentions(&text.to_string()))
            || source_text(state).is_some_and(|text| mentions(&text)))
}

/// The state's `defaults`, laid over `variables`.
pub fn under_defaults(mut variables: Map, state: &State) -> Value {
    match state.argument("defaults") {
        None => {}
        Some(Value::Map(defaults)) => variables.extend(defaults.clone()),
        Some(malformed) => return malformed.clone(),
    }
    variables.into()
}

fn source_text(state: &State) -> Option<String> {
    items(state.argument("source")?).iter().find_map(|url| {
        String::from_utf8(Source::parse(url.as_str()?, &state.environment).ok()?.read().ok()?).ok()
    })
}
