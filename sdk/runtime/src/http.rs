//! HTTP and HTTPS, under `net:` rules. The host verifies certificates and checks every redirect.

use std::io;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::{self, http};
use crate::{Context, Result, bail, files, time};

/// A status such as 404 is no error: see [`Response::check`].
pub fn get(url: &str) -> Result<Response> {
    Request::new("GET", url).send()
}

#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request(http::Request);

impl Request {
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self(http::Request {
            method: method.into(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
            follow_redirects: true,
            trusted_certificates: None,
            timeout_milliseconds: None,
        })
    }

    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.0.body = body.into();
        self
    }

    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_vec(body)?;
        Ok(self.header("Content-Type", "application/json").body(body))
    }

    /// They are followed unless this says otherwise.
    pub fn follow_redirects(mut self, follow: bool) -> Self {
        self.0.follow_redirects = follow;
        self
    }

    /// Certificates (PEM) to trust in place of the system's.
    pub fn trust(mut self, certificates: impl Into<String>) -> Self {
        self.0.trusted_certificates = Some(certificates.into());
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout_milliseconds = Some(time::milliseconds(timeout));
        self
    }

    pub fn send(&self) -> Result<Response> {
        Ok(Response(http::send(&self.0)?))
    }
}

/// Read it with `std::io::Read` to stream a large body.
#[derive(Debug)]
pub struct Response(http::Response);

impl Response {
    pub fn status(&self) -> u16 {
        self.0.status()
    }

    pub fn headers(&self) -> Vec<(String, String)> {
        self.0.headers()
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<String> {
        let mut headers = self.headers().into_iter();
        headers.find_map(|(found, value)| found.eq_ignore_ascii_case(name).then_some(value))
    }

    /// Turns a status of 400 or more into an error.
    pub fn check(self) -> Result<Self> {
        match self.status() {
            status @ 400.. => bail!("the server answered with status {status}"),
            _ => Ok(self),
        }
    }

    pub fn body(self) -> Result<Vec<u8>> {
        host::read_all(|limit| self.0.read(limit))
    }

    pub fn text(self) -> Result<String> {
        files::text(self.body()?, "the response")
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.body()?).context("the response is not the expected JSON")
    }
}

impl io::Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        host::read_into(buffer, |limit| self.0.read(limit))
    }
}
