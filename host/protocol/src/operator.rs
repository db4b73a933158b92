//! Between the command line and the master, over its local socket.
//!
//! The client sends one [`Request`] and reads [`Reply`] frames up to an end or a refusal.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::{ModuleName, Version};
use brine_model::{Call, Jid, MinionId};
use brine_registry::catalog::Change;
use brine_registry::{Catalog, Digest, Signature};
use brine_target::Expression;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::link::Readiness;
use crate::{Event, JobRecord, MinionKey, Outcome, Packed, Returners};

/// A request, and the kind of item that answers it.
pub trait Operation: Into<Request> {
    type Item: Serialize + DeserializeOwned + Send;
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty),* $(,)? } -> $item:ty;)*) => {
        /// No case names the operator: that comes from the socket.
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Request {
            $($name($name),)*
        }

        impl Request {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Serialize, Deserialize)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $kind,)*
            }

            impl Operation for $name {
                type Item = $item;
            }

            impl From<$name> for Request {
                fn from(operation: $name) -> Self {
                    Self::$name(operation)
                }
            }
        )*
    };
}

operations! {
    Publish {
        target: Expression,
        calls: Vec<Call>,
        /// How long to wait for a target that is not known to be running the job.
        timeout: Duration,
        /// How long the job may wait for a minion, if that is not the timeout.
        ttl: Option<Duration>,
        /// Whether to report each target's end, or only those that are excluded.
        follow: bool,
        #[serde(default)]
        returners: Returners,
    } -> Progress;
    /// Whom a job with this target would be for.
    Preview { target: Expression } -> Targeted;

    ListKeys {} -> Key;
    /// Changes exactly the keys that the operator was shown, and answers with those it changed.
    ChangeKeys { action: KeyAction, keys: Vec<Key> } -> Key;

    /// Oldest first.
    ListJobs { only_running: bool } -> JobRecord;
    ShowJob { jid: Jid } -> JobPart;
    /// Sends a job no more, and answers with the minions that had never been sent it.
    WithdrawJob { jid: Jid } -> MinionId;
    /// The last `count` entries, oldest first.
    ListAudit { only_registry: bool, module: Option<ModuleName>, count: u32 } -> AuditEntry;

    ListMinions { target: Expression, with_grains: bool } -> Minion;
    /// The oldest first.
    ListMasters {} -> MasterLoad;
    ShowProcess {} -> Process;
    ShowPillar { minion: MinionId, environment: Option<String> } -> Packed;
    ListFiles { environment: String, directories: bool } -> String;

    /// Never ends. `tags` are globs, of which one must match.
    FollowEvents { tags: Vec<String> } -> Heard;
    /// `data` is a map. The master adds `_stamp`, and the operator as `_user`.
    FireEvent { tag: String, data: Packed } -> ();
    ListReturners {} -> Backlog;
    /// Without a name, every entry of those minions, without its value.
    ReadMine { target: Expression, name: Option<String> } -> Mined;
    /// From now on this connection speaks for a minion that `peer_run` lets call a runner.
    ActForPeer { peer: Peer } -> ();
    /// Answers with the bytes written.
    Backup { folder: PathBuf } -> u64;

    ShowCatalog {} -> Catalog;
    Push { component: ByteBuf, signatures: Vec<Signature>, staged: bool } -> String;
    Pull { digest: Digest } -> ByteBuf;
    ChangeCatalog { change: Change } -> String;
    /// Answers with the bytes freed.
    CollectBlobs {} -> u64;
    ModuleStatus { target: Expression } -> MinionModules;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<T> {
    Item(T),
    End,
    Refused(Refusal),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalKind {
    MalformedTarget,
    NoMatch,
    NotPermitted,
    #[serde(other)]
    Other,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// The job is stored. `targets` reports will follow.
    Published {
        jid: Jid,
        targets: usize,
    },
    Report(Report),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub minion: MinionId,
    pub outcome: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Targeted {
    pub minion: MinionId,
    pub presence: Presence,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Connected,
    Away,
    /// It is named, but will not be sent the job, for this reason.
    Excluded(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub id: MinionId,
    pub state: KeyState,
    pub key: MinionKey,
}

/// In the order that `brine key` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyState {
    Accepted,
    /// A second key for a known id.
    Denied,
    Unaccepted,
    Rejected,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyAction {
    Accept,
    Reject,
    Delete,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobPart {
    Record(JobRecord),
    Report(Report),
}

#[derive(Serialize, Deserialize)]
pub struct AuditEntry {
    /// Seconds since 1970.
    pub time: i64,
    pub user: String,
    pub refused: bool,
    pub action: String,
}

#[derive(Serialize, Deserialize)]
pub struct Minion {
    pub id: MinionId,
    pub connected: bool,
    /// Its version of Brine, if it has ever connected.
    pub release: Option<String>,
    pub grains: Option<Packed>,
}

#[derive(Serialize, Deserialize)]
pub struct MasterLoad {
    pub name: String,
    pub release: String,
    /// It does what must happen once for all: returners, retention and presence events.
    pub leads: bool,
    pub minions: usize,
    pub running_jobs: usize,
}

/// The master that has answered.
#[derive(Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub release: String,
    /// How many files it may have open.
    pub open_files: u64,
}

#[derive(Serialize, Deserialize)]
pub struct MinionModules {
    pub minion: MinionId,
    pub connected: bool,
    /// The last set that it was sent.
    pub versions: BTreeMap<ModuleName, Version>,
    pub unready: BTreeMap<ModuleName, Readiness>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Heard {
    /// Comes first. No later event passes unnoticed.
    Listening,
    Event(Arc<Event>),
    /// At this point so many events were dropped, because the subscriber did not read.
    Missed(u64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Peer {
    pub minion: MinionId,
    /// For the jobs that it causes: see [`crate::Job::callers`].
    pub callers: Vec<MinionId>,
}

/// What waits for one returner of `event_return`.
#[derive(Default, Serialize, Deserialize)]
pub struct Backlog {
    pub returner: String,
    pub records: u64,
    pub bytes: u64,
    /// When the oldest of them happened, in seconds since 1970.
    pub oldest: Option<f64>,
    /// Records that a full queue has let go, ever.
    pub dropped: u64,
    /// The tag of the latest of those.
    pub last_dropped: Option<String>,
    /// Why the latest attempt failed, if it did.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Mined {
    pub minion: MinionId,
    pub name: String,
    pub value: Option<Packed>,
    pub age: Duration,
}

impl Publish {
    /// Followed to its end, not held for minions that are away, and with no returners of its own.
    pub fn new(target: Expression, calls: Vec<Call>, timeout: Duration) -> Self {
        Self { target, calls, timeout, ttl: None, follow: true, returners: Returners::default() }
    }
}

impl Refusal {
    pub fn new(kind: RefusalKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn no_match() -> Self {
        Self::new(RefusalKind::NoMatch, "No minions matched the target.")
    }

    pub fn malformed_target(problem: impl ToString) -> Self {
        Self::new(RefusalKind::MalformedTarget, problem)
    }

    pub fn other(message: impl ToString) -> Self {
        Self::new(RefusalKind::Other, message)
    }
}

impl std::fmt::Display for AuditEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let time = jiff::Timestamp::from_second(self.time).unwrap_or_default();
        let refused = if self.refused { " (refused)" } else { "" };
        write!(f, "{time} {}: {}{refused}", self.user, self.action)
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
