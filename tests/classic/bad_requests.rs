//! What Salt's minions do not send, from a client that is written from the protocol alone.

use serde_json::json;

use crate::harness::{Fleet, PUBLISH_PORT, checkout, from_venv, run};

#[test]
#[ignore = "needs pyzmq and cryptography in BRINE_TEST_VENV"]
fn a_bad_request_costs_only_itself() {
    let fleet = Fleet::new();
    let master = fleet.master("classic_minions: True\nauto_accept: True\nminion_event_rate: 10000");
    let _native = fleet.minion("native", "");
    fleet.await_minion("native");
    fleet.write("master/srv/salt/served", "served");
    fleet.write("master/srv/secret", "secret");
    std::os::unix::fs::symlink("../secret", fleet.path("master/srv/salt/link")).unwrap();
    let jid = fleet.start_job(&["native", "cmd.run", &fleet.gated_command()]);

    let mut client = fleet.command(from_venv("python"));
    client.arg(checkout().join("tests/peers/classic_client.py"));
    client.args([fleet.request_port().to_string(), fleet.port(PUBLISH_PORT).to_string()]);
    client.args([crate::harness::BRINE, &jid, &fleet.at("master/srv/secret")]);
    let missing = json!([{"data": "", "dest": ""}, ""]);
    assert_eq!(
        run(&mut client, "").ok().json(),
        json!({
            "malformed": ["bad load"],
            "version 2": "bad load",
            "an id that is a path": "bad load",
            "a native minion's id": false,
            "replayed": "bad load",
            "another's id inside": "bad load",
            "another's id outside": "bad load",
            "unknown": null,
            "wrong types": null,
            "reserved tag": null,
            "outside the roots": [missing, missing, missing, missing],
            "another's answers": {},
            "large": true,
            "too large": "hung up",
            "afterwards": "served",
            "requests before a new key": 3000,
            "functions on the stream": ["grains.items", "test.echo"],
            "a deleted minion's request": "bad load",
            "it reads the stream": false,
            "the others read it": true,
        })
    );
    assert_eq!(fleet.state(&jid, "native"), "still running");
    let job = fleet.brine(&["run", "jobs.list_job", &jid]).ok().stdout;
    assert!(!job.contains("forged"), "{job}");
    master.await_log("ancient at 127.0.0.1 speaks protocol version 2");
    master.await_log("over the limit of 67108864 bytes");
}
