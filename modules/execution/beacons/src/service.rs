//! Whether services run.

use brine_sdk::calls::Call;
use brine_sdk::value::{from_value, to_value};
use brine_sdk::{Context, Map, Result, Value, function, map, time};
use serde::{Deserialize, Serialize};

use crate::{flag, number, refuse_others};

const OPTIONS: &[&str] = &[
    "delay",
    "emitatstartup",
    "is_running_state",
    "onchangeonly",
    "oncleanshutdown",
    "uncleanshutdown",
];

/// What is remembered of one service.
#[derive(Serialize, Deserialize)]
struct Seen {
    running: bool,
    /// When a change that is not reported yet was seen, in seconds.
    changed_at: Option<f64>,
}

/// Report whether services run: at each poll, or with `onchangeonly` when that changes.
///
///     brine '*' beacons.service '{services: {nginx: {onchangeonly: True}}}'
#[function(read_only, immediate)]
pub fn service(config: Map, memory: Option<Value>) -> Result<Map> {
    refuse_others(&config, &["services"])?;
    let services = config.get("services").and_then(Value::as_map);
    let services = services.context("it needs `services`, a mapping from names to options")?;
    let (mut events, mut remembered) = (Vec::new(), Map::new());
    for (name, options) in services {
        let name = name.to_string();
        let options: Option<Option<Map>> = from_value(options.clone()).ok();
        let options =
            options.with_context(|| format!("`{name}` must have a mapping of options"))?;
        let before = memory.as_ref().and_then(|all| from_value(all.get(&name)?.clone()).ok());
        let (event, seen) = watch(&name, &options.unwrap_or_default(), before)?;
        events.extend(event);
        remembered.insert(name.into(), to_value(&seen)?);
    }
    Ok(map! { "events" => events, "memory" => remembered })
}

fn watch(name: &str, options: &Map, before: Option<Seen>) -> Result<(Option<Map>, Seen)> {
    refuse_others(options, OPTIONS)?;
    let delay =
        options.get("delay").map_or(Some(0.0), number).context("`delay` must be seconds")?;
    let running: bool = Call::new("service.status").arg(name).run()?;
    let now = time::monotonic().as_secs_f64();
    let changed_at = match before {
        Some(before) if before.running == running => before.changed_at,
        Some(_) => Some(now),
        None => flag(options, "emitatstartup")?.unwrap_or(true).then_some(now),
    };
    let mut seen = Seen { running, changed_at };
    let has_changed = seen.changed_at.take_if(|since| now - *since >= delay).is_some();
    let is_wanted = flag(options, "is_running_state")?.is_none_or(|wanted| wanted == running);
    if !is_wanted || (flag(options, "onchangeonly")?.unwrap_or(false) && !has_changed) {
        return Ok((None, seen));
    }
    let mut status = map! { "running" => running };
    if let Some(file) = options.get("uncleanshutdown").filter(|_| !running) {
        let is_left: bool = Call::new("file.file_exists").arg(file.clone()).run()?;
        status.insert("uncleanshutdown".into(), is_left.into());
    }
    Ok((Some(map! { name => status, "service_name" => name, "tag" => name }), seen))
}
