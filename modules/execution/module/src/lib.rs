//! The `module` states, in both of Salt's forms.

/// The states `module.*`: run execution functions from a state file.
#[brine_sdk::module(requests = ["call:*", "minion:modules"])]
mod module {
    use brine_common::arguments::{items, positional_and_keywords};
    use brine_common::manifests;
    use brine_sdk::calls::{Call, Reply};
    use brine_sdk::manifest::{Function, ParameterStyle};
    use brine_sdk::state::{self, Outcome, Run};
    use brine_sdk::{Context, Map, Result, Value, bail, ensure, map};

    /// Call execution functions, and report their results as changes. Each is listed with its
    /// arguments; or `name` names one, and the other arguments are its keywords
    /// (`m_name` for its own `name`).
    ///
    ///     refresh:
    ///       module.run:
    ///         - service.restart:
    ///           - name: nginx
    #[function(state)]
    pub fn run(name: &str, run: Run, #[keywords] arguments: Map) -> Result<Outcome> {
        match is_listed(&arguments) {
            true => run_listed(listed_calls(arguments)?, run.test),
            false => run_named(name, arguments, run.test),
        }
    }

    /// Call functions as module.run does, but only when a watched state has changed.
    #[function(state, alias = "watch")]
    pub fn wait(name: &str, #[keywords] arguments: Map) -> Result<Outcome> {
        // A slip must not lie hidden until the day of the change.
        if is_listed(&arguments) {
            listed_calls(arguments)?;
        } else if let Some(signature) = manifests::function(name) {
            drop(named_call(name, &signature, arguments)?);
        }
        Ok(Outcome::unchanged(""))
    }

    /// Call the functions, since a watched state has changed.
    #[function(state)]
    pub fn mod_watch(name: &str, run: Run, #[keywords] arguments: Map) -> Result<Outcome> {
        self::run(name, run, arguments)
    }

    fn is_listed(arguments: &Map) -> bool {
        arguments.keys().any(|key| key.to_string().contains('.'))
    }

    /// Each call with its label: `function:anything` lets a state call one function twice.
    fn listed_calls(arguments: Map) -> Result<Vec<(String, Call)>> {
        let mut calls = Vec::new();
        for (label, listed) in arguments {
            let label = label.to_string();
            ensure!(label.contains('.'), "{}", state::unknown_argument("module.run", &label, []));
            let function = label.split(':').next().unwrap_or_default().to_owned();
            let (positional, keywords) = positional_and_keywords(items(&listed));
            calls.push((label, Call { function, positional, keywords }));
        }
        Ok(calls)
    }

    fn run_listed(calls: Vec<(String, Call)>, is_test: bool) -> Result<Outcome> {
        let functions: Vec<_> = calls.iter().map(|(_, call)| &*call.function).collect();
        let missing: Vec<_> =
            functions.iter().copied().filter(|name| manifests::function(name).is_none()).collect();
        ensure!(missing.is_empty(), "Unavailable function: {}.", missing.join(", "));
        if is_test {
            let plural = if functions.len() > 1 { "s" } else { "" };
            let comment = format!("Function{plural} {} to be executed.", functions.join(", "));
            return Ok(Outcome::would_change(comment, Map::new()));
        }
        let (mut failures, mut successes, mut changes) = (Vec::new(), Vec::new(), Map::new());
        for (label, call) in calls {
            let comment = |value: &Value, otherwise: &str| match value {
                Value::Map(map) => {
                    map.get("comment").map_or(otherwise.to_owned(), Value::to_string)
                }
                other => other.to_string(),
            };
            match call.reply() {
                Ok(reply) if has_succeeded(&reply) => {
                    successes.push(format!("{label}: {}", comment(&reply.value, "Success")));
                    changes.insert(label.into(), reply.value);
                }
                Ok(Reply { value: Value::Bool(false), .. }) => {
                    failures.push(format!("'{label}': False"))
                }
                Ok(reply) => failures.push(format!(
                    "'{label}' failed: {}",
                    comment(&reply.value, "(error message N/A)")
                )),
                Err(error) => failures.push(format!("'{label}' failed: {error}")),
            }
        }
        let result = Some(failures.is_empty());
        Ok(Outcome {
            result,
            ..Outcome::changed([failures, successes].concat().join(", "), changes)
        })
    }

    fn run_named(name: &str, arguments: Map, is_test: bool) -> Result<Outcome> {
        let signature = manifests::function(name)
            .with_context(|| format!("Module function {name} is not available"))?;
        let call = named_call(name, &signature, arguments)?;
        if is_test {
            return Ok(Outcome::would_change(
                format!("Module function {name} is set to execute"),
                Map::new(),
            ));
        }
        let reply = call.reply().with_context(|| format!("Module function {name} failed"))?;
        let result = Some(has_succeeded(&reply));
        Ok(Outcome {
            result,
            ..Outcome::changed(
                format!("Module function {name} executed"),
                map! { "ret" => reply.value },
            )
        })
    }

    fn named_call(name: &str, signature: &Function, arguments: Map) -> Result<Call> {
        let (mut call, mut rest) = (Call::new(name), Vec::new());
        for (key, value) in arguments {
            let key = key.to_string();
            let key = key.strip_prefix("m_").unwrap_or(&key);
            let style = signature
                .parameters
                .iter()
                .find(|found| found.name == key)
                .map(|found| found.style);
            match (style, value) {
                (Some(ParameterStyle::Variadic), Value::List(items)) => rest = items,
                (Some(ParameterStyle::Required | ParameterStyle::Optional), value) => {
                    call = call.keyword(key, value)
                }
                (_, Value::Map(keywords)) if key == "kwargs" => call.keywords.extend(keywords),
                _ => {
                    let known = signature.parameters.iter().map(|found| &*found.name);
                    bail!("{}", state::unknown_argument(name, key, known));
                }
            }
        }
        // Whatever comes before a variadic parameter must go by position too.
        if !rest.is_empty() {
            for leading in
                signature.parameters.iter().take_while(|it| it.style != ParameterStyle::Variadic)
            {
                call.positional.push(
                    call.keywords.shift_remove(&*leading.name).unwrap_or(leading.default.clone()),
                );
            }
            call.positional.extend(rest);
        }
        Ok(call)
    }

    fn has_succeeded(reply: &Reply) -> bool {
        fn reports_failure(value: &Value) -> bool {
            value.as_map().is_some_and(|map| {
                map.get("result") == Some(&false.into())
                    || map.get("retcode").is_some_and(Value::is_truthy)
                    || map.values().any(reports_failure)
            })
        }
        reply.retcode == 0 && reply.value != false.into() && !reports_failure(&reply.value)
    }
}
