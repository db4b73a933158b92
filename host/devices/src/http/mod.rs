//! One HTTP exchange, on a connection of its own, so that nothing is ever sent twice.

mod response;
pub mod tls;

use std::io;

use brine_engine::device::{Request, Response};
use tokio::io::{AsyncWriteExt, BufReader};

use crate::credentials::Credentials;
use crate::dial::{Stream, too_large};
use crate::settings::Address;
use crate::{Result, failed, invalid};

pub const PORT: u16 = 80;
pub const TLS_PORT: u16 = 443;

/// With these, a driver could reach another site behind the address, or send a second request.
const OWN_HEADERS: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];

pub fn encode(request: &Request, address: &Address, credentials: &Credentials) -> Result<Vec<u8>> {
    let Request { method, path, .. } = request;
    if !is_token(method) || method.eq_ignore_ascii_case("connect") {
        return Err(invalid(format!("{method:?} is no HTTP method for a device")));
    }
    if !path.starts_with('/') || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(invalid("a path must start with `/`, and be percent-encoded"));
    }
    let body = credentials.fill(&request.body)?;
    let mut head = format!(
        "{method} {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nContent-Length: {}\r\n",
        body.len()
    );
    if request.basic_authentication {
        head += &format!("Authorization: Basic {}\r\n", credentials.basic()?);
    }
    for (name, value) in &request.headers {
        let is_own = OWN_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(name));
        if is_own || !is_token(name) || value.contains(char::is_control) {
            return Err(invalid(format!("the header {name:?} is malformed, or is the host's own")));
        }
        head += &format!("{name}: {value}\r\n");
    }
    Ok([head.as_bytes(), b"\r\n", &body].concat())
}

pub async fn exchange(
    stream: impl Stream,
    address: &Address,
    method: &str,
    encoded: &[u8],
    limit: usize,
) -> Result<Response> {
    let mut stream = BufReader::new(stream);
    // A device may answer, with a refusal, and close before it has read everything.
    let _ = stream.write_all(encoded).await;
    let _ = stream.flush().await;
    response::read(&mut stream, method, limit).await.map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => too_large(address, limit),
        io::ErrorKind::InvalidData => {
            failed(format!("cannot read the answer of {address}: {error}"))
        }
        _ => failed(format!("the connection to {address} was lost before it had answered")),
    })
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_cannot_become_two_or_go_elsewhere() {
        let address = Address { host: "sw1".into(), port: 443 };
        let none = Credentials { username: None, passwords: Vec::new(), enable_password: None };
        let encoded = |method: &str, path: &str, name: &str, value: &str| {
            let request = Request {
                method: method.into(),
                path: path.into(),
                headers: vec![(name.into(), value.into())],
                basic_authentication: false,
                body: Vec::new(),
                timeout_milliseconds: 1,
            };
            encode(&request, &address, &none).ok()
        };
        let plain = "GET /a HTTP/1.1\r\nHost: sw1:443\r\nConnection: close\r\nContent-Length: 0\r\nA: b\r\n\r\n";
        assert_eq!(encoded("GET", "/a", "A", "b").unwrap(), plain.as_bytes());
        for (method, path, name, value) in [
            ("GET /", "/a", "A", "b"),
            ("CONNECT", "/a", "A", "b"),
            ("GET", "http://sw2/", "A", "b"),
            ("GET", "/a HTTP/1.1\r\n", "A", "b"),
            ("GET", "/a", "HOST", "sw2"),
            ("GET", "/a", "A: b\r\nC", "d"),
            ("GET", "/a", "A", "b\r\n\r\nGET /"),
        ] {
            assert_eq!(encoded(method, path, name, value), None);
        }
    }
}
