//! A minion that sends exactly the requests that it is told to.

use brine_model::BootTime;
use brine_protocol::Packed;
use brine_protocol::link::{
    Admission, FromMinion, Hello, Ready, Request, Response, Role, ToMinion,
};
use brine_registry::Interfaces;
use brine_value::{Value, map};
use brine_wire::client::Dealer;
use brine_wire::{Channel, Identity};

use super::{Fleet, REQUEST_PORT};

pub struct Scripted(Channel<Dealer>);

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
        let hello = Hello { version, id, role, release, handover: None };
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

    /// Of a chunk, the answer is its length.
    pub async fn ask(&mut self, request: Request) -> Result<Value, String> {
        self.0.send(&FromMinion::Request(0, request)).unwrap();
        loop {
            if let Some(ToMinion::Response(_, answer)) = self.0.receive().await.unwrap() {
                return answer.map(|answer| match answer {
                    Response::Value(value) => value.unpack().unwrap(),
                    Response::Chunk(chunk) => Value::Int(chunk.len() as i128),
                    _ => Value::Null,
                });
            }
        }
    }
}
