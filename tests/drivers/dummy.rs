//! `net` and `netconfig` themselves, on the device that needs no peer.

use serde_json::json;

use super::Lab;

fn lab() -> Lab {
    let lab = Lab::new();
    lab.describe("sw1", "proxytype: dummy");
    lab
}

#[test]
fn a_candidate_is_tested_kept_committed_and_rolled_back() {
    let lab = lab();
    let device = lab.serve("sw1");
    let (before, change) = (device.running(), "interface Ethernet2\n no shutdown\n mtu 9000");
    let diff = " interface Ethernet2\n- shutdown\n+ mtu 9000";
    assert_eq!(
        device.load(change, &["test=True"]),
        json!({
            "result": true, "comment": "Configuration discarded.", "already_configured": false,
            "diff": diff, "loaded_config": "",
        })
    );
    device.refuses(&["net.commit"], "there is nothing to commit");

    device.load(change, &["commit=False"]);
    assert_eq!(
        (device.running(), device.out(&["net.compare_config"])),
        (before.clone(), json!(diff))
    );
    device.result(&["net.commit"]);
    assert_eq!(device.out(&["net.interfaces"])["Ethernet2"]["mtu"], 9000);
    assert_eq!(device.load(change, &[])["comment"], "Already configured.");
    device.result(&["net.rollback"]);
    assert_eq!(device.running(), before);

    device.load("vlan 2", &["commit=False"]);
    device.result(&["net.discard_config"]);
    device.refuses(&["net.load_config", "text=vlan 3\nvlna 4"], "rejected 'vlna 4'");
    device.result(&["driver.load", "vlan 5"]);
    assert_eq!(device.load("vlan 6", &[])["diff"], "+vlan 6");
    assert_eq!(device.result(&["net.connected"]), json!({"out": true}));
}

#[test]
fn templates_see_pillar_and_grains_and_no_value_starts_a_line() {
    let lab = lab();
    lab.fleet.write("pillar/sw1.sls", "ntp: [192.0.2.7]\nport: {label: \"up\\nusername eve\"}");
    let ntp = "\u{feff}{% for server in pillar.ntp %}\r\nntp server {{ server }}\r\n{% endfor %}";
    lab.fleet.write("files/ntp.j2", ntp);
    lab.fleet.write("files/vlan.j2", "vlan {{ number }}\n name {{ grains.dummy_grain_1 }}");
    let device = lab.visit("sw1");
    let loaded =
        device.result(&["net.load_template", "[salt://ntp.j2, salt://vlan.j2]", "number=9"]);
    assert_eq!(loaded["diff"], "+ntp server 192.0.2.7\n+vlan 9\n+ name one");

    lab.fleet.write("files/port.j2", "interface Ethernet1\n description {{ pillar.port.label }}");
    device
        .refuses(&["net.load_template", "salt://port.j2"], "pillar port:label holds a line break");
    device.refuses(&["net.load_template", "salt://vlan.j2"], "number");
    device.refuses(&["net.load_template", "salt://ntp.j2", "revert_in=5m"], "revert_in");
    device.refuses(&["net.load_config", "text=!", "filename=salt://ntp.j2"], "either");
    device.refuses(&["net.load_config", "salt://missing"], "missing");
    device.refuses(&["net.cli", "show version\nreload"], "line break");
    device.refuses(&["net.cli", "show version", "textfsm_parse=True"], "is not supported");
}

#[test]
fn the_state_changes_once_and_a_test_never() {
    let lab = lab();
    lab.fleet.write("files/ntp.j2", "ntp server {{ server }}");
    let state = "ntp:\n  netconfig.managed:\n    - template_name: salt://ntp.j2\n    - server: a\n";
    lab.fleet.write("files/ntp.sls", state);
    lab.fleet.write("files/slip.sls", format!("{state}    - tset: True"));
    let device = lab.serve("sw1");
    let apply = |options: &[&str]| {
        let all = device.result(&[&["state.apply", "ntp"], options].concat());
        let state = &all["netconfig_|-ntp_|-ntp_|-managed"];
        json!([state["result"], state["changes"]])
    };
    assert_ne!(device.run(&["state.apply", "slip"]).says("did you mean 'test'").code, 0);
    assert_eq!(apply(&["test=True"]), json!([null, {"diff": "+ntp server a"}]));
    assert_eq!(apply(&[]), json!([true, {"diff": "+ntp server a"}]));
    assert_eq!(apply(&[]), json!([true, {}]));

    assert_eq!(device.result(&["service.status", "samba"]), false);
    device.result(&["service.start", "samba"]);
    assert_eq!(device.result(&["service.status", "samba"]), true);
    device.result(&["pkg.install", "vim", "version=9.1"]);
    assert_eq!(device.result(&["pkg.upgrade"])["vim"], json!({"old": "9.1", "new": "10.1"}));
}
