//! What the engine needs from the program around it.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::Manifest;
use brine_value::{Map, Value};
use futures::future::BoxFuture;

use crate::{ErrorKind, Reply, Scope, Stale};

pub type Answer<'a, T> = BoxFuture<'a, Result<T, HostError>>;

/// The engine checks the rules before it asks. It polls these futures on the guest's thread, and
/// drops them if the call is cancelled. What a host leaves out, it does not offer.
pub trait Host: Send + Sync + 'static {
    /// The minion's id, for the command that a refusal suggests.
    fn id(&self) -> &str;

    /// If so, this machine's files and programs are out of every module's reach.
    fn acts_for_device(&self) -> bool {
        false
    }

    fn facts(&self, _scope: Scope) -> Answer<'_, Arc<Value>> {
        lacks("grains, pillar or config")
    }

    /// Calls another module, with that module's own grants. The host bounds the depth.
    fn call(
        &self,
        _function: String,
        _positional: Vec<Value>,
        _keywords: Map,
    ) -> Answer<'_, Reply> {
        lacks("other modules")
    }

    fn fileserver_settings(&self) -> Answer<'_, Map> {
        lacks("file server")
    }

    fn list_files(&self, _environment: String, _prefix: String) -> Answer<'_, Listing> {
        lacks("file server")
    }

    fn describe_file(&self, _environment: String, _path: String) -> Answer<'_, Description> {
        lacks("file server")
    }

    /// Brings the local copy up to date, and says where it is.
    fn cache_file(&self, _environment: String, _path: String) -> Answer<'_, PathBuf> {
        lacks("file server")
    }

    /// All but the caller's own.
    fn jobs(&self) -> Vec<Job> {
        Vec::new()
    }

    fn kill(&self, _jid: &str) -> bool {
        false
    }

    fn refresh(&self, _what: Stale) -> Answer<'_, ()> {
        lacks("grains, pillar or modules")
    }

    fn set_grain(&self, _name: String, _value: Option<Value>) -> Answer<'_, ()> {
        lacks("grains")
    }

    fn modules(&self) -> Vec<String> {
        Vec::new()
    }

    fn manifest(&self, _module: String) -> Answer<'_, Manifest> {
        lacks("other modules")
    }

    /// Each scheduled job's settings, by its name.
    fn schedule(&self) -> Answer<'_, Map> {
        lacks("schedule")
    }

    fn set_schedule(&self, _name: String, _job: Option<Value>) -> Answer<'_, ()> {
        lacks("schedule")
    }

    /// The state of each returner's queue.
    fn backlog(&self) -> Answer<'_, Map> {
        lacks("returners")
    }

    /// Until the calling function returns, it and all that it calls see this merged over the pillar.
    fn overlay_pillar(&self, _pillar: Map) -> Answer<'_, ()> {
        lacks("pillar")
    }

    /// Takes a lock until the calling function returns, or names the job that holds it.
    fn lock(&self, _name: String, _wait: bool) -> Answer<'_, Option<String>> {
        lacks("locks")
    }

    /// The answers are those of `wit/deps/master.wit`, and null where that has none.
    fn ask_master(&self, _request: MasterRequest) -> Answer<'_, Value> {
        lacks("master")
    }
}

/// The host of a driver or a returner, which offers nothing but its id.
pub(crate) struct Bare(pub String);

impl Host for Bare {
    fn id(&self) -> &str {
        &self.0
    }
}

fn lacks<T: Send + 'static>(what: &str) -> Answer<'static, T> {
    let error = HostError::new(ErrorKind::Other, format_args!("this host has no {what}"));
    Box::pin(std::future::ready(Err(error)))
}

#[derive(Clone, Debug, PartialEq)]
pub enum MasterRequest {
    Event { tag: String, data: Value },
    MineGet { target: PeerTarget, name: String },
    MineSet { entries: Map, clear: bool },
    Publish { target: PeerTarget, call: PeerCall },
    Runner(PeerCall),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PeerTarget {
    pub expression: Value,
    pub kind: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PeerCall {
    pub function: String,
    pub arguments: Vec<Value>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub files: Vec<String>,
    pub directories: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub size: u64,
    pub sha256: [u8; 32],
    pub mode: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub jid: String,
    pub function: String,
    pub arguments: Vec<Value>,
    pub target: String,
    pub target_type: String,
    pub user: String,
    pub queued: bool,
}

/// Why a capability did not do what was asked. The module receives it as a value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct HostError {
    pub kind: ErrorKind,
    pub message: String,
}

impl HostError {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { kind, message }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// The system's own refusals are `Other`: `Denied` means that a rule would help.
    pub fn io(subject: impl Display, error: impl Into<io::Error>) -> Self {
        let error = error.into();
        let kind = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ErrorKind::NotFound,
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            io::ErrorKind::TimedOut => ErrorKind::TimedOut,
            io::ErrorKind::FileTooLarge => ErrorKind::TooLarge,
            io::ErrorKind::InvalidInput => ErrorKind::Invalid,
            _ => ErrorKind::Other,
        };
        Self::new(kind, format_args!("{subject}: {error}"))
    }
}
