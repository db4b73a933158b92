//! Reaching PostgreSQL. No message here holds its password.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use brine_config::PostgresUrl;
use futures::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, Connection, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::{Error, Result};

/// For each of the URL's hosts.
const CONNECT_TIME: Duration = Duration::from_secs(3);
const LISTEN_PAUSE: Duration = Duration::from_secs(1);

type Link = Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

#[derive(Clone)]
pub struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    /// TLS is verified whenever it is used, and it is used unless the server is on this machine or
    /// `sslmode` is `disable`.
    pub fn new(PostgresUrl(url): &PostgresUrl) -> anyhow::Result<Self> {
        // A password may have a question mark of its own.
        let after_login = url.find('@').unwrap_or(0);
        let (base, query) =
            url.split_at(url[after_login..].find('?').map_or(url.len(), |at| after_login + at));
        let (mut mode, mut authority, mut others) = (None, None, Vec::new());
        for option in query.trim_start_matches('?').split_terminator('&') {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", file)) => {
                    authority = Some(percent_decode_str(file).decode_utf8_lossy())
                }
                _ => others.push(option),
            }
        }
        // The parser's own words might quote the password.
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| {
            anyhow!("`store` is no URL like postgres://USER:PASSWORD@HOST/DATABASE; write @ in a password as %40")
        })?;
        let has_tls = match mode {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None => authority.is_some() || !config.get_hosts().iter().all(is_on_this_machine),
            Some(_) => bail!("the `sslmode` of `store` must be verify-full or disable"),
        };
        config.ssl_mode(if has_tls { SslMode::Require } else { SslMode::Disable });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        config
            .connect_timeout(CONNECT_TIME)
            .keepalives_idle(Duration::from_secs(10))
            .application_name("brine");
        let read = |file: &str| {
            std::fs::read_to_string(file)
                .with_context(|| format!("the `sslrootcert` of `store`, {file}"))
        };
        let authority = authority.as_deref().map(read).transpose()?;
        let tls = if has_tls {
            brine_tls::client(authority.as_deref())?
        } else {
            brine_tls::trusting_nobody()?
        };
        Ok(Self { config, tls: MakeRustlsConnect::new((*tls).clone()) })
    }

    pub(super) async fn connect(&self) -> Result<(Client, Link)> {
        let patience = CONNECT_TIME * (1 + self.config.get_hosts().len() as u32);
        Ok(timeout(patience, self.config.connect(self.tls.clone()))
            .await
            .map_err(|_| silent())??)
    }

    pub async fn reach(&self) -> Result<()> {
        self.connect().await.map(drop)
    }

    /// Wakes `heard` whenever another master has logged a change, as far as that is noticed.
    pub async fn listen(&self, heard: &Notify) {
        loop {
            if let Ok((client, mut link)) = self.connect().await {
                let mut messages = stream::poll_fn(|context| link.poll_message(context));
                let hear = async {
                    while let Some(Ok(message)) = messages.next().await {
                        if let AsyncMessage::Notification(_) = message {
                            heard.notify_one();
                        }
                    }
                };
                let subscribe = async {
                    if client.batch_execute("LISTEN brine").await.is_ok() {
                        std::future::pending().await
                    }
                };
                tokio::select! { () = hear => {}, () = subscribe => {} }
            }
            sleep(LISTEN_PAUSE).await;
        }
    }
}

fn is_on_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

pub(super) fn silent() -> Error {
    Error::Away("it does not answer".into())
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let why = format!("{:#}", anyhow::Error::new(error));
            // Waiting mends neither TLS nor a login.
            let is_lasting = ["TLS handshake", "invalid configuration", "authentication"]
                .iter()
                .any(|it| why.contains(it));
            return if is_lasting { Self::Database(why.into()) } else { Self::Away(why.into()) };
        };
        // The connection is broken, the server is starting or stopping, or it is out of connections.
        match ["08", "57P", "53300", "25P03"]
            .iter()
            .any(|class| refusal.code().code().starts_with(class))
        {
            true => Self::Away(refusal.message().into()),
            false => Self::Database(refusal.message().into()),
        }
    }
}
