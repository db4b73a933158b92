//! Both ends of the bus: a subscriber, and a minion that sends exactly the requests it is told to.

use brine_model::{BootTime, JobId};
use brine_protocol::Packed;
use brine_protocol::link::{
    Admission, FromMinion, Hello, Ready, Request, Response, Role, ToMinion,
};
use brine_registry::Interfaces;
use brine_value::{Value, map};
use brine_wire::client::Dealer;
use brine_wire::{Channel, Identity};

use crate::harness::{BRINE, Daemon, Fleet, REQUEST_PORT, eventually};

/// `brine run state.event`
pub struct Watcher(pub Daemon);

pub struct Scripted(Channel<Dealer>);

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

impl Scripted {
    /// The master must accept keys by itself.
    pub async fn connect(fleet: &Fleet, id: &str) -> Self {
        Self::connect_as(fleet, id, Role::Caller).await
    }

    /// It never subscribes, so a role that should has ten seconds.
    pub async fn connect_as(fleet: &Fleet, id: &str, role: Role) -> Self {
        let identity =
            Identity::load_or_create(&fleet.path(&format!("{id}/scripted.key"))).unwrap();
        let dealer = Dealer::connect(fleet.port(REQUEST_PORT)).await.unwrap();
        let (version, id, release) = (brine_protocol::VERSION, id.parse().unwrap(), String::new());
        let hello = Hello { version, id, role, release };
        let any_master = |_| Ok::<_, brine_wire::Error>(());
        let mut channel = brine_wire::connect(dealer, &identity, any_master, &hello).await.unwrap();
        assert!(matches!(channel.receive().await.unwrap(), Some(Admission::Welcome(_))));
        let ready = Ready {
            clock: BootTime::now(),
            grains: Packed::new(&map! {}.into()),
            pillarenv: None,
            interfaces: Interfaces::of_this_host(),
            held_set: None,
            jobs: Vec::new(),
            resumed: false,
        };
        channel.send(&FromMinion::Ready(Box::new(ready))).unwrap();
        assert!(matches!(channel.receive().await.unwrap(), Some(ToMinion::Introduced)));
        Self(channel)
    }

    pub async fn ask(&mut self, request: Request) -> Result<Value, String> {
        self.0.send(&FromMinion::Request(0, request)).unwrap();
        loop {
            if let Some(ToMinion::Response(_, answer)) = self.0.receive().await.unwrap() {
                return answer.map(|answer| match answer {
                    Response::Value(value) => value.unpack().unwrap(),
                    _ => Value::Null,
                });
            }
        }
    }
}

pub fn event(tag: &str, data: impl Into<Value>) -> Request {
    Request::Event { id: JobId::random(), tag: tag.to_owned(), data: Packed::new(&data.into()) }
}
