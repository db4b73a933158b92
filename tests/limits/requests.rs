//! What costs a minion only that request.

use brine_protocol::Packed;
use brine_protocol::link::Request;
use brine_value::{Map, Value, map};
use futures::future::join_all;

use crate::events::peers::event;
use crate::harness::scripted::Scripted;
use crate::harness::{Fleet, eventually};

fn mine(names: impl IntoIterator<Item = String>, entry: &Map) -> Request {
    let entries: Map = names.into_iter().map(|name| (name.into(), entry.clone().into())).collect();
    Request::MineSet { entries: Packed::new(&entries.into()), clear: false }
}

#[tokio::test]
async fn events_and_mine_entries_are_taken_up_to_their_limits() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nminion_event_rate: 100000");
    let text = |bytes| "x".repeat(bytes);
    let (small, full) = (map! { "value" => 1 }, "may have 256 entries and 4194304 bytes");
    let numbered = |numbers: std::ops::Range<u32>| mine(numbers.map(|it| it.to_string()), &small);
    let one = |name: &str, entry| mine([name.to_owned()], &entry);
    let readers = |bytes| one("a", map! { "allow_tgt" => text(bytes), "allow_tgt_type" => "list" });
    let cases = [
        (event(&text(1024), 1), event(&text(1025), 1), "a tag has from 1 to 1024 bytes"),
        (event("a", text(1_000_000)), event("a", text(1 << 20)), "`max_event_size` is 1048576"),
        (numbered(0..256), numbered(256..257), full),
        (
            one("a", map! { "value" => text(3 << 20) }),
            one("b", map! { "value" => text(1 << 20) }),
            full,
        ),
        (one(&text(255), small.clone()), one(&text(256), small.clone()), "255 bytes at most"),
        (readers(255), readers((16 << 10) + 1), "it has over 16384 bytes"),
    ];
    for (number, (within, beyond, why)) in cases.into_iter().enumerate() {
        let mut minion = Scripted::connect(&fleet, &format!("web{number}")).await;
        assert_eq!(minion.ask(within).await, Ok(Value::Null), "{why}");
        let refusal = minion.ask(beyond).await.unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[tokio::test]
async fn a_pillar_past_the_limit_is_not_sent() {
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [a, b]}");
    for name in ["a", "b"] {
        let (text, copies) = ("x".repeat(64 << 10), ["*text"; 520].join(", "));
        let file = format!("master/srv/pillar/{name}.sls");
        fleet.write(&file, format!("{name}: [&text {text}, {copies}]"));
    }
    let _master = fleet.master("auto_accept: True");
    let refusal = Scripted::connect(&fleet, "web1").await.ask(Request::Pillar).await.unwrap_err();
    assert!(refusal.contains("the pillar is over the limit of 67108864 bytes"), "{refusal}");
}

#[tokio::test(flavor = "multi_thread")]
async fn only_so_many_pillars_are_compiled_at_once() {
    let fleet = Fleet::new();
    fleet.write("gate", fleet.gated_command());
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [slow]}");
    let call = format!("salt['cmd.run']('sh {}')", fleet.at("gate"));
    fleet.write("master/srv/pillar/slow.sls", format!("word: {{{{ {call} }}}}"));
    let _master = fleet.master("auto_accept: True");
    let mut asked = Vec::new();
    for number in 0..12 {
        let mut minion = Scripted::connect(&fleet, &format!("web{number}")).await;
        asked.push(tokio::spawn(async move { minion.ask(Request::Pillar).await }));
    }
    let started = || fleet.read("runs").lines().count();
    eventually("the first to start", || started() >= 8);
    fleet.brine(&["run", "manage.present"]).ok();
    assert_eq!(started(), 8);
    fleet.write("go", "");
    assert!(join_all(asked).await.into_iter().all(|answer| answer.unwrap().is_ok()));
    assert_eq!(started(), 12);
}
