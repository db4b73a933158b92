//! Events. They start in the store, which queues them for returners and then shows them here.

mod bus;
mod minions;
mod presence;
mod returners;
mod syndics;

pub use bus::Bus;
pub use minions::Senders;
pub use returners::EventReturn;

use anyhow::{Result, ensure};
use brine_protocol::{MAX_TAG_BYTES, Packed};
use brine_value::Value;

use crate::Master;

impl Master {
    /// The data of an event from outside, if the event is within bounds.
    pub fn admit_event(&self, tag: &str, data: &Packed) -> Result<Value> {
        ensure!(
            (1..=MAX_TAG_BYTES).contains(&tag.len()) && !tag.contains(char::is_control),
            "a tag has from 1 to {MAX_TAG_BYTES} bytes, and no control characters"
        );
        let (bytes, limit) = (data.0.len(), self.config.events.max_bytes);
        ensure!(
            bytes <= limit,
            "the event has {bytes} bytes, and the master's `max_event_size` is {limit}"
        );
        Ok(data.unpack()?)
    }
}
