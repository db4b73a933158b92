//! Jobs, and how they end.

use std::fmt::{self, Display, Formatter};

use brine_model::{Call, Jid, JobId, MinionId, WITHHELD};
use brine_registry::Digest;
use brine_target::Expression;
use brine_value::{Map, Value, from_msgpack, to_msgpack};
use serde::{Deserialize, Serialize};

pub const MAX_JOB_BYTES: usize = 2 << 20;
pub const MAX_RESULT_BYTES: usize = 64 << 20;

/// Holds sensitive arguments, so it has no `Debug` and rests only sealed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub record: JobRecord,
    /// More than one makes a compound job, whose result maps each function to its own.
    pub calls: Vec<Call>,
    #[serde(default)]
    pub returners: Returners,
    /// The minions whose peer calls led to this job, the first one first.
    #[serde(default)]
    pub callers: Vec<MinionId>,
}

/// Where each target sends its result, besides the master. It may hold passwords.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Returners {
    /// `--return`
    pub names: Vec<String>,
    /// `--return_config`: the prefix of an alternative set of options.
    pub config: Option<String>,
    /// `--return_kwargs`: options that outrank the configured ones.
    pub kwargs: Map,
}

/// What may be stored and shown of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub id: JobId,
    pub jid: Jid,
    pub user: String,
    pub target: Expression,
    pub functions: Vec<String>,
    /// Converted, with sensitive ones withheld; in a compound job, a list for each function.
    pub arguments: Vec<Value>,
}

/// Where a job stands on one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Done,
    Failed,
    /// Certain: it was never sent, or the minion's journal denies it.
    NotDelivered,
    StillRunning,
    /// It was sent, and may have run.
    ContactLost,
    Cancelled,
    /// The minion stopped while running it, and will not run it again.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub state: State,
    pub retcode: i32,
    pub value: Packed,
    /// The value is the function's own, rather than a message about why there is none.
    pub returned: bool,
    /// The value goes to the waiting caller and nowhere else.
    pub sensitive: bool,
    /// The components that made it.
    pub modules: Vec<Digest>,
}

/// A value that stays encoded on its way through the master.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl Job {
    pub fn new(record: JobRecord, calls: Vec<Call>) -> Self {
        Self { record, calls, returners: Returners::default(), callers: Vec::new() }
    }
}

impl Outcome {
    /// The retcode of a call to a function that the minion does not have.
    pub const NOT_AVAILABLE: i32 = 255;

    pub fn returned(value: &Value, retcode: i32) -> Self {
        Self {
            state: if retcode == 0 { State::Done } else { State::Failed },
            retcode,
            value: Packed::new(value),
            returned: true,
            sensitive: false,
            modules: Vec::new(),
        }
    }

    /// An end without a value from the function.
    pub fn because(state: State, reason: impl Display) -> Self {
        Self { state, returned: false, ..Self::returned(&reason.to_string().into(), 1) }
    }

    /// This outcome as it may rest on a disk.
    pub fn storable(&self) -> Self {
        let value = match self.sensitive {
            true => Packed::new(&WITHHELD.into()),
            false => self.value.clone(),
        };
        Self { value, modules: self.modules.clone(), ..*self }
    }
}

impl State {
    /// Whether the minion itself has said how the job ended.
    pub fn is_answer(self) -> bool {
        !matches!(self, Self::NotDelivered | Self::StillRunning | Self::ContactLost)
    }
}

impl Display for State {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::NotDelivered => "not delivered",
            Self::StillRunning => "still running",
            Self::ContactLost => "contact lost",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
        })
    }
}

impl Packed {
    pub fn new(value: &Value) -> Self {
        Self(to_msgpack(value).expect("every value can be encoded"))
    }

    /// A map, made without unpacking its values. Each must be one whole value, as `new` makes it:
    /// a minion's own bytes could run on into the next minion's entry.
    pub fn by_minion(entries: Vec<(MinionId, Self)>) -> Self {
        const MAP_32: u8 = 0xdf;
        let mut map = [&[MAP_32], &(entries.len() as u32).to_be_bytes()[..]].concat();
        for (minion, value) in entries {
            map.extend(Self::new(&minion.as_str().into()).0.into_iter().chain(value.0));
        }
        Self(map)
    }

    pub fn unpack(&self) -> Result<Value, brine_value::Error> {
        from_msgpack(&self.0)
    }
}
