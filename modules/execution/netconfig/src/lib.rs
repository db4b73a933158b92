//! The `netconfig` states.

/// The states `netconfig.*`: the configuration of a switch or router.
#[brine_sdk::module(requests = ["call:net.load_template"])]
mod netconfig {
    use brine_sdk::calls::Call;
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Map, Result, Value, map};

    /// Load a Jinja template into the device, and commit it if that changes anything. Further
    /// arguments are the template's variables.
    ///
    ///     ntp:
    ///       netconfig.managed:
    ///         - template_name: salt://ntp.j2
    ///         - servers: [192.0.2.1]
    #[function(state)]
    pub fn managed(
        _name: &str,
        run: Run,
        template_name: Option<Value>,
        template_source: Option<&str>,
        saltenv: Option<String>,
        #[default("jinja")] template_engine: &str,
        #[default(false)] _skip_verify: bool,
        #[sensitive] context: Option<Map>,
        #[sensitive] defaults: Option<Map>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(false)] replace: bool,
        #[sensitive]
        #[keywords]
        mut template_vars: Map,
    ) -> Result<Outcome> {
        if let Some((given, meant)) = mistyped(&template_vars) {
            let advice =
                format!("did you mean '{meant}'? A variable of this name goes under 'context'");
            return Ok(Outcome::failed(format!(
                "netconfig.managed has no argument '{given}'; {advice}"
            )));
        }
        let test = test || run.test;
        template_vars.extend(map! {
            "template_name" => template_name,
            "template_source" => template_source,
            "saltenv" => saltenv.unwrap_or(run.saltenv),
            "template_engine" => template_engine,
            "context" => context,
            "defaults" => defaults,
            "test" => test,
            "commit" => commit,
            "debug" => debug,
            "replace" => replace,
        });
        let call = Call { keywords: template_vars, ..Call::new("net.load_template") };
        Ok(outcome(&call.reply()?.value, test, commit))
    }

    /// Any other word is a variable, but one that is a slip away from these would change what is done.
    const ARGUMENTS: [&str; 8] = [
        "template_name",
        "template_source",
        "saltenv",
        "context",
        "defaults",
        "test",
        "commit",
        "replace",
    ];

    fn mistyped(variables: &Map) -> Option<(&str, &'static str)> {
        variables.keys().filter_map(Value::as_str).find_map(|given| {
            let is_near = |meant: &&str| strsim::osa_distance(given, meant) == 1;
            Some((given, ARGUMENTS.into_iter().find(is_near)?))
        })
    }

    fn outcome(loaded: &Value, test: bool, commit: bool) -> Outcome {
        let text = |key| loaded.get(key).and_then(Value::as_str).unwrap_or_default();
        let (comment, diff, configuration) = (text("comment"), text("diff"), text("loaded_config"));
        let mut changes = map! { "diff" => diff };
        if !configuration.is_empty() {
            changes.insert("loaded_config".into(), configuration.into());
        }
        match loaded.get("result").and_then(Value::as_bool) {
            Some(true) if diff.is_empty() => Outcome::unchanged("Already configured."),
            Some(true) if test => Outcome::would_change(comment, changes),
            Some(true) if commit => Outcome::changed("Configuration changed!", changes),
            Some(true) => Outcome::changed(comment, changes),
            _ => Outcome::failed(comment),
        }
    }
}
