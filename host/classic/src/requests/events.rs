//! `_minion_event`: one event, or a batch of them.

use anyhow::Result;
use brine_master::ClassicMinion;
use brine_value::Value;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Events {
    tag: Option<String>,
    #[serde(default)]
    data: Value,
    #[serde(default)]
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    tag: String,
    #[serde(default)]
    data: Value,
}

/// One that is refused does not hold back the others.
pub async fn take(minion: &ClassicMinion, Events { tag, data, events }: Events) -> Result<()> {
    let (start, mut verdict) = (format!("salt/minion/{}/start", minion.id()), Ok(()));
    for Event { tag, data } in tag.map(|tag| Event { tag, data }).into_iter().chain(events) {
        if tag == start {
            minion.has_started();
        // It says that twice, once in an older way.
        } else if tag != "minion_start" {
            verdict = verdict.and(minion.fire(tag, &data).await);
        }
    }
    verdict
}
