//! One transaction of statements with bound parameters, sent in one go.

use brine_sdk::sockets::Connection;
use brine_sdk::{Error, Result, bail, ensure};
use brine_sink::Options;
use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{ErrorResponseBody, Header, Message};
use postgres_protocol::message::frontend;
use postgres_protocol::{IsNull, Oid};

use crate::login;

const TEXT: Oid = 25;
/// Nothing here asks for rows.
const MAX_MESSAGE_BYTES: u32 = 1 << 20;

pub struct Client {
    connection: Connection,
    pub unsent: BytesMut,
    unread: BytesMut,
}

impl Client {
    pub fn connect(options: &Options) -> Result<Self> {
        let (connection, without_tls) = login::dial(options)?;
        let mut client = Self { connection, unsent: BytesMut::new(), unread: BytesMut::new() };
        login::log_in(&mut client, options).map_err(|refusal| match without_tls {
            Some(cause) => Error::msg(format!("{refusal}; before that, {cause}")),
            None => refusal,
        })?;
        client.await_ready()?;
        Ok(client)
    }

    pub fn add(&mut self, statement: &str, parameters: &[&str]) -> Result<()> {
        let write = |parameter: &&str, bytes: &mut BytesMut| {
            bytes.extend_from_slice(parameter.replace('\0', "\u{fffd}").as_bytes());
            Ok(IsNull::No)
        };
        frontend::parse("", statement, parameters.iter().map(|_| TEXT), &mut self.unsent)?;
        frontend::bind("", "", [], parameters, write, [], &mut self.unsent)
            .map_err(|_| Error::msg("a record is too large for PostgreSQL"))?;
        Ok(frontend::execute("", 0, &mut self.unsent)?)
    }

    /// All that was added is stored, or nothing.
    pub fn commit(mut self) -> Result<()> {
        frontend::sync(&mut self.unsent);
        self.await_ready()?;
        frontend::terminate(&mut self.unsent);
        // The records are stored, whether or not the farewell arrives.
        let _ = self.connection.send(&self.unsent);
        Ok(())
    }

    /// Sends what is unsent first. The server's error is an error.
    pub fn receive(&mut self) -> Result<Message> {
        if !self.unsent.is_empty() {
            self.connection.send(&self.unsent.split())?;
        }
        loop {
            let length = Header::parse(&self.unread)?.map_or(0, Header::len);
            ensure!(length.unsigned_abs() <= MAX_MESSAGE_BYTES, "the server is not PostgreSQL");
            match Message::parse(&mut self.unread)? {
                Some(Message::ErrorResponse(error)) => bail!("PostgreSQL says: {}", said(&error)?),
                Some(Message::NoticeResponse(_)) => {}
                Some(message) => return Ok(message),
                None => {
                    let more = self.connection.receive(MAX_MESSAGE_BYTES)?;
                    ensure!(!more.is_empty(), "PostgreSQL closed the connection");
                    self.unread.extend_from_slice(&more);
                }
            }
        }
    }

    fn await_ready(&mut self) -> Result<()> {
        while !matches!(self.receive()?, Message::ReadyForQuery(_)) {}
        Ok(())
    }
}

/// Only the main message: the details quote the row.
fn said(error: &ErrorResponseBody) -> Result<String> {
    let message = error.fields().find(|field| Ok(field.type_() == b'M'))?;
    Ok(message.map(|text| String::from_utf8_lossy(text.value_bytes()).into()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use brine_sdk::map;
    use brine_sdk::testing::Host;

    use super::*;

    #[test]
    fn a_message_that_is_too_long_is_refused_by_its_header() {
        let header = [&b"R"[..], &(MAX_MESSAGE_BYTES + 1).to_be_bytes()].concat();
        let _host = Host::new(&crate::pgjsonb::MODULE).peer("tcp://db:5432", &[&header]);
        let outcome = Client::connect(&Options(map! { "host" => "db", "sslmode" => "disable" }));
        assert_eq!(outcome.err().unwrap().to_string(), "the server is not PostgreSQL");
    }
}
