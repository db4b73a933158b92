//! The `test` states. Their comments are Salt's, since people compare runs by them.

/// The states `test.*`: some that only pretend, and one that checks the pillar.
#[brine_sdk::module(requests = ["pillar:*"])]
mod test_states {
    use brine_common::arguments::texts;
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

    /// Succeed or fail, with changes or without, as the arguments say. `changes` and `result` are
    /// True, False or Random.
    #[function(state)]
    pub fn configurable_test_state(
        _name: &str,
        run: Run,
        #[default(true)] changes: Value,
        #[default(true)] result: Value,
        #[default("")] comment: &str,
        #[default(None)] warnings: &Value,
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
        #[default(None)] present: &Value,
        #[default(None)] boolean: &Value,
        #[default(None)] integer: &Value,
        #[default(None)] string: &Value,
        #[default(None)] listing: &Value,
        #[default(None)] dictionary: &Value,
        #[default(false)] verbose: bool,
    ) -> Result<Outcome> {
        type Fits = fn(&Value) -> bool;
        let checks: [(&Value, &str, Fits); 6] = [
            (present, "None", |_| true),
            (boolean, "<class 'bool'>", |it| matches!(it, Value::Bool(_))),
            (integer, "<class 'int'>", |it| matches!(it, Value::Int(_) | Value::Bool(_))),
            (string, "(<class 'str'>,)", |it| matches!(it, Value::Str(_))),
            (listing, "<class 'list'>", |it| matches!(it, Value::List(_))),
            (dictionary, "<class 'dict'>", |it| matches!(it, Value::Map(_))),
        ];
        let names_any = checks.iter().any(|(keys, ..)| !keys.is_null());
        ensure!(names_any, "name some keys, as in `- present: [a, b]`");
        let (mut faults, mut passed) = (String::new(), String::new());
        for (keys, kind, fits) in checks {
            for key in texts(keys) {
                match pillar::get(&key)?.unwrap_or_default() {
                    Value::Null => faults += &format!("Pillar key \"{key}\" is missing.\n"),
                    value if fits(&value) => passed += &format!("- {key} ({kind})\n"),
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
}
