//! Events from below. A minion's keeps its tag; any other is marked as the syndic's word.

use std::sync::Arc;

use anyhow::Result;
use brine_model::{JobId, MinionId};
use brine_protocol::{Event, EventKind, Packed};
use brine_value::{Map, Value, map};

use super::minions::{is_below, reserved_root};
use crate::Master;

/// Enough for an id and a digest with a few syndics before them.
const MAX_KEY_BYTES: usize = 2048;

impl Master {
    pub async fn take_events_from_below(
        &self,
        syndic: &MinionId,
        batch: JobId,
        events: Vec<Arc<Event>>,
    ) -> Result<()> {
        if self.senders.has_sent(syndic, batch) {
            return Ok(self.store.flush().await?);
        }
        let admit = |event: &Arc<Event>| {
            let admitted = self.admit_from_below(syndic, event);
            admitted
                .inspect_err(|error| tracing::warn!("An event of {syndic} is lost: {error}"))
                .ok()
        };
        let fired = events.iter().filter_map(admit).map(|event| self.store.fire(event));
        self.senders.fire_once(syndic, batch, futures::future::try_join_all(fired)).await?;
        Ok(())
    }

    fn admit_from_below(&self, syndic: &MinionId, event: &Event) -> Result<Event> {
        let Value::Map(mut data) = self.admit_event(&event.tag, &event.data)? else {
            anyhow::bail!("its data is no mapping")
        };
        anyhow::ensure!(event.key.len() <= MAX_KEY_BYTES, "its key is too long");
        let (tag, key) = match self.origin(syndic, &event.tag, &data) {
            // The same through either of two syndics, and like no key of another minion.
            Some(minion) if event.key.ends_with(&format!("/{minion}")) => {
                (event.tag.clone(), event.key.clone())
            }
            Some(minion) => (event.tag.clone(), format!("{}/{minion}", event.key)),
            None => {
                (format!("syndic/{syndic}/{}", event.tag), format!("syndic/{syndic}/{}", event.key))
            }
        };
        data.extend(map! { "_syndic" => syndic.as_str() });
        let data = Packed::new(&data.into());
        Ok(Event { kind: EventKind::Event, key, tag, time: event.time, data })
    }

    /// The minion that the event is from, if the syndic may speak for it and it may use that tag.
    fn origin<'a>(&self, syndic: &MinionId, tag: &str, data: &'a Map) -> Option<&'a str> {
        let minion = data.get("id")?.as_str().filter(|id| self.may_claim(syndic, id))?;
        let is_its_own = reserved_root(tag).is_none()
            || is_below(tag, &format!("salt/beacon/{minion}"))
            || tag == format!("salt/minion/{minion}/start");
        (is_its_own && !data.contains_key("_user")).then_some(minion)
    }
}
