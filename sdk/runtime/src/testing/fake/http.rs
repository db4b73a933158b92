//! Servers that answer from the test's script. Redirects are not followed.

use brine_manifest::Access;
use brine_manifest::rule::{Endpoint, Scheme};

use super::files::Reader;
pub use super::generated::http::http::Request;
use super::{Outcome, fail};
use crate::host::types::ErrorKind;
use crate::testing::State;

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Debug)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Reader,
}

impl Response {
    pub fn status(&self) -> u16 {
        self.status
    }

    pub fn headers(&self) -> Vec<(String, String)> {
        self.headers.clone()
    }

    pub fn read(&self, limit: u32) -> Outcome<Vec<u8>> {
        self.body.read(limit)
    }
}

pub fn send(request: &Request) -> Outcome<Response> {
    let Request { method, url, .. } = request;
    let Some(endpoint) = endpoint_of(url) else {
        return fail(ErrorKind::Invalid, format!("{url} is no HTTP URL"));
    };
    State::guarded(Access::Net(endpoint), |state| {
        state.requests.push(request.clone());
        let answer = state.responses.answer(&format!("{method} {url}"), "http");
        Ok(Response {
            status: answer.status,
            headers: answer.headers,
            body: Reader::of(answer.body),
        })
    })
}

fn endpoint_of(url: &str) -> Option<Endpoint<'_>> {
    let (scheme, usual_port, rest) = match url.split_once("://")? {
        ("http", rest) => (Scheme::Http, 80, rest),
        ("https", rest) => (Scheme::Https, 443, rest),
        _ => return None,
    };
    let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, port.parse().ok()?),
        _ => (authority, usual_port),
    };
    let host = host.trim_matches(['[', ']']);
    Some(Endpoint { scheme, host, port })
}
