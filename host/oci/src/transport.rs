//! HTTP with verified TLS. Redirects are followed here, so that a login stays with its origin.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{self, Method};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::{Origin, Position, Url};

use crate::error::{Error, inert};
use crate::{Options, Reference};

const MAX_REDIRECTS: usize = 10;
const MAX_SILENCE: Duration = Duration::from_secs(60);
/// Ends an answer that trickles in.
const MAX_REQUEST_TIME: Duration = Duration::from_secs(30 * 60);

pub struct Transport {
    agent: Agent,
    plain_http: bool,
}

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub accept: &'a str,
    /// A media type, and the content.
    pub body: Option<(&'a str, &'a [u8])>,
}

/// An `Authorization` header, and the only origin that may see it.
pub struct Authorization {
    pub origin: Origin,
    pub header: String,
}

pub struct Response {
    /// Who answered, after any redirects.
    pub url: Url,
    answer: http::Response<Body>,
}

impl Transport {
    /// Trusts the system's certificate authorities.
    pub fn new(reference: &Reference, options: &Options) -> Result<Self, Error> {
        let roots = match brine_tls::trusted_roots(None) {
            Err(_) if options.plain_http => Vec::new(),
            roots => roots?,
        };
        let roots = roots.iter().map(|der| Certificate::from_der(der).to_owned());
        Ok(Self::trusting(roots.collect(), reference, options))
    }

    pub fn trusting(
        roots: Vec<Certificate<'static>>,
        reference: &Reference,
        options: &Options,
    ) -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::Specific(Arc::new(roots)))
            .unversioned_rustls_crypto_provider(brine_tls::provider());
        let mut config = Agent::config_builder()
            .tls_config(tls.build())
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("Brine/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(MAX_REQUEST_TIME))
            .timeout_connect(Some(MAX_SILENCE))
            .timeout_per_read(Some(MAX_SILENCE))
            .timeout_per_write(Some(MAX_SILENCE));
        if reference.is_loopback() {
            config = config.proxy(None);
        }
        Self { agent: config.build().new_agent(), plain_http: options.plain_http }
    }

    pub fn send(
        &self,
        request: &Request,
        login: Option<&Authorization>,
    ) -> Result<Response, Error> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(url, request, login)?;
            url = match response.status() {
                307 | 308 => response.location()?,
                301..=303 if request.body.is_none() => response.location()?,
                _ => return Ok(response),
            };
        }
        let problem = format!("redirects more than {MAX_REDIRECTS} times");
        Err(Error::Protocol(problem))
    }

    fn exchange(
        &self,
        url: Url,
        request: &Request,
        login: Option<&Authorization>,
    ) -> Result<Response, Error> {
        if url.scheme() != "https" && !(self.plain_http && url.scheme() == "http") {
            let problem = format!("points to {}, which is not HTTPS", origin(&url));
            return Err(Error::Protocol(problem));
        }
        let target = &url[Position::BeforeHost..Position::AfterQuery];
        let mut head = http::Request::builder()
            .method(&request.method)
            .uri(format!("{}://{target}", url.scheme()))
            .header("accept", request.accept);
        if let Some(login) = login.filter(|login| login.origin == url.origin()) {
            head = head.header("authorization", &login.header);
        }
        if let Some((media_type, _)) = request.body {
            head = head.header("content-type", media_type);
        }
        let head = head.body(()).map_err(|error| broken(&url, error))?;
        let answer = match request.body {
            Some((_, content)) => self.agent.run(head.map(|()| content)),
            None => self.agent.run(head),
        };
        let answer = answer.map_err(|error| broken(&url, error.into_io()))?;
        Ok(Response { url, answer })
    }
}

impl Request<'_> {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, accept: "*/*", body: None }
    }
}

impl Response {
    pub fn status(&self) -> u16 {
        self.answer.status().as_u16()
    }

    pub fn headers(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let values = self.answer.headers().get_all(name).into_iter();
        values.filter_map(|value| value.to_str().ok())
    }

    pub fn location(&self) -> Result<Url, Error> {
        let location = self.headers("location").next();
        (location.and_then(|location| self.url.join(location).ok()))
            .ok_or_else(|| Error::Protocol("named no valid place to go on at".to_owned()))
    }

    /// The content, or `None` if there is more of it than `limit` bytes.
    pub fn read(self, limit: u64) -> Result<Option<Vec<u8>>, Error> {
        let body = self.answer.into_body();
        if body.content_length().is_some_and(|length| length > limit) {
            return Ok(None);
        }
        let mut content = Vec::new();
        let read = body.into_reader().take(limit + 1).read_to_end(&mut content);
        let length = read.map_err(|error| broken(&self.url, error))?;
        Ok((length as u64 <= limit).then_some(content))
    }
}

/// Messages name this and never the URL, whose query may be a credential.
pub fn origin(url: &Url) -> String {
    inert(url.origin().ascii_serialization())
}

fn broken(url: &Url, cause: impl ToString) -> Error {
    let mut cause = inert(cause);
    if cause.contains("InvalidContentType") {
        cause = "it does not speak TLS; is it a plain HTTP registry?".to_owned();
    }
    let origin = origin(url);
    Error::Connection { origin, cause }
}
