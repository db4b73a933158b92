//! A connection that sends commands together, and checks every reply.

use brine_sdk::sockets::{self, Connection};
use brine_sdk::{Result, bail, ensure};
use brine_sink::Options;
use redis_protocol::resp2::decode::decode;
use redis_protocol::resp2::encode::encode;
use redis_protocol::resp2::types::{OwnedFrame, Resp2Frame};

/// The replies to these commands are a word or a number.
const MAX_REPLY_BYTES: u32 = 16 << 10;

pub struct Client(Connection);

pub struct Command(OwnedFrame);

pub fn command<const N: usize>(words: [&str; N]) -> Command {
    Command(OwnedFrame::Array(words.map(|word| OwnedFrame::BulkString(word.into())).into()))
}

impl Client {
    pub fn connect(options: &Options) -> Result<Self> {
        let (host, port) = (options.text_or("host", "salt")?, options.number("port", 6379)?);
        let mut connection = sockets::tcp(&host, port, options.timeout("timeout")?)?;
        let trusted = options.certificates("ssl_ca_certs")?;
        if options.flag("ssl")? || trusted.is_some() {
            connection.start_tls(trusted.as_deref())?;
        }
        let mut opening = match (options.text("username")?, options.text("password")?) {
            (Some(user), password) => vec![command(["AUTH", &user, &password.unwrap_or_default()])],
            (None, Some(password)) => vec![command(["AUTH", &password])],
            (None, None) => Vec::new(),
        };
        match options.number("db", 0_u32)? {
            0 => {}
            database => opening.push(command(["SELECT", &database.to_string()])),
        }
        // Ahead of the records, which would otherwise land in database 0 if this failed.
        let mut client = Self(connection);
        client.run(&opening)?;
        Ok(client)
    }

    pub fn run(&mut self, commands: &[Command]) -> Result<()> {
        for Command(frame) in commands {
            let mut bytes = vec![0; frame.encode_len(false)];
            encode(&mut bytes, frame, false)?;
            self.0.send(&bytes)?;
        }
        let (mut unread, mut awaited) = (Vec::new(), commands.len());
        while awaited > 0 {
            // The decoder would go as deep as a list nests, and no reply here is one.
            ensure!(!unread.starts_with(b"*"), "the server is not Redis");
            match decode(&unread).map_err(|_| brine_sdk::Error::msg("the server is not Redis"))? {
                Some((OwnedFrame::Error(message), _)) => bail!("Redis says: {message}"),
                Some((_, length)) => {
                    unread.drain(..length);
                    awaited -= 1;
                }
                None => {
                    ensure!(unread.len() < MAX_REPLY_BYTES as usize, "Redis's reply is too long");
                    let more = self.0.receive(MAX_REPLY_BYTES)?;
                    ensure!(!more.is_empty(), "Redis closed the connection");
                    unread.extend(more);
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use brine_sdk::map;
    use brine_sdk::testing::Host;

    use super::*;

    #[test]
    fn a_reply_that_is_too_long_or_nests_is_refused() {
        for (reply, refusal) in [
            (format!("+{}", "a".repeat(16 << 10)), "Redis's reply is too long"),
            ("*1\r\n".repeat(4000), "the server is not Redis"),
        ] {
            let _host =
                Host::new(&crate::redis::MODULE).peer("tcp://salt:6379", &[reply.as_bytes()]);
            let outcome = Client::connect(&Options(map! {})).unwrap().run(&[command(["PING"])]);
            assert_eq!(outcome.unwrap_err().to_string(), refusal);
        }
    }
}
