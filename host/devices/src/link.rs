//! The host's side of `device.wit`, for one instance of a driver.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use brine_engine::device::{self, Command, Credential, Output, Part, Request, Response};
use brine_engine::{ErrorKind, HostError};
use futures::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;

use crate::credentials::{Credentials, carries};
use crate::dial::{self, Stream, within};
use crate::http::{self, tls};
use crate::mask::Mask;
use crate::settings::{Address, Transport};
use crate::ssh::{self, Connection, Hop, Purpose};
use crate::{Result, Settings, failed, invalid, unblock};

/// How long output that ends like the start of a password waits for the rest of it.
const ECHO_PAUSE: Duration = Duration::from_millis(250);

/// Dials at the first use, and never again: what the driver knows is true of one connection only.
pub struct Link {
    pub settings: Arc<Settings>,
    credentials: Credentials,
    learned: Arc<Path>,
    ssh: OnceCell<Connection>,
    jump_host: OnceCell<Connection>,
    tls: OnceCell<TlsConnector>,
    password_was_tried: AtomicBool,
}

/// A channel as the driver sees it: credentials go in, and do not come out.
struct Guarded {
    channel: ssh::Channel,
    credentials: Credentials,
    mask: Mask,
    was_answered: bool,
    timeout: Duration,
}

impl Link {
    /// `first_password` is where in the list of passwords to start.
    pub fn new(settings: Arc<Settings>, learned: Arc<Path>, first_password: usize) -> Self {
        let mut credentials = settings.credentials.clone();
        start_at(&mut credentials, first_password);
        let (ssh, jump_host, tls, password_was_tried) = Default::default();
        Self { settings, credentials, learned, ssh, jump_host, tls, password_was_tried }
    }

    /// Whether the device has answered an HTTP request that held the password.
    pub fn password_was_tried(&self) -> bool {
        self.password_was_tried.load(Relaxed)
    }

    /// How many passwords SSH has passed over.
    pub fn passwords_skipped(&self) -> usize {
        self.ssh.get().and_then(|connection| connection.password).unwrap_or(0)
    }

    pub fn is_lost(&self) -> bool {
        self.ssh.get().into_iter().chain(self.jump_host.get()).any(Connection::is_closed)
    }

    pub async fn close(self) {
        for connection in self.ssh.into_inner().into_iter().chain(self.jump_host.into_inner()) {
            connection.close().await;
        }
    }

    fn address(&self, usual_port: u16) -> Result<Address> {
        let host = self.settings.host.clone();
        let host = host.ok_or_else(|| invalid("pillar `proxy:host` is missing"))?;
        Ok(Address { host, port: self.settings.port.unwrap_or(usual_port) })
    }

    async fn jump_host(&self) -> Result<Option<&Connection>> {
        let (settings, learned) = (&*self.settings, &*self.learned);
        let Some(jump) = &settings.jump_host else {
            return Ok(None);
        };
        let (address, credentials, ssh) = (&jump.address, &jump.credentials, &jump.ssh);
        let open = || Connection::open(Hop { address, credentials, ssh, settings, learned }, None);
        let blame = |error: HostError| HostError::new(error.kind, format!("jump host: {error}"));
        self.jump_host.get_or_try_init(open).await.map(Some).map_err(blame)
    }

    async fn ssh(&self, usual_port: u16) -> Result<&Connection> {
        let open = async || {
            let (address, credentials) = (&self.address(usual_port)?, &self.credentials);
            let (settings, learned) = (&*self.settings, &*self.learned);
            let hop = Hop { address, credentials, ssh: &settings.ssh, settings, learned };
            Connection::open(hop, self.jump_host().await?).await
        };
        self.ssh.get_or_try_init(open).await
    }

    async fn channel(&self, purpose: Purpose<'_>, port: u16) -> Result<Box<dyn device::Channel>> {
        let timeout = self.settings.timeout;
        let channel = self.ssh(port).await?.channel(purpose, timeout).await?;
        let mut credentials = self.credentials.clone();
        start_at(&mut credentials, self.passwords_skipped());
        let mask = Mask::new(credentials.to_hide(&[]));
        Ok(Box::new(Guarded { channel, credentials, mask, was_answered: false, timeout }))
    }

    async fn run(&self, command: Command, max_bytes: usize) -> Result<Output> {
        let connection = self.ssh(ssh::PORT).await?;
        let channel = connection.channel(Purpose::Command(&command.line), self.settings.timeout);
        let running = channel.await?.run(command.stdin, max_bytes);
        let limit = command.timeout_milliseconds.map_or(Duration::MAX, Duration::from_millis);
        let output = within(limit, &connection.address, "finish the command", running).await?;
        if output.status.is_none() && connection.is_closed() {
            let lost = format!("the connection to {} was lost in a command", connection.address);
            return Err(failed(format!("outcome unknown: {lost}")));
        }
        let mask = Mask::new(self.credentials.to_hide(&[]));
        Ok(Output {
            stdout: mask.whole(output.stdout),
            stderr: mask.whole(output.stderr),
            ..output
        })
    }

    async fn exchange(&self, request: Request, max_bytes: usize) -> Result<Response> {
        let is_plain = self.settings.transport == Some(Transport::Http);
        let address = self.address(if is_plain { http::PORT } else { http::TLS_PORT })?;
        let encoded = http::encode(&request, &address, &self.credentials)?;
        // This kind tells the driver that nothing was sent.
        let unsent = |error| HostError::new(ErrorKind::NotFound, error);
        let stream = self.stream(&address, is_plain).await.map_err(unsent)?;
        let exchange = http::exchange(stream, &address, &request.method, &encoded, max_bytes);
        let limit = Duration::from_millis(request.timeout_milliseconds);
        let Response { status, headers, body } =
            within(limit, &address, "answer", exchange).await?;

        if request.basic_authentication || carries(&request.body, Credential::Password) {
            self.password_was_tried.store(true, Relaxed);
        }
        let mut hidden = self.credentials.to_hide(&request.body);
        hidden.extend(self.credentials.basic().map(String::into_bytes));
        let mask = Mask::new(hidden);
        let headers = headers.into_iter().map(|(name, value)| (name, mask.text(value))).collect();
        Ok(Response { status, headers, body: mask.whole(body) })
    }

    async fn stream(&self, address: &Address, is_plain: bool) -> Result<Box<dyn Stream>> {
        let limit = self.settings.connect_timeout;
        let stream: Box<dyn Stream> = match self.jump_host().await? {
            Some(jump_host) => Box::new(jump_host.tunnel(address, limit).await?),
            None => Box::new(dial::tcp(address, limit).await?),
        };
        if is_plain {
            return Ok(stream);
        }
        let settings = self.settings.clone();
        let prepare = || unblock(move || tls::connector(&settings.tls));
        let handshake = tls::connect(self.tls.get_or_try_init(prepare).await?, address, stream);
        Ok(Box::new(within(limit, address, "answer over TLS", handshake).await?))
    }
}

fn start_at(credentials: &mut Credentials, first: usize) {
    let count = credentials.passwords.len().max(1);
    credentials.passwords.rotate_left(first % count);
}

impl device::Device for Link {
    fn has(&self, credential: Credential) -> bool {
        self.credentials.get(credential).is_ok()
    }

    fn shell(&self) -> BoxFuture<'_, Result<Box<dyn device::Channel>>> {
        Box::pin(self.channel(Purpose::Shell, ssh::PORT))
    }

    fn subsystem(&self, name: String) -> BoxFuture<'_, Result<Box<dyn device::Channel>>> {
        let port = if name == "netconf" { ssh::NETCONF_PORT } else { ssh::PORT };
        Box::pin(async move { self.channel(Purpose::Subsystem(&name), port).await })
    }

    fn exec(&self, command: Command, max_bytes: usize) -> BoxFuture<'_, Result<Output>> {
        Box::pin(self.run(command, max_bytes))
    }

    fn http(&self, request: Request, max_bytes: usize) -> BoxFuture<'_, Result<Response>> {
        Box::pin(self.exchange(request, max_bytes))
    }
}

impl Guarded {
    async fn masked(&mut self) -> Vec<u8> {
        loop {
            let pause = if self.mask.is_undecided() { ECHO_PAUSE } else { Duration::MAX };
            let bytes = tokio::time::timeout(pause, self.channel.receive()).await;
            let Some(bytes) = bytes.ok().filter(|bytes| !bytes.is_empty()) else {
                return self.mask.flush();
            };
            let shown = self.mask.feed(&bytes);
            if !shown.is_empty() {
                return shown;
            }
        }
    }
}

impl device::Channel for Guarded {
    fn send(&mut self, message: Vec<Part>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let (bytes, address) = (self.credentials.fill(&message)?, self.channel.address.clone());
            // A password and its line break may be sent apart, and one answer is due to both.
            if std::mem::take(&mut self.was_answered) {
                self.mask.forget();
            }
            self.mask.hide(self.credentials.to_hide(&message));
            within(self.timeout, &address, "take input", self.channel.send(bytes)).await
        })
    }

    fn receive(&mut self, timeout: Duration) -> BoxFuture<'_, Result<Vec<u8>>> {
        Box::pin(async move {
            let address = self.channel.address.clone();
            let heard =
                within(timeout, &address, "answer", async { Ok(self.masked().await) }).await?;
            self.was_answered = true;
            Ok(heard)
        })
    }
}
