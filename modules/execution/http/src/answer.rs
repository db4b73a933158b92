//! From a response to Salt's result.

use brine_files::whole;
use brine_sdk::http::{Request, Response};
use brine_sdk::{Context, ErrorKind, Map, Result, Value, bail, map};

/// Which parts of a response the caller asked for.
pub struct Wanted {
    pub format: Option<Format>,
    pub status: bool,
    pub headers: bool,
    pub text: bool,
    pub raise_error: bool,
    pub decode_body: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    ByContentType,
    Json,
    Plain,
}

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "auto" => Self::ByContentType,
            "json" => Self::Json,
            "plain" => Self::Plain,
            _ => bail!("decode_type must be auto, json or plain"),
        })
    }

    fn for_response(self, response: &Response) -> Result<Self> {
        Ok(match (self, response.header("content-type")) {
            (Self::Json | Self::Plain, _) => self,
            (_, None) => Self::Json,
            (_, Some(kind)) if kind.contains("json") => Self::Json,
            (_, Some(kind)) if kind.contains("xml") || kind.contains("yaml") => {
                bail!("XML and YAML are not decoded; leave decode out to get the body")
            }
            _ => Self::Plain,
        })
    }
}

impl Wanted {
    /// What the network or the server does wrong is a result with an `error`.
    pub fn ask(&self, request: &Request) -> Result<Map> {
        let error = match request.send() {
            Ok(response) => return self.describe(response),
            Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Invalid) => {
                return Err(error);
            }
            Err(error) => error.to_string(),
        };
        Ok(match self.status {
            true => map! { "status" => 0, "error" => error },
            false => map! { "error" => error },
        })
    }

    fn describe(&self, mut response: Response) -> Result<Map> {
        let status = response.status();
        let body = self.body(read_body(&mut response)?);
        if status >= 400 && self.raise_error {
            return Ok(
                map! { "status" => status, "error" => format!("HTTP {status}"), "body" => body },
            );
        }
        let mut result = map! { "body" => body.clone() };
        if self.status {
            result.insert("status".into(), status.into());
        }
        if self.headers {
            result.insert("headers".into(), headers(&response).into());
        }
        let format = self.format.map(|format| format.for_response(&response)).transpose()?;
        if format == Some(Format::Json) {
            result.insert("dict".into(), json(&body)?);
        }
        if self.text || format == Some(Format::Plain) {
            result.insert("text".into(), body);
        }
        Ok(result)
    }

    fn body(&self, bytes: Vec<u8>) -> Value {
        match String::from_utf8(bytes) {
            Ok(text) if self.decode_body => text.into(),
            Ok(text) => Value::Bytes(text.into_bytes()),
            Err(other) => Value::Bytes(other.into_bytes()),
        }
    }
}

fn read_body(response: &mut Response) -> Result<Vec<u8>> {
    match whole::bytes(response, "the body") {
        Err(error) if error.kind() == ErrorKind::TooLarge => {
            bail!("{error}; cp.get_url fetches any size")
        }
        body => body,
    }
}

fn json(body: &Value) -> Result<Value> {
    let bytes = match body {
        Value::Bytes(bytes) => bytes,
        text => text.as_str().unwrap_or_default().as_bytes(),
    };
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes).context("the body is not JSON")
}

/// Names are spelled as `Content-Type` is, and a repeated header's values are joined.
fn headers(response: &Response) -> Map {
    let mut headers = Map::new();
    for (name, value) in response.headers() {
        let name: Vec<_> = name.split('-').map(capitalized).collect();
        match headers.entry(name.join("-").into()).or_default() {
            Value::Str(earlier) => *earlier += &format!(",{value}"),
            vacant => *vacant = value.into(),
        }
    }
    headers
}

fn capitalized(word: &str) -> String {
    let mut word = word.to_ascii_lowercase();
    if let Some(first) = word.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    word
}
