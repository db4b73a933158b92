//! A stand-in for each interface of `wit/`, with the signatures of its generated bindings.

pub mod calls;
pub mod device;
pub mod facts;
pub mod files;
pub mod fileserver;
pub mod http;
pub mod master;
pub mod minion;
pub mod process;
pub mod runtime;
pub mod sockets;

use crate::host::bindings::brine as generated;
use crate::host::types::{Error, ErrorKind};

pub type Outcome<T> = Result<T, Error>;

pub fn fail<T>(kind: ErrorKind, message: impl Into<String>) -> Outcome<T> {
    let message = message.into();
    Err(Error { kind, message })
}

fn encode(data: &impl serde::Serialize) -> Outcome<Vec<u8>> {
    brine_value::to_msgpack(data).or_else(|error| fail(ErrorKind::Invalid, error.to_string()))
}

fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Outcome<T> {
    crate::host::decode(bytes).or_else(|error| fail(ErrorKind::Invalid, error.to_string()))
}
