//! The `test` states. Their comments are Salt's, since people compare runs by them.

#![allow(clippy::too_many_arguments, reason = "the parameters are Salt's")]

/// States that only pretend, and one that checks the pillar.
#[brine_sdk::module(requests = ["pillar:*"])]
mod test_states {
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Map, Result, Value, bail, ensure, map, pillar, random};

    /// Succeed, and change nothing.
    #[function(state, alias = "nop")]
    pub fn succeed_without_changes(_name: &str, #[default("Success!")] comment: &str) -> Outcome {
        Outcome::unchanged(comment)
    }

    /// Fail, and change nothing.
    #[function(state)]
    pub fn fail_without_changes(
        _name: &str,
        run: Run,
        #[default("Failure!")] comment: &str,
    ) -> Outcome {
        Outcome::failed(if run.test {
            "If we weren't testing, this would be a failure!"
        } else {
            comment
        })
    }

    /// Succeed, and report a change.
    #[function(state)]
    pub fn succeed_with_changes(
        _name: &str,
        run: Run,
        #[default("Success!")] comment: &str,
    ) -> Outcome {
        match run.test {
            true => Outcome::would_change(
                "If we weren't testing, this would be successful with changes",
                pretended(),
            ),
            false => Outcome::changed(comment, pretended()),
        }
    }

    /// Fail, and report a change.
    #[function(state)]
    pub fn fail_with_changes(
        _name: &str,
        run: Run,
        #[default("Failure!")] comment: &str,
    ) -> Outcome {
        match run.test {
            true => Outcome::would_change(
                "If we weren't testing, this would be failed with changes",
                pretended(),
            ),
            false => Outcome { changes: pretended(), ..Outcome::failed(comment) },
        }
    }

    /// Report what the arguments say. `changes` and `result` are True, False or Random.
    #[function(state)]
    pub fn configurable_test_state(
        _name: &str,
        run: Run,
        #[default(true)] changes: Value,
        #[default(true)] result: Value,
        #[default("")] comment: &str,
        warnings: Option<Value>,
        #[default(false)] allow_test_mode_failure: bool,
    ) -> Result<Outcome> {
        let (changes, result) = (decide("changes", &changes)?, decide("result", &result)?);
        let result = match run.test && (result || !allow_test_mode_failure) {
            true => (!changes).then_some(true),
            false => Some(result),
        };
        let comment = if run.test && comment.is_empty() { "This is a test" } else { comment };
        let changes = if changes { pretended() } else { Map::new() };
        Ok(Outcome { result, warnings: texts(warnings), ..Outcome::changed(comment, changes) })
    }

    /// Succeed, with the text as the comment.
    #[function(state)]
    pub fn show_notification(_name: &str, text: Value) -> Outcome {
        Outcome::unchanged(text.to_string())
    }

    /// Fail unless the pillar has these keys, with values of these kinds.
    #[function(state)]
    pub fn check_pillar(
        _name: &str,
        present: Option<Value>,
        boolean: Option<Value>,
        integer: Option<Value>,
        string: Option<Value>,
        listing: Option<Value>,
        dictionary: Option<Value>,
        #[default(false)] verbose: bool,
    ) -> Result<Outcome> {
        let checks = [
            (present, "None"),
            (boolean, "<class 'bool'>"),
            (integer, "<class 'int'>"),
            (string, "(<class 'str'>,)"),
            (listing, "<class 'list'>"),
            (dictionary, "<class 'dict'>"),
        ];
        ensure!(
            checks.iter().any(|(keys, _)| keys.is_some()),
            "name some keys, as in `- present: [a, b]`"
        );
        let (mut faults, mut passed) = (String::new(), String::new());
        for (index, (keys, kind)) in checks.into_iter().enumerate() {
            for key in texts(keys) {
                match (index, pillar::get(&key)?.unwrap_or_default()) {
                    (_, Value::Null) => faults += &format!("Pillar key \"{key}\" is missing.\n"),
                    (0, _)
                    | (1 | 2, Value::Bool(_))
                    | (2, Value::Int(_))
                    | (3, Value::Str(_))
                    | (4, Value::List(_))
                    | (5, Value::Map(_)) => {
                        passed += &format!("- {key} ({kind})\n");
                    }
                    _ => faults += &format!("Pillar key \"{key}\" is not {kind}.\n"),
                }
            }
        }
        let result = Some(faults.is_empty());
        if verbose && !passed.is_empty() {
            faults += &format!("Those keys passed the check:\n{passed}");
        }
        Ok(Outcome { result, ..Outcome::unchanged(faults) })
    }

    /// Report which watched states have changed.
    #[function(state)]
    pub fn mod_watch(
        _name: &str,
        run: Run,
        #[default("Watch statement fired.")] comment: &str,
        #[default(true)] result: Value,
        #[default(true)] changes: Value,
    ) -> Result<Outcome> {
        let changes =
            decide("changes", &changes)?.then(|| map! { "Requisites with changes" => run.changed });
        let result = Some(decide("result", &result)?);
        Ok(Outcome { result, ..Outcome::changed(comment, changes.unwrap_or_default()) })
    }

    fn pretended() -> Map {
        map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } }
    }

    fn decide(name: &str, choice: &Value) -> Result<bool> {
        match choice {
            Value::Bool(choice) => Ok(*choice),
            Value::Str(word) if word.eq_ignore_ascii_case("random") => Ok(random::up_to(1) == 1),
            _ => bail!("`{name}` must be True, False or Random"),
        }
    }

    fn texts(one_or_more: Option<Value>) -> Vec<String> {
        match one_or_more {
            Some(Value::List(items)) => items.iter().map(Value::to_string).collect(),
            one => one.iter().map(Value::to_string).collect(),
        }
    }
}
