//! Events, with Salt's tags and fields. Subscribers and returners get the same ones.

use brine_model::{JobId, MinionId};
use brine_value::{Map, Value, map};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{JobRecord, Outcome, Packed, State};

pub const MAX_TAG_BYTES: usize = 1024;

/// Salt's mark for a value that was too large for an event.
const TRIMMED: &str = "VALUE_TRIMMED";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    /// The same wherever and however often this event is told, so that a repeat can be dropped.
    pub key: String,
    pub tag: String,
    /// Seconds since 1970.
    pub time: f64,
    /// A map, with `_stamp` in it.
    pub data: Packed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// A job was published.
    Job,
    /// A target ended, also one that never answered.
    Result,
    Event,
}

impl Event {
    pub fn new(tag: impl Into<String>, data: Map) -> Self {
        Self::stamped(EventKind::Event, JobId::random().to_string(), tag.into(), data)
    }

    /// `missing` are the targets that will not be sent the job.
    pub fn job(record: &JobRecord, minions: &[MinionId], missing: &[MinionId]) -> Self {
        let ids = |ids: &[MinionId]| ids.iter().map(MinionId::as_str).collect::<Value>();
        let data = map! {
            "jid" => record.jid.to_string(),
            "tgt_type" => record.target.kind.to_string(),
            "tgt" => &record.target.text,
            "user" => &record.user,
            "fun" => functions(record),
            "arg" => record.arguments.clone(),
            "minions" => ids(minions),
            "missing" => ids(missing),
        };
        let tag = format!("salt/job/{}/new", record.jid);
        Self::stamped(EventKind::Job, record.id.to_string(), tag, data)
    }

    /// A sensitive value is withheld, and one of more than `max_bytes` is trimmed. `extra` fields
    /// join Salt's.
    pub fn result(
        record: &JobRecord,
        minion: &MinionId,
        outcome: &Outcome,
        max_bytes: usize,
        extra: Map,
    ) -> Self {
        let value = match outcome.sensitive || outcome.value.0.len() <= max_bytes {
            true => outcome.storable().value.unpack().ok(),
            false => None,
        };
        let mut data = map! {
            "cmd" => "_return",
            "id" => minion.as_str(),
            "success" => outcome.state == State::Done,
            "return" => value.unwrap_or(TRIMMED.into()),
            "retcode" => outcome.retcode,
            "jid" => record.jid.to_string(),
            "fun" => functions(record),
            "fun_args" => record.arguments.clone(),
            "user" => &record.user,
            "state" => outcome.state.to_string(),
        };
        data.extend(extra);
        let step = if outcome.state.is_answer() { "ret" } else { "unanswered" };
        let tag = format!("salt/job/{}/{step}/{minion}", record.jid);
        // A real answer may follow word that there was none, and is no repeat of it.
        let key = format!("{}/{minion}/{}", record.id, outcome.state).replace(' ', "_");
        Self::stamped(EventKind::Result, key, tag, data)
    }

    fn stamped(kind: EventKind, key: String, tag: String, mut data: Map) -> Self {
        let now = Timestamp::now();
        data.values_mut().filter(|value| !fits_in_a_field(value)).for_each(|v| *v = TRIMMED.into());
        data.extend(map! { "_stamp" => now.strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string() });
        let time = now.as_microsecond() as f64 / 1e6;
        Self { kind, key, tag, time, data: Packed::new(&data.into()) }
    }
}

fn functions(record: &JobRecord) -> Value {
    match &record.functions[..] {
        [function] => function.into(),
        several => several.iter().collect(),
    }
}

/// An event that is nested too deeply to be read would stop a returner's queue for good.
fn fits_in_a_field(value: &Value) -> bool {
    fn is_within(value: &Value, depth: usize) -> bool {
        let below = |value| depth > 0 && is_within(value, depth - 1);
        match value {
            Value::List(items) => items.iter().all(below),
            Value::Map(map) => map.iter().all(|(key, value)| below(key) && below(value)),
            _ => true,
        }
    }
    is_within(value, brine_value::MAX_DEPTH - 8)
}
