//! Messages of any size over a Noise session, where a large one never holds up a small one.
//!
//! A message that fits in one record leaves at once. A larger one leaves in parts, of which only
//! a few may be unacknowledged, so small messages can overtake it.

use std::collections::VecDeque;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::TransportState;

use crate::packing::{MAX_MESSAGE_BYTES, pack, unpack};
use crate::{Error, Transport, check_size};

/// Noise ends at 65,535 bytes, of which the tag and the record's kind take 17.
const PART_BYTES: usize = 60 << 10;
const TAG_BYTES: usize = 16;
const WINDOW_PARTS: usize = 8;

/// Large messages that may wait for a peer that acknowledges nothing.
const MAX_WAITING_MESSAGES: usize = 64;

const WHOLE: u8 = 0;
const PART: u8 = 1;
const LAST_PART: u8 = 2;
const PART_RECEIVED: u8 = 3;

pub struct Channel<T> {
    transport: T,
    noise: TransportState,
    waiting: VecDeque<Bytes>,
    unacknowledged: usize,
    arriving: Vec<u8>,
}

impl<T: Transport> Channel<T> {
    pub const MAX_FRAME_BYTES: usize = 1 + PART_BYTES + TAG_BYTES;

    pub(crate) fn new(transport: T, noise: TransportState) -> Self {
        Self { transport, noise, waiting: VecDeque::new(), unacknowledged: 0, arriving: Vec::new() }
    }

    pub fn transport(&mut self) -> &mut T {
        &mut self.transport
    }

    /// Queues the message; it leaves while [`Self::receive`] is waited on.
    pub fn send(&mut self, message: &impl Serialize) -> Result<(), Error> {
        let packed = pack(message)?;
        if packed.len() <= PART_BYTES {
            return self.send_record(WHOLE, &packed);
        }
        if self.waiting.len() >= MAX_WAITING_MESSAGES {
            return Err(Error::Stalled);
        }
        self.waiting.push_back(packed.into());
        self.fill_window()
    }

    /// Whether the peer has every large message that was sent.
    pub fn is_drained(&self) -> bool {
        self.unacknowledged == 0
    }

    /// The next message, or `None` for a record that is only a sign of life: a part of a message,
    /// or a message of a kind that this version lacks. Safe to cancel.
    pub async fn receive<M: DeserializeOwned>(&mut self) -> Result<Option<M>, Error> {
        let frame = self.transport.receive().await?;
        let mut record = vec![0; frame.len()];
        let length = self.noise.read_message(&frame, &mut record)?;
        let message = match record[..length].split_first() {
            Some((&WHOLE, packed)) => unpack(packed),
            Some((&kind @ (PART | LAST_PART), part)) => {
                check_size((self.arriving.len() + part.len()) as u64, MAX_MESSAGE_BYTES + 1)?;
                self.arriving.extend_from_slice(part);
                self.send_record(PART_RECEIVED, &[])?;
                if kind == PART {
                    return Ok(None);
                }
                unpack(&std::mem::take(&mut self.arriving))
            }
            Some((&PART_RECEIVED, _)) => {
                self.unacknowledged = self.unacknowledged.saturating_sub(1);
                return self.fill_window().map(|()| None);
            }
            _ => return Ok(None),
        };
        match message {
            // The reason may quote the message, which may be secret.
            Err(Error::Unreadable(_)) => {
                tracing::warn!("Passed over a message that this version cannot read");
                Ok(None)
            }
            message => message.map(Some),
        }
    }

    fn fill_window(&mut self) -> Result<(), Error> {
        while self.unacknowledged < WINDOW_PARTS
            && let Some(mut rest) = self.waiting.pop_front()
        {
            let part = rest.split_to(rest.len().min(PART_BYTES));
            self.send_record(if rest.is_empty() { LAST_PART } else { PART }, &part)?;
            self.unacknowledged += 1;
            if !rest.is_empty() {
                self.waiting.push_front(rest);
            }
        }
        Ok(())
    }

    fn send_record(&mut self, kind: u8, body: &[u8]) -> Result<(), Error> {
        let record = [&[kind], body].concat();
        let mut frame = vec![0; record.len() + TAG_BYTES];
        self.noise.write_message(&record, &mut frame)?;
        self.transport.send(frame)
    }
}

#[cfg(test)]
mod tests {
    use serde_bytes::ByteBuf;
    use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

    use super::*;
    use crate::{Identity, accept, connect};

    struct Pipe(UnboundedSender<Bytes>, UnboundedReceiver<Bytes>);

    impl Transport for Pipe {
        fn send(&mut self, frame: Vec<u8>) -> Result<(), Error> {
            assert!(frame.len() <= Channel::<Self>::MAX_FRAME_BYTES);
            self.0.send(frame.into()).map_err(|_| Error::Closed)
        }

        async fn receive(&mut self) -> Result<Bytes, Error> {
            self.1.recv().await.ok_or(Error::Closed)
        }
    }

    async fn pair() -> (Channel<Pipe>, Channel<Pipe>) {
        let ((up, from_below), (down, from_above)) = (unbounded_channel(), unbounded_channel());
        let (minion, master) = (Identity::generate(), Identity::generate());
        let vet = |key| (key == master.public()).then_some(()).ok_or(Error::Forged);
        let (near, far) = tokio::join!(
            connect(Pipe(up, from_above), &minion, vet, &"web1"),
            accept::<_, String>(Pipe(down, from_below), &master),
        );
        let (far, key, hello) = far.unwrap();
        assert_eq!((key, hello.as_str()), (minion.public(), "web1"));
        (near.unwrap(), far)
    }

    #[tokio::test]
    async fn a_small_message_overtakes_a_large_one() {
        let (mut near, mut far) = pair().await;
        // Longer than LZ4 looks back, so that it stays large.
        let large = ByteBuf::from(brine_model::random_bytes::<70_000>().repeat(15));
        let small = ByteBuf::from(*b"ping");
        near.send(&large).unwrap();
        near.send(&small).unwrap();
        let mut received: Vec<ByteBuf> = Vec::new();
        while received.len() < 2 {
            tokio::select! {
                message = far.receive::<ByteBuf>() => received.extend(message.unwrap()),
                nothing = near.receive::<()>() => assert!(nothing.unwrap().is_none()),
            }
        }
        assert!(received == [small, large]);
    }

    #[tokio::test]
    async fn a_replayed_record_ends_the_session() {
        let (mut near, mut far) = pair().await;
        near.send(&"once").unwrap();
        let frame = far.transport().receive().await.unwrap();
        near.transport().send(frame.to_vec()).unwrap();
        near.transport().send(frame.to_vec()).unwrap();
        assert_eq!(far.receive::<String>().await.unwrap().unwrap(), "once");
        assert!(matches!(far.receive::<String>().await, Err(Error::Forged)));
    }

    #[tokio::test]
    async fn a_message_of_an_unknown_kind_is_passed_over() {
        let (mut near, mut far) = pair().await;
        near.send(&"from a later version").unwrap();
        near.send(&7).unwrap();
        assert_eq!(far.receive::<u8>().await.unwrap(), None);
        assert_eq!(far.receive::<u8>().await.unwrap(), Some(7));
    }

    #[tokio::test]
    async fn only_so_many_large_messages_wait() {
        let (mut near, _far) = pair().await;
        let two_parts = ByteBuf::from(brine_model::random_bytes::<PART_BYTES>());
        for _ in 0..WINDOW_PARTS / 2 + MAX_WAITING_MESSAGES {
            near.send(&two_parts).unwrap();
        }
        assert!(matches!(near.send(&two_parts), Err(Error::Stalled)));
    }

    #[tokio::test]
    async fn parts_add_up_to_no_more_than_a_message() {
        let (mut near, mut far) = pair().await;
        let part = vec![0; PART_BYTES];
        for _ in 0..MAX_MESSAGE_BYTES / PART_BYTES {
            near.send_record(PART, &part).unwrap();
            assert!(far.receive::<()>().await.unwrap().is_none());
        }
        near.send_record(PART, &part).unwrap();
        assert!(matches!(far.receive::<()>().await, Err(Error::TooLarge { .. })));
    }
}
