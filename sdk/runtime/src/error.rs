//! One error type for a module's functions and for every capability.

use std::any::Any;
use std::fmt::{self, Debug, Display, Formatter, Write};
use std::io;

use crate::host::types;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the operator, and a kind for the module to match on. `?` makes one of any error.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No rule permits it; the message names the rule that would.
    Denied,
    NotFound,
    AlreadyExists,
    TimedOut,
    TooLarge,
    Invalid,
    Other,
}

/// Returns early with an error, whose message is written as for `format!`.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return ::core::result::Result::Err($crate::Error::msg(::std::format!($($message)+)))
    };
}

/// Returns early with an error unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($message)+),
        }
    };
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub fn msg(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Says what was being done when something failed. The kind stays.
pub trait Context<T>: Sized {
    fn with_context<D: Display>(self, context: impl FnOnce() -> D) -> Result<T>;

    fn context(self, context: impl Display) -> Result<T> {
        self.with_context(|| context)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<D: Display>(self, context: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| {
            let Error { kind, message } = error.into();
            Error::new(kind, format!("{}: {message}", context()))
        })
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<D: Display>(self, context: impl FnOnce() -> D) -> Result<T> {
        self.ok_or_else(|| Error::msg(context().to_string()))
    }
}

/// Each kind, as the host and as `std::io` spell it.
const KINDS: [(ErrorKind, types::ErrorKind, io::ErrorKind); 6] = {
    use {ErrorKind::*, io::ErrorKind as Io, types::ErrorKind as Host};
    [
        (Denied, Host::Denied, Io::PermissionDenied),
        (NotFound, Host::NotFound, Io::NotFound),
        (AlreadyExists, Host::AlreadyExists, Io::AlreadyExists),
        (TimedOut, Host::TimedOut, Io::TimedOut),
        (TooLarge, Host::TooLarge, Io::FileTooLarge),
        (Invalid, Host::Invalid, Io::InvalidInput),
    ]
};

// This conversion is why `Error` cannot itself be a `std::error::Error`.
impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let kind_of = |row: Option<&(ErrorKind, _, _)>| row.map_or(ErrorKind::Other, |row| row.0);
        let any: &dyn Any = &error;
        if let Some(types::Error { kind, message }) = any.downcast_ref() {
            return Self::new(kind_of(KINDS.iter().find(|row| row.1 == *kind)), message);
        }
        let io_kind = any.downcast_ref().map(io::Error::kind);
        let kind = kind_of(KINDS.iter().find(|row| Some(row.2) == io_kind));
        Self::new(kind, with_causes(&error))
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let _ = write!(message, ": {cause}");
    }
    message
}

impl From<Error> for io::Error {
    fn from(Error { kind, message }: Error) -> Self {
        let row = KINDS.iter().find(|row| row.0 == kind);
        Self::new(row.map_or(io::ErrorKind::Other, |row| row.2), message)
    }
}

impl From<Error> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: Error) -> Self {
        error.message.into()
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.message.into()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Debug for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} ({:?})", self.message, self.kind)
    }
}
