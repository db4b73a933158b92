//! Both ends of the bus: a subscriber, and a minion's request to send an event.

use brine_model::JobId;
use brine_protocol::Packed;
use brine_protocol::link::Request;
use brine_value::Value;

use crate::harness::{BRINE, Daemon, Fleet, eventually};

/// `brine run state.event`
pub struct Watcher(pub Daemon);

impl Watcher {
    pub fn start(fleet: &Fleet, words: &[&str]) -> Self {
        let mut command = fleet.command(BRINE);
        command.args(["run", "-l", "info", "state.event"]).args(words);
        let watcher = Daemon::start(&mut command, fleet.path(&format!("{}.log", JobId::random())));
        watcher.await_log("Listening for events");
        Self(watcher)
    }

    /// The data of each event so far whose tag matches, without its time.
    pub fn all(&self, tags: &str) -> Vec<serde_json::Value> {
        let log = self.0.log();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let events = whole_lines.filter_map(|line| line.split_once('\t'));
        let timeless = |(_, data)| {
            let mut data: serde_json::Value = serde_json::from_str(data).unwrap();
            let stamp = data.as_object_mut().unwrap().remove("_stamp").unwrap();
            stamp.as_str().unwrap().parse::<jiff::civil::DateTime>().unwrap();
            data
        };
        events.filter(|(tag, _)| brine_value::glob::matches(tags, tag)).map(timeless).collect()
    }

    #[track_caller]
    pub fn first(&self, tags: &str) -> serde_json::Value {
        eventually(&format!("an event {tags}"), || !self.all(tags).is_empty());
        self.all(tags).remove(0)
    }
}

pub fn event(tag: &str, data: impl Into<Value>) -> Request {
    Request::Event { id: JobId::random(), tag: tag.to_owned(), data: Packed::new(&data.into()) }
}
