//! What the engine needs from the program around it.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use brine_manifest::Manifest;
use brine_value::{Map, Value};
use futures::future::BoxFuture;

use crate::{ErrorKind, Reply, Scope, Stale};

type Answer<'a, T> = BoxFuture<'a, Result<T, HostError>>;

/// The engine checks the rules before it asks. It polls these futures on the guest's thread, and
/// drops them if the call is cancelled.
pub trait Host: Send + Sync + 'static {
    /// The minion's id, for the command that a refusal suggests.
    fn id(&self) -> &str;
    fn facts(&self, scope: Scope) -> Answer<'_, Arc<Value>>;
    /// Calls another module, with that module's own grants. The host bounds the depth.
    fn call(&self, function: String, positional: Vec<Value>, keywords: Map) -> Answer<'_, Reply>;
    fn list_files(&self, environment: String, prefix: String) -> Answer<'_, Listing>;
    fn describe_file(&self, environment: String, path: String) -> Answer<'_, Description>;
    /// Brings the local copy up to date, and says where it is.
    fn cache_file(&self, environment: String, path: String) -> Answer<'_, PathBuf>;
    /// All but the caller's own.
    fn jobs(&self) -> Vec<Job>;
    fn kill(&self, jid: &str) -> bool;
    fn refresh(&self, what: Stale) -> Answer<'_, ()>;
    fn set_grain(&self, name: String, value: Option<Value>) -> Answer<'_, ()>;
    fn modules(&self) -> Vec<String>;
    fn manifest(&self, module: String) -> Answer<'_, Manifest>;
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

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// The system's own refusals are `Other`: `Denied` means that a rule would help.
    pub(crate) fn io(subject: impl Display, error: impl Into<io::Error>) -> Self {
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
