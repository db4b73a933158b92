//! `stateful`: the command's own output says whether it has changed anything.

use brine_sdk::state::Outcome;
use brine_sdk::{Map, Value, map};

/// `ran` is the answer of `cmd.run_all`.
pub fn interpret(ran: Map) -> Outcome {
    let text = |key: &str| ran.get(key).and_then(Value::as_str).unwrap_or_default().trim_end();
    let stdout = text("stdout");
    if stdout.is_empty() {
        return Outcome::unchanged(text("stderr"));
    }
    let (earlier, last_line) = stdout.rsplit_once('\n').unwrap_or(("", stdout));
    let (mut said, earlier) = match (serde_json::from_str(stdout), pairs(last_line)) {
        (Ok(Value::Map(said)), _) => (said, ""),
        (Ok(_), _) => {
            return Outcome::failed("script JSON output must be a JSON object (e.g., {})!");
        }
        (_, Some(said)) => (said, earlier),
        (_, None) => {
            let rule = "Stdout must be JSON or a line of name=value pairs.";
            return Outcome {
                changes: ran,
                ..Outcome::failed(format!("Failed parsing script output! {rule}"))
            };
        }
    };
    let comment = said.shift_remove("comment").map(|it| it.to_string()).unwrap_or_default();
    let changed = said.get("changed").map_or("no".to_owned(), Value::to_string);
    match changed.to_lowercase().as_str() {
        "false" | "no" | "0" => Outcome::unchanged(comment),
        "true" | "yes" | "1" => {
            for (key, value) in &ran {
                said.entry(key.clone()).or_insert(value.clone());
            }
            said.extend(map! { "stdout" => earlier });
            Outcome::changed(comment, said)
        }
        _ => Outcome::failed(format!("Failed parsing boolean value: {changed}")),
    }
}

fn pairs(line: &str) -> Option<Map> {
    let pair = |word: String| word.split_once('=').map(|(key, value)| (key.into(), value.into()));
    shlex::split(line)?.into_iter().map(pair).collect()
}
