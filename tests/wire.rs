//! The two ports, as strangers and eavesdroppers find them.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use brine_value::map;
use brine_wire::client::Dealer;
use brine_wire::{Error, Identity};

use crate::harness::guests::contains;
use crate::harness::relay::Relay;
use crate::harness::{Fleet, PATIENCE, PUBLISH_PORT, REQUEST_PORT, checkout, from_venv, run};

pub fn greeting_and_ready(socket_type: &str) -> Vec<u8> {
    let mut greeting = [0; 64];
    greeting[..16].copy_from_slice(b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL");
    let ready =
        [b"\x05READY\x0bSocket-Type\0\0\0", &[socket_type.len() as u8][..], socket_type.as_bytes()]
            .concat();
    [&greeting[..], &[4, ready.len() as u8], &ready].concat()
}

/// Sends the bytes, and returns all that the master says before it hangs up.
fn exchange(fleet: &Fleet, port: u16, bytes: &[u8]) -> Vec<u8> {
    let mut stream = TcpStream::connect(fleet.port(port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    // It may hang up before it has read everything.
    let _ = stream.write_all(bytes);
    let mut heard = Vec::new();
    let ended = stream.read_to_end(&mut heard);
    assert!(ended.is_ok() || ended.is_err_and(|error| error.kind() == ErrorKind::ConnectionReset));
    heard
}

#[test]
fn garbage_huge_frames_and_silence_cost_only_that_connection() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    let terabyte = [2, 0, 0, 1, 0, 0, 0, 0, 0];
    std::thread::scope(|scope| {
        for (port, socket_type) in [(PUBLISH_PORT, "SUB"), (REQUEST_PORT, "DEALER")] {
            let ready = greeting_and_ready(socket_type);
            for bytes in [
                Vec::new(),
                ready.clone(),
                b"GET / HTTP/1.1\r\n\r\n".to_vec(),
                vec![0xff; 100_000],
                [&ready[..64], &terabyte].concat(),
                [&ready[..], &terabyte].concat(),
                [&ready[..], &[1, 1, b'x'].repeat(50_000)].concat(),
                [&ready[..], b"\x00\x07BRINE\x01x"].concat(),
            ] {
                let fleet = &fleet;
                scope.spawn(move || exchange(fleet, port, &bytes));
            }
        }
        fleet.result("web1", &["test.ping"]);
    });
    fleet.result("web1", &["test.ping"]);
    assert!(!minion.log().contains("No session"));
}

#[test]
fn with_the_publish_port_cut_no_job_arrives() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nheartbeat_interval: 1");
    let relay = Relay::to(fleet.port(PUBLISH_PORT));
    let minion = fleet.minion("web1", &format!("publish_port: {}", relay.address.port()));
    fleet.await_minion("web1");

    relay.to_minion.lose(true);
    let lost = fleet.brine(&[
        "web1",
        "cmd.run",
        &format!("touch {}", fleet.at("ran")),
        "-t",
        "2",
        "--show-jid",
    ]);
    let lost = lost.exits(1).says("Minion did not return. [No response]\n    contact lost: ");
    minion.await_log("its publish port went silent");

    relay.to_minion.lose(false);
    fleet.result("web1", &["cmd.run", "true"]);
    assert!(!fleet.path("ran").exists());
    // Now the minion's journal can say for certain.
    assert_eq!(fleet.state(&lost.jid(), "web1"), "not delivered");
}

#[test]
fn a_job_reaches_its_target_and_nobody_else() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nheartbeat_interval: 3600");
    let [to_web1, to_web2, requests] =
        [PUBLISH_PORT, PUBLISH_PORT, REQUEST_PORT].map(|port| Relay::to(fleet.port(port)));
    let _web1 = fleet.minion(
        "web1",
        &format!("publish_port: {}\nmaster: {}", to_web1.address.port(), requests.address),
    );
    let _web2 = fleet.minion("web2", &format!("publish_port: {}", to_web2.address.port()));
    ["web1", "web2"].iter().for_each(|id| fleet.await_minion(id));
    fleet.brine(&["*", "test.ping"]).ok();
    let (web1_had, web2_had) = (to_web1.to_minion.seen().len(), to_web2.to_minion.seen().len());

    assert_eq!(fleet.result("web1", &["test.echo", "for-web1-only"]), "for-web1-only");
    assert!(to_web1.to_minion.seen().len() > web1_had);
    assert_eq!(to_web2.to_minion.seen().len(), web2_had);
    for lane in [&to_web1.to_minion, &requests.to_master] {
        assert!(!contains(&lane.seen(), "for-web1-only") && !contains(&lane.seen(), "web1"));
    }

    // One subscriber asks for everything; another repeats, byte for byte, what web1 said.
    let everything = [&greeting_and_ready("SUB")[..], &[0, 1, 1]].concat();
    for subscription in [everything, to_web1.to_master.seen()] {
        assert_eq!(exchange(&fleet, PUBLISH_PORT, &subscription), greeting_and_ready("PUB"));
    }
    fleet.result("web1", &["test.ping"]);
}

#[tokio::test]
async fn an_id_that_is_a_path_is_turned_away() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    for (id, is_welcome) in [("../../escape", false), ("/etc/passwd", false), ("plain", true)] {
        let dealer = Dealer::connect(fleet.port(REQUEST_PORT)).await.unwrap();
        let hello = map! { "version" => 1, "id" => id, "role" => "minion", "release" => "", "from_the_future" => true };
        let mut channel =
            brine_wire::connect::<_, Error>(dealer, &Identity::generate(), |_| Ok(()), &hello)
                .await
                .unwrap();
        assert_eq!(channel.receive::<brine_value::Value>().await.is_ok(), is_welcome, "{id}");
    }
    assert_eq!(fleet.brine(&["key", "-l", "acc"]).ok().stdout, "Accepted Keys:\nplain\n");
}

#[test]
#[ignore = "needs libzmq, through pyzmq"]
fn libzmq_completes_an_exchange_with_the_listener() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    let mut python = fleet.command(from_venv("python"));
    python
        .arg(checkout().join("tests/peers/libzmq_client.py"))
        .arg(fleet.port(REQUEST_PORT).to_string());
    python
        .arg(fleet.port(PUBLISH_PORT).to_string())
        .arg(fleet.path("master/var/run/brine/master/operator.ipc"));
    let expected = "noise answer: 96 bytes\nalive after pings: True\nsubscriber: handshake done, nothing received\nweb1: done\n";
    assert_eq!(run(&mut python, "").ok().stdout, expected);
}
