//! What a driver needs from the program around it: the way to its one device.
//!
//! These mirror `wit/deps/device.wit`. Their futures are polled on the guest's thread, and dropped
//! if the call is cancelled.

use std::time::Duration;

use crate::Answer;
pub use crate::bindings::driver::brine::device::device::{
    Command, Credential, Escaping, Output, Part, Request, Response,
};

pub trait Device: Send + Sync + 'static {
    fn has(&self, credential: Credential) -> bool;

    fn shell(&self) -> Answer<'_, Box<dyn Channel>>;

    fn subsystem(&self, name: String) -> Answer<'_, Box<dyn Channel>>;

    /// More output than `max_bytes` is an error.
    fn exec(&self, command: Command, max_bytes: usize) -> Answer<'_, Output>;

    /// A body of more than `max_bytes` is an error.
    fn http(&self, request: Request, max_bytes: usize) -> Answer<'_, Response>;
}

/// Closes when it is dropped.
pub trait Channel: Send + 'static {
    fn send(&mut self, message: Vec<Part>) -> Answer<'_, ()>;

    /// Nothing at all means that the device has closed.
    fn receive(&mut self, timeout: Duration) -> Answer<'_, Vec<u8>>;
}
