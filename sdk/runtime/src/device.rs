//! A driver's device. The host dials it, does SSH and TLS, and fills in the credentials.

use std::time::Duration;

use crate::host::device::{self, Part};
use crate::{Result, files, time};

pub use device::{Credential, Escaping, Output, Response};

const HTTP_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether the device's pillar holds this credential.
pub fn has(credential: Credential) -> bool {
    device::has(credential)
}

/// An SSH shell, on a wide terminal.
pub fn shell() -> Result<Channel> {
    Ok(Channel(device::shell()?))
}

/// An SSH subsystem, such as `netconf`.
pub fn subsystem(name: &str) -> Result<Channel> {
    Ok(Channel(device::subsystem(name)?))
}

/// One command for the device's own shell, over SSH, to its end.
pub fn exec(line: &str, stdin: &[u8], timeout: Option<Duration>) -> Result<Output> {
    Ok(device::exec(&device::Command {
        line: line.to_owned(),
        stdin: stdin.to_vec(),
        timeout_milliseconds: timeout.map(time::milliseconds),
    })?)
}

/// Bytes, with gaps that the host fills with credentials.
#[derive(Clone, Debug, Default)]
pub struct Message(Vec<Part>);

impl Message {
    pub fn bytes(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.push(Part::Bytes(bytes.into()));
        self
    }

    pub fn credential(mut self, credential: Credential, escaping: Escaping) -> Self {
        self.0.push(Part::Credential((credential, escaping)));
        self
    }
}

impl<T: Into<Vec<u8>>> From<T> for Message {
    fn from(bytes: T) -> Self {
        Self::default().bytes(bytes)
    }
}

#[derive(Debug)]
pub struct Channel(device::Channel);

impl Channel {
    pub fn send(&mut self, message: impl Into<Message>) -> Result<()> {
        Ok(self.0.send(&message.into().0)?)
    }

    /// What has arrived, once anything has. Nothing at all means that the device has closed.
    pub fn receive(&mut self, timeout: Duration) -> Result<Vec<u8>> {
        Ok(self.0.receive(time::milliseconds(timeout))?)
    }
}

/// One HTTP exchange with the device. It is never repeated or redirected.
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request(device::Request);

impl Request {
    pub fn new(method: impl Into<String>, path: impl Into<String>) -> Self {
        Self(device::Request {
            method: method.into(),
            path: path.into(),
            headers: Vec::new(),
            basic_authentication: false,
            body: Vec::new(),
            timeout_milliseconds: time::milliseconds(HTTP_TIMEOUT),
        })
    }

    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.headers.push((name.into(), value.into()));
        self
    }

    /// Adds the device's user and password.
    pub fn basic_authentication(mut self) -> Self {
        self.0.basic_authentication = true;
        self
    }

    pub fn body(mut self, body: impl Into<Message>) -> Self {
        self.0.body = body.into().0;
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout_milliseconds = time::milliseconds(timeout);
        self
    }

    pub fn send(&self) -> Result<Response> {
        Ok(device::http(&self.0)?)
    }
}

impl Response {
    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn text(self) -> Result<String> {
        files::text(self.body, "the device's answer")
    }
}
