//! A device that the test plays.

use super::{Outcome, fail};
pub use crate::host::driver_bindings::brine::device::device::{
    Command, Credential, Escaping, Output, Part, Request, Response,
};
use crate::host::types::ErrorKind;
use crate::testing::State;

/// For [`Host::device`](crate::testing::Host::device). What a test leaves out fails as a lost link does.
#[allow(unused_variables)]
pub trait Device {
    /// A shell, or the named subsystem. Returns whether it opens.
    fn open(&mut self, subsystem: Option<&str>) -> bool {
        true
    }

    /// What the driver sent on a channel, with the credentials filled in.
    fn hear(&mut self, bytes: &[u8]) {}

    /// The next piece. An empty one closes the channel; `None` is silence until the timeout.
    fn say(&mut self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }

    fn exec(&mut self, line: &str, stdin: &[u8]) -> Option<Output> {
        None
    }

    /// `body` is the request's, with the credentials filled in.
    fn http(&mut self, request: &Request, body: &[u8]) -> Option<Response> {
        None
    }
}

#[derive(Debug)]
pub struct Channel(());

impl Channel {
    pub fn send(&self, message: &[Part]) -> Outcome<()> {
        let bytes = fill(message)?;
        play(|device| {
            device.hear(&bytes);
            Some(())
        })
    }

    pub fn receive(&self, timeout_milliseconds: u64) -> Outcome<Vec<u8>> {
        play(|device| Some(device.say()))?.map_or_else(
            || {
                super::runtime::sleep(timeout_milliseconds.saturating_mul(1_000_000));
                fail(ErrorKind::TimedOut, "the device said nothing")
            },
            Ok,
        )
    }
}

pub fn has(credential: Credential) -> bool {
    State::with(|state| state.credentials.contains_key(&credential))
}

pub fn shell() -> Outcome<Channel> {
    play(|device| device.open(None).then_some(Channel(())))
}

pub fn subsystem(name: &str) -> Outcome<Channel> {
    play(|device| device.open(Some(name)).then_some(Channel(())))
}

pub fn exec(command: &Command) -> Outcome<Output> {
    play(|device| device.exec(&command.line, &command.stdin))
}

pub fn http(request: &Request) -> Outcome<Response> {
    let body = fill(&request.body)?;
    play(|device| device.http(request, &body))
}

fn play<T>(action: impl FnOnce(&mut dyn Device) -> Option<T>) -> Outcome<T> {
    let answer = State::with(|state| {
        action(state.device.as_deref_mut().expect("there is no device; add it with Host::device"))
    });
    answer.map_or_else(|| fail(ErrorKind::Other, "the link to the device was lost"), Ok)
}

/// Credentials go in unescaped, so keep a test's own plain.
fn fill(message: &[Part]) -> Outcome<Vec<u8>> {
    let spell = |part: &Part| match part {
        Part::Bytes(bytes) => Ok(bytes.clone()),
        Part::Credential((credential, _)) => {
            match State::with(|state| state.credentials.get(credential).cloned()) {
                Some(text) => Ok(text.into_bytes()),
                None => fail(ErrorKind::NotFound, format!("the pillar has no {credential:?}")),
            }
        }
    };
    Ok(message.iter().map(spell).collect::<Outcome<Vec<_>>>()?.concat())
}
