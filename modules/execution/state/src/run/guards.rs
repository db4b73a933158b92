//! `onlyif`, `unless`, `creates` and `check_cmd`.

use brine_common::arguments::items;
use brine_sdk::calls::Call;
use brine_sdk::{Context, ErrorKind, Map, Result, Value, bail, files};

use super::slots;
use crate::plan::State;

/// The arguments of a state that its guards' commands run with.
pub const COMMAND_OPTIONS: [&str; 8] =
    ["cwd", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"];

/// Why the state need not run, if its guards say so.
pub fn excuse(state: &State) -> Result<Option<String>> {
    let (mut is_excused, mut comments) = (false, Vec::new());
    for (guard, runs_if_all_hold) in [("onlyif", true), ("unless", false)] {
        let Some(conditions) = state.argument(guard).map(items).filter(|it| !it.is_empty()) else {
            continue;
        };
        let mut all_hold = true;
        for condition in conditions {
            let holds = holds(condition, state)
                .with_context(|| format!("{}: `{guard}`", state.site.near(guard)))?;
            if !holds.unwrap_or(!runs_if_all_hold) {
                all_hold = false;
                break;
            }
        }
        is_excused |= all_hold != runs_if_all_hold;
        comments.push(format!("{guard} condition is {all_hold}"));
    }
    if let Some(paths) = state.argument("creates") {
        let exist = items(paths).iter().map(|path| exists(&path.to_string()));
        let all_exist = exist.collect::<Result<Vec<_>>>()?.iter().all(|exists| *exists);
        is_excused |= all_exist;
        comments.push(match paths {
            _ if !all_exist => "Creates files not found".to_owned(),
            Value::List(_) => "All files in creates exist".to_owned(),
            path => format!("{path} exists"),
        });
    }
    Ok(is_excused.then(|| comments.join("\n")))
}

pub fn all_succeed(commands: &Value) -> Result<bool> {
    for command in items(commands) {
        if !succeeds(&command.to_string(), Map::new())? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `None` if a command could not start as the state asks: an earlier state, which a dry run has
/// not applied, may be what makes its folder or its user.
fn holds(condition: &Value, state: &State) -> Result<Option<bool>> {
    match condition {
        Value::Bool(holds) => Ok(Some(*holds)),
        Value::Map(call) => function_holds(call.clone()).map(Some),
        Value::Str(command) => {
            let excluded = state.argument("cmd_opts_exclude").map(items).unwrap_or_default();
            let given = COMMAND_OPTIONS
                .iter()
                .filter_map(|&name| Some((name.into(), state.argument(name)?.clone())));
            let options: Map = given.filter(|(name, _)| !excluded.contains(name)).collect();
            let has_needs = options.contains_key("cwd") || options.contains_key("runas");
            match succeeds(command, options) {
                Err(error) if has_needs && error.kind() == ErrorKind::Other => Ok(None),
                outcome => outcome.map(Some),
            }
        }
        other => bail!("expected a command or a mapping with `fun`, found {}", other.kind()),
    }
}

fn succeeds(command: &str, keywords: Map) -> Result<bool> {
    let call = Call { keywords, ..Call::new("cmd.retcode").arg(command) };
    Ok(call.keyword("ignore_retcode", true).reply()?.value == Value::Int(0))
}

fn function_holds(mut keywords: Map) -> Result<bool> {
    keywords.values_mut().try_for_each(slots::fill)?;
    let function = keywords
        .shift_remove("fun")
        .context("a mapping needs `fun`, the function to call")?
        .to_string();
    let positional =
        keywords.shift_remove("args").map(|args| items(&args).to_vec()).unwrap_or_default();
    let path = keywords.shift_remove("get_return");
    let reply = Call { function, positional, keywords }.reply()?;
    let answer =
        path.map_or(Some(&reply.value), |path| reply.value.traverse(&path.to_string(), ":"));
    Ok(reply.retcode == 0 && answer.is_some_and(Value::is_truthy))
}

fn exists(path: &str) -> Result<bool> {
    files::exists(path).with_context(|| format!("`creates` cannot look for {path}"))
}
