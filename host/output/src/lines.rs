//! The outputters for `grep` and shell loops.

use brine_value::Value;

use crate::pprint;
use crate::text::{inert, label, lines, printed};

/// Each line of each result, after its minion's id.
pub fn txt(data: &Value) -> String {
    let results = match data {
        Value::Map(results) => results,
        Value::Str(text) => return inert(text).into_owned(),
        other => return pprint::render(other, None),
    };
    let mut out = String::new();
    for (id, result) in results {
        let (id, text) = (label(id), printed(result));
        // A minion whose result is empty still gets its line.
        for line in lines(&text).chain(text.is_empty().then_some("")) {
            out.extend([&id, ": ", &inert(line), "\n"]);
        }
    }
    out
}

/// Each result, or each item of a result that is a list, without ids.
pub fn values_only(data: &Value) -> Option<String> {
    let mut out = String::new();
    for result in data.as_map()?.values() {
        for item in result.as_list().unwrap_or(std::slice::from_ref(result)) {
            out.extend([&inert(&printed(item)), "\n"]);
        }
    }
    Some(out)
}
