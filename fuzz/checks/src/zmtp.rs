//! The input is all that a peer sends on one connection.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use brine_wire::zmtp::{Connection, SocketType};
use brine_wire::{Error, Transport};
use futures::executor::block_on;
use tokio::io::{AsyncRead, ReadBuf};

use crate::however_split;

/// Enough for a frame with a long header.
const MAX_FRAME_BYTES: usize = 300;
const GREETING_BYTES: usize = 64;
const DEALER_READY: &[u8] = b"\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06DEALER";

pub fn check(input: &[u8]) -> bool {
    let mut is_accepted = false;
    for own_type in [SocketType::Router, SocketType::Pub] {
        let (messages, end) = however_split(input, |size| receive(input, size, own_type));
        assert!(messages.iter().all(|message| message.len() <= MAX_FRAME_BYTES));
        if !messages.is_empty() {
            let sent = send(&input[..GREETING_BYTES], &messages);
            assert_eq!(receive(&sent, usize::MAX, SocketType::Router).0, messages);
            is_accepted |= end == Error::Closed.to_string();
        }
    }
    is_accepted
}

/// The messages, and what ended them.
fn receive(rest: &[u8], size: usize, own_type: SocketType) -> (Vec<Vec<u8>>, String) {
    let stream = tokio::io::join(Pieces { rest, size }, tokio::io::sink());
    let mut messages = Vec::new();
    let end: Result<(), Error> = block_on(async {
        let mut connection = Connection::accept(stream, own_type).await?;
        connection.allow_frames_of(MAX_FRAME_BYTES);
        loop {
            messages.push(connection.receive().await?.into());
        }
    });
    // A greeting that is wrong in two ways is refused for whichever shows first.
    let end = end.unwrap_err().to_string();
    (messages, if end.contains("ZMTP") { "a bad greeting".into() } else { end })
}

/// The messages as a connection writes them, behind a dealer's opening.
fn send(greeting: &[u8], messages: &[Vec<u8>]) -> Vec<u8> {
    let (opening, mut written) = ([greeting, DEALER_READY].concat(), Vec::new());
    block_on(async {
        let stream = tokio::io::join(&opening[..], &mut written);
        let mut connection = Connection::accept(stream, SocketType::Router).await.unwrap();
        messages.iter().for_each(|message| connection.send(message.clone()).unwrap());
        connection.flush().await.unwrap();
    });
    // `ROUTER` is as long as `DEALER`.
    [&opening, &written[opening.len()..]].concat()
}

struct Pieces<'a> {
    rest: &'a [u8],
    size: usize,
}

impl AsyncRead for Pieces<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let size = self.size.min(self.rest.len()).min(buffer.remaining());
        buffer.put_slice(self.rest.split_off(..size).unwrap());
        Poll::Ready(Ok(()))
    }
}
