//! Between a minion and its master.
//!
//! A session goes: [`Hello`] in the handshake; [`Admission`]; the minion subscribes; a heartbeat
//! arrives on its topic; [`Ready`]; then module sets and jobs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::ModuleName;
use brine_model::{BootTime, Call, JobId, MinionId};
use brine_registry::{Digest, Interfaces, ModuleSet, Modules, PublisherKey, SetLabel};
use brine_target::Expression;
use brine_wire::Ticket;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use crate::files::{FileInfo, FileRequest};
use crate::syndic::{Mirror, Order, SyndicRequest};
use crate::{Job, JobRecord, Outcome, Packed};

/// A session ends after this many heartbeat intervals of silence.
pub const MISSED_HEARTBEATS: u32 = 3;

/// Requests that a minion may have unanswered at once.
pub const MAX_OPEN_REQUESTS: usize = 32;

/// The size of a chunk of a module or a file; only the last is shorter.
pub const CHUNK_BYTES: usize = 256 << 10;

pub const MAX_GRAINS_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: u32,
    pub id: MinionId,
    pub role: Role,
    pub release: String,
    /// On a machine that was a Salt minion: its signature of [`crate::Handover::Minion`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover: Option<ByteBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Minion,
    /// `brine call`: it makes requests beside the running minion, and gets no jobs.
    Caller,
    /// A master that takes jobs for the minions below it.
    Syndic,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    /// Comes first if the minion sent its own: the signature of [`crate::Handover::Master`].
    Handover(ByteBuf),
    /// The key awaits an operator. Repeated every `heartbeat` until that is settled.
    Waiting {
        heartbeat: Duration,
    },
    Refused(String),
    Welcome(Welcome),
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub version: u32,
    pub heartbeat: Duration,
    pub publish_port: u16,
    pub ticket: Ticket,
    /// What the master signs modules with.
    pub signing_key: PublisherKey,
    /// All masters with this key are one, and take a session with any of them for the only one.
    #[serde(default)]
    pub is_cluster: bool,
}

/// No case that is open to a minion names one, so none can ask for another's pillar or answer in
/// its name.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromMinion {
    Heartbeat(BootTime),
    Ready(Box<Ready>),
    /// The job is in the journal, and counts as running.
    Accepted(JobId),
    Modules(BTreeMap<ModuleName, Readiness>),
    Request(u64, Request),
}

#[derive(Serialize, Deserialize)]
pub struct Ready {
    pub clock: BootTime,
    pub grains: Packed,
    pub pillarenv: Option<String>,
    pub interfaces: Interfaces,
    pub held_set: Option<SetLabel>,
    /// Every job that was accepted and whose result the master has not confirmed.
    pub jobs: Vec<JobId>,
    /// This process has had a session with this master before, so it has not just started.
    #[serde(default)]
    pub resumed: bool,
}

/// How far a minion is with one module of its set. Ready modules are not reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    NotFetched,
    Fetching { percent: u8 },
    Compiling,
    Refused(String),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Return(JobId, Arc<Outcome>),
    Grains(Packed),
    Pillar,
    /// For a caller, which is published no set.
    Modules,
    ModuleChunk {
        digest: Digest,
        offset: u64,
    },
    Files(FileRequest),
    /// Is answered with the environments, and the options that shape state trees.
    FileSettings,
    /// The result of a job that the minion started itself. The master labels it afresh.
    OwnJob(Arc<OwnJob>),
    Event {
        /// Random, so that a repeat of the request fires nothing.
        id: JobId,
        tag: String,
        data: Packed,
    },
    /// Is answered with a map from ids to values.
    MineGet {
        target: Expression,
        name: String,
    },
    MineSet {
        /// A map from names to `{value, allow_tgt, allow_tgt_type}`, or to null to delete them.
        entries: Packed,
        /// All other entries go.
        clear: bool,
    },
    /// Is answered with a map from ids to `{ret, retcode, state, jid}`.
    Publish(Expression, PeerCall),
    /// Is answered with the runner's value.
    Runner(PeerCall),
    /// For a syndic alone, which may also ask for module chunks, and for nothing else.
    Syndic(SyndicRequest),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OwnJob {
    /// The master takes its id, functions and arguments.
    pub record: JobRecord,
    /// The entry of the schedule that started it.
    pub schedule: Option<String>,
    pub outcome: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PeerCall {
    /// Random, so that a repeat of the request publishes nothing.
    pub id: JobId,
    pub call: Call,
    pub timeout: Duration,
    /// [`Job::callers`] of the job that makes this call.
    pub callers: Vec<MinionId>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToMinion {
    /// [`Ready`] has been read, and requests may follow.
    Introduced,
    Heartbeat,
    Response(u64, Result<Response, String>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// It is on the master's disk, as far as the master keeps such things.
    Stored,
    Value(Packed),
    Pillar(Packed),
    Modules(Arc<Modules>),
    Chunk(ByteBuf),
    Files {
        files: Vec<String>,
        directories: Vec<String>,
    },
    File(Option<FileInfo>),
    Mirror(Mirror),
}

/// What arrives on the publish port, sealed for one session.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Publication {
    Heartbeat,
    /// Comes before the first job that names it.
    Modules(ModuleSet),
    Job(Delivery),
    /// `brine call` has found other grains on this machine than the minion reported.
    ReloadGrains,
    /// For a syndic, which gets no module sets and no jobs of its own.
    Order(Order),
}

#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub job: Arc<Job>,
    pub module_set: u64,
    /// On the minion's own clock. From then on it must not accept the job.
    pub deadline: BootTime,
    /// Every function is read-only in that set, so the journal is skipped.
    pub read_only: bool,
}
