//! Events, with Salt's tags and fields. Subscribers and returners get the same ones.

use brine_model::{JobId, MinionId};
use brine_value::{Map, Value, map};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{JobRecord, Outcome, Packed, State};

pub const MAX_TAG_BYTES: usize = 1024;

/// An event that is nested too deeply to be read would stop a returner's queue for good.
const MAX_FIELD_DEPTH: usize = brine_value::MAX_DEPTH - 8;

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
        for field in data.values_mut().filter(|field| !field.nests_within(MAX_FIELD_DEPTH)) {
            *field = TRIMMED.into();
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_is_nested_too_deeply_is_trimmed() {
        let nested = |depth| (0..depth).fold(Value::Null, |inner, _| Value::List(vec![inner]));
        let (deepest, too_deep) = (nested(MAX_FIELD_DEPTH), nested(MAX_FIELD_DEPTH + 1));
        let event = Event::new("tag", map! { "a" => deepest.clone(), "b" => too_deep });
        let data = event.data.unpack().unwrap();
        assert_eq!((data.get("a"), data.get("b")), (Some(&deepest), Some(&TRIMMED.into())));
    }
}
