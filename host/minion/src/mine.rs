//! Changes to the mine that one master has not confirmed yet.

use brine_model::Shared;
use brine_protocol::Packed;
use brine_protocol::link::Request;
use brine_value::Map;
use tokio::sync::{Mutex, Notify};

use crate::source::{Source, SourceError};

/// For a master that is away. The names that were changed longest ago make room.
const MAX_WAITING_NAMES: usize = 1024;

#[derive(Default)]
pub struct Backlog {
    changes: Shared<Changes>,
    sending: Mutex<()>,
    pub has_news: Notify,
}

#[derive(Clone, Default, PartialEq)]
struct Changes {
    entries: Map,
    clear: bool,
}

impl Backlog {
    /// With `clear`, all other entries go.
    pub fn add(&self, entries: &Map, clear: bool) {
        let mut changes = self.changes.lock();
        changes.clear |= clear;
        changes.entries.retain(|name, _| !clear && !entries.contains_key(name));
        changes.entries.extend(entries.clone());
        let excess = changes.entries.len().saturating_sub(MAX_WAITING_NAMES);
        changes.entries.drain(..excess);
    }

    /// The changes wait on unless the master has answered.
    pub async fn send(&self, master: &dyn Source) -> Result<(), SourceError> {
        let _sending = self.sending.lock().await;
        let sent = self.changes.lock().clone();
        if sent == Changes::default() {
            return Ok(());
        }
        let entries = Packed::new(&sent.entries.clone().into());
        let answer = master.ask(Request::MineSet { entries, clear: sent.clear }).await;
        let mut changes = self.changes.lock();
        if *changes == sent && !matches!(answer, Err(SourceError::Unreachable)) {
            *changes = Changes::default();
        }
        answer.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    #[test]
    fn the_mines_backlog_keeps_the_latest_names() {
        let backlog = Backlog::default();
        backlog.add(&map! { "oldest" => 1 }, false);
        backlog.add(&(0..1024).map(|number| (number.into(), true.into())).collect(), false);
        let changes = backlog.changes.lock();
        assert!(changes.entries.len() == 1024 && !changes.entries.contains_key("oldest"));
    }
}
