//! Messages of any size over a Noise session, where a large one never holds up a small one.
//!
//! A message that fits in one record leaves at once. A larger one leaves in parts, of which only
//! a few may be unacknowledged, so small messages can overtake it. The side that dialled first
//! announces its size and waits to be invited, so a listener decides how many arrive at once.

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

/// With the byte that says how it is packed.
const MAX_PACKED_BYTES: usize = MAX_MESSAGE_BYTES + 1;

/// Large messages that may wait for a peer that acknowledges nothing.
const MAX_WAITING_MESSAGES: usize = 64;

const WHOLE: u8 = 0;
const PART: u8 = 1;
const LAST_PART: u8 = 2;
const PART_RECEIVED: u8 = 3;
const ANNOUNCEMENT: u8 = 4;
const INVITATION: u8 = 5;

pub struct Channel<T> {
    transport: T,
    noise: TransportState,
    waiting: VecDeque<Bytes>,
    unacknowledged: usize,
    arriving: Vec<u8>,
    upload: Upload,
}

/// Where the dialling side's next large message stands, with its size.
#[derive(Clone, Copy, PartialEq)]
enum Upload {
    None,
    Announced(usize),
    Invited(usize),
}

impl<T: Transport> Channel<T> {
    pub const MAX_FRAME_BYTES: usize = 1 + PART_BYTES + TAG_BYTES;

    pub(crate) fn new(transport: T, noise: TransportState) -> Self {
        let (waiting, unacknowledged, arriving) = Default::default();
        Self { transport, noise, waiting, unacknowledged, arriving, upload: Upload::None }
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

    /// The size of a large message that waits for the listener to [`Self::invite`] it.
    pub fn announced(&self) -> Option<usize> {
        match self.upload {
            Upload::Announced(bytes) => Some(bytes),
            Upload::None | Upload::Invited(_) => None,
        }
    }

    pub fn invite(&mut self) -> Result<(), Error> {
        self.note_invitation()?;
        self.send_record(INVITATION, &[])
    }

    /// From the invitation until the last part.
    pub fn is_uploading(&self) -> bool {
        matches!(self.upload, Upload::Invited(_))
    }

    /// The next message, or `None` for a record that is only a sign of life: a part of a message,
    /// or a message of a kind that this version lacks. Safe to cancel.
    pub async fn receive<M: DeserializeOwned>(&mut self) -> Result<Option<M>, Error> {
        let frame = self.transport.receive().await?;
        let mut record = vec![0; frame.len()];
        let length = self.noise.read_message(&frame, &mut record)?;
        let message = match record[..length].split_first() {
            Some((&WHOLE, packed)) => unpack(packed),
            Some((&PART, part)) => return self.take_part(part).map(|()| None),
            Some((&LAST_PART, part)) => {
                self.take_part(part)?;
                if !self.has_dialled() {
                    self.upload = Upload::None;
                }
                unpack(&std::mem::take(&mut self.arriving))
            }
            Some((&ANNOUNCEMENT, size)) if !self.has_dialled() => {
                return self.note_announcement(size).map(|()| None);
            }
            Some((&INVITATION, _)) if self.has_dialled() => {
                self.note_invitation()?;
                return self.fill_window().map(|()| None);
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

    fn has_dialled(&self) -> bool {
        self.noise.is_initiator()
    }

    fn note_announcement(&mut self, size: &[u8]) -> Result<(), Error> {
        let size = size.try_into().ok().filter(|_| self.upload == Upload::None);
        let size = size.ok_or(Error::Protocol("an announcement is damaged, or out of turn"))?;
        self.upload = Upload::Announced(check_size(u64::from_be_bytes(size), MAX_PACKED_BYTES)?);
        Ok(())
    }

    fn note_invitation(&mut self) -> Result<(), Error> {
        let bytes = self.announced().ok_or(Error::Protocol("nothing has been announced"))?;
        self.upload = Upload::Invited(bytes);
        Ok(())
    }

    fn take_part(&mut self, part: &[u8]) -> Result<(), Error> {
        let limit = match self.upload {
            _ if self.has_dialled() => MAX_PACKED_BYTES,
            Upload::Invited(bytes) => bytes,
            _ => return Err(Error::Protocol("a large message has come uninvited")),
        };
        check_size((self.arriving.len() + part.len()) as u64, limit)?;
        self.arriving.extend_from_slice(part);
        self.send_record(PART_RECEIVED, &[])
    }

    fn fill_window(&mut self) -> Result<(), Error> {
        while self.unacknowledged < WINDOW_PARTS
            && self.may_send_parts()?
            && let Some(mut rest) = self.waiting.pop_front()
        {
            let part = rest.split_to(rest.len().min(PART_BYTES));
            self.send_record(if rest.is_empty() { LAST_PART } else { PART }, &part)?;
            self.unacknowledged += 1;
            if !rest.is_empty() {
                self.waiting.push_front(rest);
            } else if self.has_dialled() {
                self.upload = Upload::None;
            }
        }
        Ok(())
    }

    /// Announces the next message, if that is what it waits for.
    fn may_send_parts(&mut self) -> Result<bool, Error> {
        if !self.has_dialled() {
            return Ok(true);
        }
        if let (Upload::None, Some(bytes)) = (self.upload, self.waiting.front().map(Bytes::len)) {
            self.upload = Upload::Announced(bytes);
            self.send_record(ANNOUNCEMENT, &(bytes as u64).to_be_bytes())?;
        }
        Ok(self.is_uploading())
    }

    fn send_record(&mut self, kind: u8, body: &[u8]) -> Result<(), Error> {
        let record = [&[kind], body].concat();
        let mut frame = vec![0; record.len() + TAG_BYTES];
        self.noise.write_message(&record, &mut frame)?;
        self.transport.send(frame)
    }
}

#[cfg(test)]
mod tests;
