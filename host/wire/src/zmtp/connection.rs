//! One accepted ZMTP connection, with a bound on all that it holds.

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};

use super::frame::{self, Frame, GREETING_BYTES};
use crate::{Error, MAX_HANDSHAKE_BYTES, Transport};

/// A frame is refused while this much waits for a peer that does not read.
const MAX_UNSENT_BYTES: usize = 4 << 20;

/// What an idle connection keeps for reading.
const READ_BYTES: usize = 1024;

const SUBSCRIBE: u8 = 1;

#[derive(Clone, Copy)]
pub enum SocketType {
    Router,
    Pub,
}

pub struct Connection<S> {
    reader: ReadHalf<S>,
    writer: WriteHalf<S>,
    input: BytesMut,
    output: BytesMut,
    max_frame_bytes: usize,
    is_req: bool,
}

impl<S: AsyncRead + AsyncWrite + Send> Connection<S> {
    /// Exchanges greetings. Frames must be tiny until [`Self::allow_frames_of`] is called.
    pub async fn accept(stream: S, own_type: SocketType) -> Result<Self, Error> {
        let (name, partners): (_, [&[u8]; 2]) = match own_type {
            SocketType::Router => ("ROUTER", [b"DEALER", b"REQ"]),
            SocketType::Pub => ("PUB", [b"SUB", b"XSUB"]),
        };
        let (reader, writer) = tokio::io::split(stream);
        let mut connection = Self {
            reader,
            writer,
            input: BytesMut::new(),
            output: BytesMut::from(&frame::greeting()[..]),
            max_frame_bytes: MAX_HANDSHAKE_BYTES,
            is_req: false,
        };
        while connection.input.len() < GREETING_BYTES {
            connection.exchange().await?;
            frame::check_greeting(&connection.input)?;
        }
        connection.input.advance(GREETING_BYTES);
        frame::put_command(&mut connection.output, "READY", &frame::ready(name));
        connection.flush().await?;
        let peer_type = match connection.next_frame().await? {
            Frame::Command { name, body } if name == "READY" => frame::socket_type(body)?,
            _ => return Err(Error::Protocol("READY must come first")),
        };
        connection.is_req = peer_type == "REQ";
        match partners.contains(&&*peer_type) {
            true => Ok(connection),
            false => Err(Error::Protocol("the socket types do not match")),
        }
    }

    /// Whether the peer is a REQ socket, as Salt's are and none of Brine's.
    pub fn is_req(&self) -> bool {
        self.is_req
    }

    /// A frame that was refused for its size is still there, and can be received after this.
    pub fn allow_frames_of(&mut self, bytes: usize) {
        self.max_frame_bytes = bytes;
    }

    /// The topic that a subscriber asks for next.
    pub async fn subscription(&mut self) -> Result<Bytes, Error> {
        match self.receive().await? {
            message if message.first() == Some(&SUBSCRIBE) => Ok(message.slice(1..)),
            _ => Err(Error::Protocol("a subscriber must subscribe")),
        }
    }

    /// Queues one message of two parts.
    pub fn send_under(&mut self, topic: &[u8], frame: Vec<u8>) -> Result<(), Error> {
        frame::put_part(&mut self.output, topic);
        self.send(frame)
    }

    pub fn unsent_bytes(&self) -> usize {
        self.output.len()
    }

    /// Waits until all that is queued has left.
    pub async fn flush(&mut self) -> Result<(), Error> {
        self.writer.write_all_buf(&mut self.output).await?;
        self.output = BytesMut::new();
        Ok(())
    }

    async fn next_frame(&mut self) -> Result<Frame, Error> {
        loop {
            if let Some(frame) = frame::decode(&mut self.input, self.max_frame_bytes)? {
                if self.input.is_empty() {
                    // Lets go of the room that a large frame needed.
                    self.input = BytesMut::new();
                }
                return Ok(frame);
            }
            self.exchange().await?;
        }
    }

    /// Writes what is queued until some bytes have been read.
    async fn exchange(&mut self) -> Result<(), Error> {
        // Growing with what has really arrived makes a large frame cheap, and a claimed one free.
        self.input.reserve(self.input.len().max(READ_BYTES));
        loop {
            tokio::select! {
                biased;
                written = self.writer.write_buf(&mut self.output), if !self.output.is_empty() => {
                    written?;
                    if self.output.is_empty() {
                        self.output = BytesMut::new();
                    }
                }
                read = self.reader.read_buf(&mut self.input) => {
                    return if read? == 0 { Err(Error::Closed) } else { Ok(()) };
                }
            }
        }
    }
}

impl<S: AsyncRead + AsyncWrite + Send> Transport for Connection<S> {
    fn send(&mut self, frame: Vec<u8>) -> Result<(), Error> {
        if self.output.len() > MAX_UNSENT_BYTES {
            return Err(Error::Stalled);
        }
        if self.is_req {
            frame::put_part(&mut self.output, &[]);
        }
        frame::put_message(&mut self.output, &frame);
        Ok(())
    }

    async fn receive(&mut self) -> Result<Bytes, Error> {
        loop {
            match self.next_frame().await? {
                Frame::Message(body) => return Ok(body),
                Frame::Delimiter if self.is_req => {}
                Frame::Delimiter => return Err(Error::Protocol("a message has several parts")),
                Frame::Command { name, body } if name == "SUBSCRIBE" => {
                    return Ok([&[SUBSCRIBE], &body[..]].concat().into());
                }
                // With output waiting, the peer will hear from us anyway.
                Frame::Command { name, body } if name == "PING" && self.output.is_empty() => {
                    let context = body.get(2..body.len().min(18)).unwrap_or_default();
                    frame::put_command(&mut self.output, "PONG", context);
                }
                Frame::Command { .. } => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// To a dealer that has sent these messages.
    async fn accept(messages: &[&[u8]]) -> Connection<impl AsyncRead + AsyncWrite + Send + use<>> {
        let mut sent = BytesMut::from(&frame::greeting()[..]);
        frame::put_command(&mut sent, "READY", &frame::ready("DEALER"));
        messages.iter().for_each(|message| frame::put_message(&mut sent, message));
        let stream = tokio::io::join(std::io::Cursor::new(sent), tokio::io::sink());
        Connection::accept(stream, SocketType::Router).await.unwrap()
    }

    #[tokio::test]
    async fn a_strangers_frames_must_be_small() {
        let large = [0; MAX_HANDSHAKE_BYTES + 1];
        let mut connection = accept(&[&large[1..], &large]).await;
        assert_eq!(connection.receive().await.unwrap(), large[1..]);
        assert!(matches!(connection.receive().await, Err(Error::TooLarge { .. })));
        connection.allow_frames_of(large.len());
        assert_eq!(connection.receive().await.unwrap(), large[..]);
    }

    #[tokio::test]
    async fn only_so_much_waits_for_a_peer_that_does_not_read() {
        let mut connection = accept(&[]).await;
        for _ in 0..4 {
            connection.send(vec![0; MAX_UNSENT_BYTES / 4]).unwrap();
        }
        assert!(matches!(connection.send(vec![0]), Err(Error::Stalled)));
    }
}
