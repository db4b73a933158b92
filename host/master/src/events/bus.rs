//! Handing events to subscribers. None of them can make the sender wait.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use brine_config::EventConfig;
use brine_model::Shared;
use brine_protocol::Event;
use brine_protocol::operator::Heard;
use brine_value::glob;
use tokio::sync::{Notify, watch};

/// What may wait for one subscriber, besides the event that takes it past this.
const MAX_WAITING_BYTES: usize = 8 << 20;
const OVERHEAD_BYTES: usize = 256;

#[derive(Default)]
pub struct Bus {
    pub config: EventConfig,
    mailboxes: Shared<Vec<Arc<Mailbox>>>,
    pub(super) returners: BTreeMap<String, Returner>,
}

pub(super) struct Returner {
    /// Records that were queued since it was last woken.
    pub fresh: watch::Sender<u32>,
    pub error: Shared<Option<String>>,
}

pub struct Subscription<'a> {
    bus: &'a Bus,
    mailbox: Arc<Mailbox>,
}

struct Mailbox {
    tags: Vec<String>,
    waiting: Shared<Waiting>,
    filled: Notify,
}

#[derive(Default)]
struct Waiting {
    items: VecDeque<Heard>,
    bytes: usize,
}

impl Bus {
    pub fn new(config: EventConfig) -> Self {
        let returner = || Returner { fresh: watch::Sender::new(0), error: Shared::default() };
        let returners = config.returners.iter().map(|name| (name.clone(), returner())).collect();
        Self { config, mailboxes: Shared::default(), returners }
    }

    pub fn has_listeners(&self) -> bool {
        !self.returners.is_empty() || !self.mailboxes.lock().is_empty()
    }

    /// `tags` are globs, of which one must match.
    pub fn subscribe(&self, tags: Vec<String>) -> Subscription<'_> {
        let mailbox = Arc::new(Mailbox { tags, waiting: Shared::default(), filled: Notify::new() });
        self.mailboxes.lock().push(mailbox.clone());
        Subscription { bus: self, mailbox }
    }

    /// For the store and a cluster's log alone, once the event is in returners' queues. Others use its `fire`.
    pub fn show(&self, event: Event) {
        if self.config.is_returned(&event.tag) {
            for returner in self.returners.values() {
                returner.fresh.send_modify(|count| *count = count.saturating_add(1));
            }
        }
        let event = Arc::new(event);
        for mailbox in self.mailboxes.lock().iter() {
            if mailbox.tags.iter().any(|pattern| glob::matches(pattern, &event.tag)) {
                mailbox.waiting.lock().push(&event);
                mailbox.filled.notify_one();
            }
        }
    }

    /// Tells every subscriber that some events, of unknown number, have passed it by.
    pub fn confess_gap(&self) {
        for mailbox in self.mailboxes.lock().iter() {
            mailbox.waiting.lock().items.push_back(Heard::Missed(1));
            mailbox.filled.notify_one();
        }
    }
}

impl Subscription<'_> {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Heard {
        loop {
            if let Some(item) = self.mailbox.waiting.lock().pop() {
                return item;
            }
            self.mailbox.filled.notified().await;
        }
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        self.bus.mailboxes.lock().retain(|mailbox| !Arc::ptr_eq(mailbox, &self.mailbox));
    }
}

impl Waiting {
    fn push(&mut self, event: &Arc<Event>) {
        if self.bytes < MAX_WAITING_BYTES {
            self.bytes += weight(event);
            self.items.push_back(Heard::Event(event.clone()));
        } else if let Some(Heard::Missed(count)) = self.items.back_mut() {
            *count += 1;
        } else {
            self.items.push_back(Heard::Missed(1));
        }
    }

    fn pop(&mut self) -> Option<Heard> {
        let item = self.items.pop_front()?;
        if let Heard::Event(event) = &item {
            self.bytes -= weight(event);
        }
        Some(item)
    }
}

fn weight(event: &Event) -> usize {
    OVERHEAD_BYTES + event.tag.len() + event.data.0.len()
}

#[cfg(test)]
mod tests {
    use brine_value::map;
    use futures::FutureExt;

    use super::*;

    #[test]
    fn what_waits_for_a_subscriber_is_bounded() {
        let bus = Bus::default();
        let mut subscription = bus.subscribe(vec!["*".to_owned()]);
        (0..20).for_each(|_| bus.show(Event::new("tag", map! { "text" => "x".repeat(1 << 20) })));
        let heard = Vec::from_iter(std::iter::from_fn(|| subscription.next().now_or_never()));
        assert!(matches!(heard[8..], [Heard::Missed(12)]));
    }
}
