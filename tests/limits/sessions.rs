//! What costs a peer its connection.

use std::net::TcpStream;

use brine_model::BootTime;
use brine_protocol::Packed;
use brine_protocol::link::{
    Admission, FromMinion, Hello, Readiness, Ready, Request, Role, ToMinion,
};
use brine_registry::Interfaces;
use brine_value::map;
use brine_wire::client::Dealer;
use brine_wire::{Channel, Error, Identity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::time::timeout;

use crate::harness::scripted::Scripted;
use crate::harness::{Fleet, PATIENCE};

/// As far as the master's first word, if it has one.
async fn greet(fleet: &Fleet, release: &str) -> (Channel<Dealer>, Option<Admission>) {
    let identity = Identity::load_or_create(&fleet.path("web1/scripted.key")).unwrap();
    let hello = Hello {
        version: brine_protocol::VERSION,
        id: "web1".parse().unwrap(),
        role: Role::Caller,
        release: release.to_owned(),
        handover: None,
    };
    let dealer = Dealer::connect(fleet.request_port()).await.unwrap();
    let connecting = brine_wire::connect::<_, Error>(dealer, &identity, |_| Ok(()), &hello);
    let mut channel = connecting.await.unwrap();
    let admission = channel.receive().await.ok().flatten();
    (channel, admission)
}

async fn await_end(mut channel: Channel<Dealer>) {
    let end = async { while channel.receive::<ToMinion>().await.is_ok() {} };
    timeout(PATIENCE, end).await.expect("the connection stays open");
}

fn ready(grain: &str, pillarenv: &str) -> FromMinion {
    FromMinion::Ready(Box::new(Ready {
        clock: BootTime::now(),
        grains: Packed::new(&map! { "note" => grain }.into()),
        pillarenv: Some(pillarenv.to_owned()),
        interfaces: Interfaces::of_this_host(),
        held_set: None,
        jobs: Vec::new(),
        resumed: false,
    }))
}

#[tokio::test]
async fn strangers_past_the_limit_push_out_the_oldest() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    let fleet = Fleet::new();
    let _master = fleet.master("heartbeat_interval: 3600");
    let (oldest, admission) = greet(&fleet, "").await;
    assert!(matches!(admission, Some(Admission::Waiting { .. })));
    let _others =
        Vec::from_iter((0..1024).map(|_| TcpStream::connect(fleet.request_port()).unwrap()));
    await_end(oldest).await;
}

#[tokio::test]
async fn an_id_has_only_so_many_sessions() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True");
    let mut sessions = Vec::new();
    for _ in 0..32 {
        sessions.push(Scripted::connect(&fleet, "web1").await);
    }
    assert!(greet(&fleet, "").await.1.is_none());
    master.await_log("its id has too many sessions");
    Scripted::connect(&fleet, "web2").await;
}

#[tokio::test]
async fn a_minion_that_says_too_much_loses_its_session() {
    let fleet = Fleet::new();
    let master = fleet.master("auto_accept: True\nheartbeat_interval: 3600\nminion_event_rate: 1");
    assert!(greet(&fleet, &"1".repeat(64)).await.1.is_some());
    assert!(greet(&fleet, &"1".repeat(65)).await.1.is_none());

    let report = |count: usize, state: Readiness| {
        let module = |number| (format!("m{number}").parse().unwrap(), state.clone());
        vec![ready("", ""), FromMinion::Modules((0..count).map(module).collect())]
    };
    // Past the burst, each of these waits for its turn at the disk.
    let paced = |number| {
        let entries = Packed::new(&map! {}.into());
        FromMinion::Request(number, Request::MineSet { entries, clear: false })
    };
    for (messages, why) in [
        (vec![ready(&"x".repeat(1 << 20), "")], "the grains are over the limit of 1048576 bytes"),
        (vec![ready("", &"x".repeat(16 << 10))], "its introduction is over 16384 bytes"),
        (report(1025, Readiness::NotFetched), "it reports on more than 1024 modules"),
        (report(1, Readiness::Refused("x".repeat(1025))), "a reason of more than 1024 bytes"),
        ([ready("", "")].into_iter().chain((0..200).map(paced)).collect(), "64 requests open"),
    ] {
        let (mut channel, _) = greet(&fleet, "").await;
        messages.iter().for_each(|message| channel.send(message).unwrap());
        await_end(channel).await;
        master.await_log(why);
    }
}
