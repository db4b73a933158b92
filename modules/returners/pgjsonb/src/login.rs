//! TLS, and proving the password.

use brine_sdk::sockets::{self, Connection};
use brine_sdk::{Context, Error, Result, bail, ensure};
use brine_sink::Options;
use bytes::BytesMut;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use crate::client::Client;

/// Wherever TLS is used, the certificate is verified. Also returns why TLS was given up, if it was.
pub fn dial(options: &Options) -> Result<(Connection, Option<Error>)> {
    options.refuse(&["sslcert", "sslkey", "sslcrl"])?;
    let (host, port) = (options.text_or("host", "localhost")?, options.number("port", 5432)?);
    ensure!(!host.starts_with('/'), "the option `host` must be a name or address, not a socket");
    let timeout = options.timeout("connect_timeout")?;
    let plain = || sockets::tcp(&host, port, timeout);
    let trusted = match options.text("sslrootcert")?.as_deref() {
        Some("system") => None,
        _ => options.certificates("sslrootcert")?,
    };
    let is_required = match &*options.text_or("sslmode", "prefer")? {
        "disable" => return Ok((plain()?, None)),
        "allow" | "prefer" => options.get("sslrootcert").is_some(),
        "require" | "verify-ca" | "verify-full" => true,
        _ => bail!("the option `sslmode` must be disable, prefer, require or verify-full"),
    };
    let (mut connection, mut request) = (plain()?, BytesMut::new());
    frontend::ssl_request(&mut request);
    connection.send(&request)?;
    // One byte only: whatever followed it would not have come through TLS.
    match &connection.receive(1)?[..] {
        b"S" => {
            let started = connection.start_tls(trusted.as_deref());
            match started.context("TLS failed (`sslrootcert` names whom to trust)") {
                Ok(()) => Ok((connection, None)),
                Err(error) if is_required => Err(error),
                Err(error) => Ok((plain()?, Some(error))),
            }
        }
        b"N" if is_required => bail!("PostgreSQL offers no TLS, which the options require"),
        b"N" => Ok((connection, None)),
        _ => bail!("the server is not PostgreSQL, or is turning connections away"),
    }
}

pub fn log_in(client: &mut Client, options: &Options) -> Result<()> {
    let [user, password, database] = ["user", "pass", "db"].map(|o| options.text_or(o, "salt"));
    let (user, password, database) = (user?, password?, database?);
    let parameters = [
        ("user", &*user),
        ("database", &database),
        ("client_encoding", "UTF8"),
        ("application_name", "brine"),
    ];
    frontend::startup_message(parameters, &mut client.unsent)?;
    match client.receive()? {
        Message::AuthenticationOk => return Ok(()),
        Message::AuthenticationSasl(_) => scram(client, &password)?,
        Message::AuthenticationMd5Password(challenge) => {
            let hash = md5_hash(user.as_bytes(), password.as_bytes(), challenge.salt());
            frontend::password_message(hash.as_bytes(), &mut client.unsent)?;
        }
        Message::AuthenticationCleartextPassword => {
            frontend::password_message(password.as_bytes(), &mut client.unsent)?;
        }
        _ => bail!("PostgreSQL asks for a login other than scram-sha-256, md5 or password"),
    }
    ensure!(matches!(client.receive()?, Message::AuthenticationOk), "the login went astray");
    Ok(())
}

fn scram(client: &mut Client, password: &str) -> Result<()> {
    let mut scram = ScramSha256::new(password.as_bytes(), ChannelBinding::unsupported());
    frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), &mut client.unsent)?;
    let Message::AuthenticationSaslContinue(challenge) = client.receive()? else {
        bail!("PostgreSQL sent no SCRAM challenge");
    };
    scram.update(challenge.data())?;
    frontend::sasl_response(scram.message(), &mut client.unsent)?;
    let Message::AuthenticationSaslFinal(proof) = client.receive()? else {
        bail!("PostgreSQL did not prove that it knows the password");
    };
    Ok(scram.finish(proof.data())?)
}
