//! One beacon: a module's function that is polled for events.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brine_model::{Argument, Call, Shared};
use brine_protocol::Packed;
use brine_value::{Map, Value};

use super::agenda::{Action, Task};
use super::alarm::Timing;
use super::options::{self, Options};
use super::{Owner, ask};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
const MAX_EVENTS: usize = 100;
const MAX_MEMORY_BYTES: usize = 64 << 10;

pub struct Beacon {
    settings: Settings,
    /// A change of the settings makes a new beacon, which remembers nothing.
    past: Shared<Past>,
}

#[derive(PartialEq)]
struct Settings {
    module: String,
    config: Map,
    run_once: bool,
    pauses_for_states: bool,
}

#[derive(Default)]
struct Past {
    memory: Value,
    has_run: bool,
    complaint: String,
}

impl PartialEq for Beacon {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
    }
}

impl Beacon {
    /// `None` if the beacon is disabled.
    pub fn read(name: &str, config: &Value) -> Result<Option<Task>> {
        let parts = config.as_list().unwrap_or(std::slice::from_ref(config));
        let mut merged = Map::new();
        for part in parts.iter().filter(|part| !part.is_null()) {
            merged.extend(part.as_map().context("it must be a list of `- name: value`")?.clone());
        }
        let mut options = Options::new(merged);
        let enabled = options.flag("enabled")?.unwrap_or(true);
        let interval = options.span("interval", 1.0)?.filter(|span| !span.is_zero());
        let settings = Settings {
            module: options.text("beacon_module")?.unwrap_or_else(|| name.to_owned()),
            run_once: options.flag("run_once")?.unwrap_or(false),
            pauses_for_states: options.flag("disable_during_state_run")?.unwrap_or(false),
            config: options.left,
        };
        let task = Task {
            name: name.to_owned(),
            timing: Timing::every(options::interval(interval.unwrap_or(DEFAULT_INTERVAL))?),
            max_running: 1,
            action: Action::Beacon(Self { settings, past: Shared::default() }),
        };
        Ok(enabled.then_some(task))
    }

    /// A fault that lasts is logged once.
    pub async fn run(&self, name: &str, owner: &dyn Owner) {
        let polled = self.poll(name, owner).await;
        let complaint = polled.err().map(|error| format!("{error:#}")).unwrap_or_default();
        let before = std::mem::replace(&mut self.past.lock().complaint, complaint.clone());
        if complaint != before && !complaint.is_empty() {
            tracing::error!("{}: the beacon {name:?} failed: {complaint}", owner.id());
        }
    }

    async fn poll(&self, name: &str, owner: &dyn Owner) -> Result<()> {
        let Settings { config, run_once, pauses_for_states, .. } = &self.settings;
        if *run_once && self.past.lock().has_run {
            return Ok(());
        }
        if *pauses_for_states {
            let states = Call::from_words("saltutil.is_running", ["state.*".to_owned()]);
            if ask(owner, states).await?.is_truthy() {
                return Ok(());
            }
        }
        let memory = self.past.lock().memory.clone();
        let arguments = [config.clone().into(), memory].map(Argument::Positional).into();
        let call = Call { function: self.function(owner).await?, arguments };
        let (events, memory) = findings(ask(owner, call).await?)?;
        for mut event in events {
            let ending = event.shift_remove("tag").map(|tag| tag.to_string()).unwrap_or_default();
            event.entry("id".into()).or_insert_with(|| owner.id().as_str().into());
            let tag = format!("salt/beacon/{}/{name}/{ending}", owner.id());
            owner.send_event(tag, event.into()).await?;
        }
        // Only now, so that a change which the master has not heard of is found again.
        let mut past = self.past.lock();
        (past.memory, past.has_run) = (memory, true);
        Ok(())
    }

    async fn function(&self, owner: &dyn Owner) -> Result<String> {
        let module = &self.settings.module;
        for function in [format!("{module}.beacon"), format!("beacons.{module}")] {
            if let Some(signature) = owner.signature(function.clone()).await {
                ensure!(!signature.sensitive, "{function} is sensitive, and events are not");
                return Ok(function);
            }
        }
        bail!("there is no function {module}.beacon or beacons.{module}")
    }
}

/// The events, and what the beacon wants to be told at its next poll.
fn findings(answer: Value) -> Result<(Vec<Map>, Value)> {
    const SHAPE: &str = "it must return a list of mappings, or {events: [...], memory: ...}";
    let (events, memory) = match answer {
        Value::Map(mut both) => (both.shift_remove("events"), both.shift_remove("memory")),
        events => (Some(events), None),
    };
    let events: Vec<Map> = brine_value::from_value(events.context(SHAPE)?).ok().context(SHAPE)?;
    let memory = memory.unwrap_or_default();
    ensure!(events.len() <= MAX_EVENTS, "it returned more than {MAX_EVENTS} events at once");
    ensure!(
        Packed::new(&memory).0.len() <= MAX_MEMORY_BYTES,
        "its memory is over the limit of {MAX_MEMORY_BYTES} bytes"
    );
    Ok((events, memory))
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    #[test]
    fn a_poll_of_a_beacon_is_bounded() {
        let poll = |events, bytes| {
            let events = vec![Value::from(Map::new()); events];
            let found = findings(map! { "events" => events, "memory" => "x".repeat(bytes) }.into());
            found.map(drop).map_err(|why| why.to_string())
        };
        assert_eq!(poll(100, 65_000), Ok(()));
        assert!(poll(101, 0).unwrap_err().contains("more than 100 events"));
        assert!(poll(0, 64 << 10).unwrap_err().contains("limit of 65536 bytes"));
    }
}
