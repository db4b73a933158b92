//! HTTP and HTTPS. Redirects are followed here, so that every hop meets the rules.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_manifest::rule::{Endpoint, Scheme};
use percent_encoding::percent_decode_str;
use ureq::config::Config;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body, BodyReader, http};
use url::Url;
use wasmtime::component::Resource;

use super::{Result, Sandbox, net, read_chunk};
use crate::bindings::brine::http::http::{Host, HostResponse, Request};
use crate::policy::Policy;
use crate::{ErrorKind, HostError};

const MAX_REDIRECTS: usize = 10;
/// For a request that sets no timeout of its own.
const MAX_SILENCE: Duration = Duration::from_secs(300);
/// Any other header may be a credential, such as `X-Api-Key`.
const HEADERS_FOR_ANY_ORIGIN: [&str; 6] =
    ["accept", "accept-encoding", "accept-language", "content-type", "range", "user-agent"];

pub struct Response {
    /// Messages name this and never the URL, which may hold a secret.
    origin: String,
    status: u16,
    headers: Vec<(String, String)>,
    /// Lent to another thread during a read.
    body: Option<BodyReader<'static>>,
    _connection: HangUpOnDrop,
}

/// Frees the thread that is blocked on this agent's connection, if the call is cancelled.
struct HangUpOnDrop(Agent);

/// Answers every lookup with the addresses that passed the check.
#[derive(Debug)]
struct Checked(Vec<SocketAddr>);

impl Host for Sandbox {
    async fn send(&mut self, request: Request) -> Result<Resource<Response>> {
        let response = follow(&self.policy, request).await?;
        Ok(self.resources.push(response)?)
    }
}

impl HostResponse for Sandbox {
    async fn status(&mut self, response: Resource<Response>) -> wasmtime::Result<u16> {
        Ok(self.resources.get(&response)?.status)
    }

    async fn headers(
        &mut self,
        response: Resource<Response>,
    ) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.resources.get(&response)?.headers.clone())
    }

    async fn read(&mut self, response: Resource<Response>, limit: u32) -> Result<Vec<u8>> {
        let response = self.resources.get_mut(&response)?;
        let lost = || HostError::invalid("the response has already failed");
        let mut body = response.body.take().ok_or_else(lost)?;
        let reading = move || Ok((read_chunk(&mut body, limit)?, body));
        let (chunk, body) = unblock(&response.origin, reading).await?;
        response.body = Some(body);
        Ok(chunk)
    }

    async fn drop(&mut self, response: Resource<Response>) -> wasmtime::Result<()> {
        self.resources.delete(response)?;
        Ok(())
    }
}

async fn follow(policy: &Policy, mut request: Request) -> Result<Response> {
    let bad_url = |error| HostError::invalid(format_args!("the URL is malformed: {error}"));
    let mut url = Url::parse(&request.url).map_err(bad_url)?;
    let timeout = request.timeout_milliseconds.map(Duration::from_millis);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    for _ in 0..=MAX_REDIRECTS {
        let response = exchange(policy, &url, &request, deadline).await?;
        let Some(location) = response.redirect().filter(|_| request.follow_redirects) else {
            return Ok(response);
        };
        let next = url.join(location).map_err(bad_url)?;
        redirect(&mut request, response.status, next.origin() == url.origin());
        url = next;
    }
    let message = format!("more than {MAX_REDIRECTS} redirects");
    Err(HostError::new(ErrorKind::Other, message))
}

fn redirect(request: &mut Request, status: u16, same_origin: bool) {
    let becomes_get = match status {
        301 | 302 => request.method == "POST",
        303 => request.method != "HEAD",
        _ => false,
    };
    if becomes_get {
        request.method = "GET".to_owned();
        request.body.clear();
    }
    request.headers.retain(|(name, _)| {
        let name = name.to_ascii_lowercase();
        let describes_body = name.starts_with("content-") || name == "transfer-encoding";
        (same_origin || HEADERS_FOR_ANY_ORIGIN.contains(&name.as_str()))
            && !(becomes_get && describes_body)
    });
}

async fn exchange(
    policy: &Policy,
    url: &Url,
    request: &Request,
    deadline: Option<Instant>,
) -> Result<Response> {
    let endpoint = endpoint(url)?;
    let origin = endpoint.to_string();
    let time_left = || deadline.map(|at| at.saturating_duration_since(Instant::now()));
    let checking = net::permitted_addresses(policy, endpoint);
    let addresses = tokio::time::timeout(time_left().unwrap_or(MAX_SILENCE), checking).await;
    let addresses = addresses.map_err(|_| HostError::io(&origin, io::ErrorKind::TimedOut))??;

    let silence = deadline.is_none().then_some(MAX_SILENCE);
    let mut config = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .user_agent(concat!("Brine/", env!("CARGO_PKG_VERSION")))
        .timeout_global(time_left())
        .timeout_connect(silence)
        .timeout_per_read(silence)
        .timeout_per_write(silence);
    if endpoint.scheme == Scheme::Https {
        config = config.tls_config(tls(request.trusted_certificates.as_deref())?);
    }
    let agent = Agent::with_parts(config.build(), DefaultConnector::new(), Checked(addresses));
    let connection = HangUpOnDrop(agent.clone());

    let head = head(url, request)?;
    let body = request.body.clone();
    let sends_body = !body.is_empty() || matches!(&*request.method, "POST" | "PUT" | "PATCH");
    let sending = move || match sends_body {
        true => agent.run(head.map(|()| body)),
        false => agent.run(head),
    };
    let answer = unblock(&origin, sending).await?;
    Ok(Response::new(origin, answer, connection))
}

fn endpoint(url: &Url) -> Result<Endpoint<'_>> {
    let (scheme, default_port) = match url.scheme() {
        "http" => (Scheme::Http, 80),
        "https" => (Scheme::Https, 443),
        _ => return Err(HostError::invalid("the URL is neither http nor https")),
    };
    Ok(Endpoint {
        scheme,
        host: url.host_str().unwrap_or_default().trim_matches(['[', ']']),
        port: url.port().unwrap_or(default_port),
    })
}

fn head(url: &Url, request: &Request) -> Result<http::Request<()>> {
    let mut head = http::Request::builder()
        .method(request.method.as_str())
        .uri(&url[..url::Position::AfterQuery]);
    for (name, value) in &request.headers {
        head = head.header(name, value);
    }
    let is_authorization = |(name, _): &(String, _)| name.eq_ignore_ascii_case("authorization");
    let has_user = !url.username().is_empty() || url.password().is_some();
    if has_user && !request.headers.iter().any(is_authorization) {
        // ureq would send them still percent-encoded.
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pair: Vec<_> = percent_decode_str(&pair).collect();
        head = head.header("authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)));
    }
    let malformed = |error| HostError::invalid(format_args!("the request is malformed: {error}"));
    head.body(()).map_err(malformed)
}

fn tls(trusted_pem: Option<&str>) -> Result<TlsConfig> {
    let roots = brine_tls::trusted_roots(trusted_pem).map_err(HostError::invalid)?;
    let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    Ok(TlsConfig::builder()
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .unversioned_rustls_crypto_provider(brine_tls::provider())
        .build())
}

/// Keeps the guest's thread free to notice a cancellation.
async fn unblock<T: Send + 'static>(
    origin: &str,
    work: impl FnOnce() -> std::result::Result<T, ureq::Error> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    let outcome = outcome.map_err(|error| HostError::io(origin, error))?;
    outcome.map_err(|error| match error {
        ureq::Error::Timeout(_) => HostError::io(origin, io::ErrorKind::TimedOut),
        other => HostError::io(origin, other.into_io()),
    })
}

impl Response {
    fn new(origin: String, answer: http::Response<Body>, connection: HangUpOnDrop) -> Self {
        let (head, body) = answer.into_parts();
        let headers = head.headers.iter().map(|(name, value)| {
            let value = String::from_utf8_lossy(value.as_bytes());
            (name.to_string(), value.into_owned())
        });
        Self {
            origin,
            status: head.status.as_u16(),
            headers: headers.collect(),
            body: Some(body.into_reader()),
            _connection: connection,
        }
    }

    fn redirect(&self) -> Option<&str> {
        let (_, location) = self.headers.iter().find(|(name, _)| name == "location")?;
        matches!(self.status, 301..=303 | 307 | 308).then_some(location)
    }
}

impl Drop for HangUpOnDrop {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

impl Resolver for Checked {
    fn resolve(
        &self,
        _: &http::Uri,
        _: &Config,
        _: NextTimeout,
    ) -> std::result::Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        self.0.iter().for_each(|address| addresses.push(*address));
        Ok(addresses)
    }
}
