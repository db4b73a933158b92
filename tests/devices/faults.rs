//! Among 50 devices, five fail, each in its own way.

use std::net::TcpListener;

use super::{Lab, quiet_host};
use crate::harness::Ran;
use crate::peers_ssh::{Scripted, key, known_hosts_line, unused_address};

#[test]
fn five_faults_have_five_reasons_and_hold_up_nobody() {
    let (lab, server) = (Lab::new(), Scripted::start(quiet_host));
    let (closed, silent) = (unused_address(), TcpListener::bind(unused_address()).unwrap());
    let hanging = silent.local_addr().unwrap();
    lab.fleet.write("former", known_hosts_line(server.address, key(9).public_key()));
    let faults = [
        ("refuses", format!("host: {}", closed.ip()), format!("{closed} refused the connection")),
        (
            "hangs",
            format!("host: {}, connect_timeout: 1", hanging.ip()),
            format!("timed out: {hanging} did not answer"),
        ),
        ("rejects", "passwd: n0t-it".into(), "rejected the user name or the password".into()),
        ("changed", "known_hosts: former".into(), "has changed".into()),
        ("missing", "driver: junos".into(), "Brine lacks NAPALM's driver 'junos'".into()),
    ];
    let sound: Vec<_> = (1..=45).map(|number| format!("leaf{number}")).collect();
    let device = format!(
        "proxytype: napalm, driver: ssh, connect_timeout: 60, {}",
        server.pillar(&lab.fleet)
    );
    sound.iter().for_each(|id| lab.describe(id, &device));
    for (id, fault, _) in &faults {
        lab.describe(id, &format!("{device}, optional_args: {{ {fault} }}"));
    }
    let ids: Vec<_> =
        faults.iter().map(|fault| fault.0).chain(sound.iter().map(String::as_str)).collect();
    let check = |ran: Ran| {
        assert_ne!(ran.code, 0);
        let results = ran.json();
        assert!(sound.iter().all(|id| results[id] == true), "{ran:?}");
        for (id, _, reason) in &faults {
            assert!(results[id].to_string().contains(reason), "{id}: {ran:?}");
        }
    };
    check(lab.sproxy(&["-L", &ids.join(","), "test.ping"]));

    let _daemons = (lab.master(), lab.proxy(&ids));
    check(lab.fleet.brine(&["*", "test.ping", "--static", "--out=json"]));

    // The others answer while that one is still hanging.
    lab.describe(
        "hangs",
        &format!("{device}, optional_args: {{host: {}, connect_timeout: 600}}", hanging.ip()),
    );
    lab.fleet.result("hangs", &["saltutil.refresh_pillar"]);
    let jid = lab.fleet.start_job(&["*", "test.ping"]);
    sound.iter().for_each(|id| lab.fleet.await_state(&jid, id, "done"));
    assert_eq!(lab.fleet.state(&jid, "hangs"), "still running");
}
