//! The `eos` driver over eAPI, against a mock that Arista's own client accepts.

use serde_json::json;

use super::Lab;
use crate::harness::{Daemon, run};
use crate::peers_ssh::unused_address;

fn lab() -> (Lab, Daemon) {
    let (lab, address) = (Lab::new(), unused_address());
    let (host, port) = (address.ip(), address.port());
    for (id, password, secret) in [
        ("leaf1", "lab-password", r#"en"able\pw"#),
        ("stranger", "a-wrong-password", "unused-secret"),
        ("guest", "lab-password", "a-wrong-secret"),
    ] {
        let login = format!("host: {host}, username: operator, passwd: {password}");
        let options =
            format!("optional_args: {{transport: http, port: {port}, secret: '{secret}'}}");
        lab.describe(id, &format!("proxytype: napalm, driver: eos, {login}, {options}"));
    }
    let switch = lab.peer("eapi.py", address, &[]);
    (lab, switch)
}

#[test]
#[ignore = "needs pyeapi"]
fn aristas_client_accepts_the_mock() {
    let (lab, address) = (Lab::new(), unused_address());
    let _switch = lab.peer("eapi.py", address, &[]);
    run(&mut lab.python("eapi_client.py", address), "").ok().says("accepted");
}

#[test]
#[ignore = "needs Python"]
fn facts_have_napalms_shapes() {
    let (lab, _switch) = lab();
    let device = lab.serve("leaf1");
    assert_eq!(
        device.out(&["net.facts"]),
        json!({
            "hostname": "leaf1", "fqdn": "leaf1.example.net", "vendor": "Arista", "model": "vEOS",
            "serial_number": "S1", "os_version": "4.30.1F", "uptime": 60.5,
            "interface_list": ["Ethernet2", "Ethernet10"],
        })
    );
    assert_eq!(
        device.out(&["net.interfaces"])["Ethernet10"],
        json!({
            "is_up": false, "is_enabled": false, "description": "uplink", "speed": 10000.0,
            "last_flapped": 1700000000.5, "mtu": 9214, "mac_address": "00:1C:73:00:00:0A",
        })
    );
    let ipv4 = json!({"192.0.2.1": {"prefix_length": 31}, "198.51.100.1": {"prefix_length": 24}});
    assert_eq!(device.out(&["net.ipaddrs"]), json!({"Ethernet2": {"ipv4": ipv4}}));
    assert_eq!(
        device.out(&["net.arp", "ipaddr=192.0.2.3"]),
        json!([{"interface": "Ethernet2", "mac": "00:1C:73:00:00:03", "ip": "192.0.2.3", "age": 3.0}])
    );
    assert_eq!(
        device.out(&["net.lldp"]),
        json!({"Ethernet2": [{
            "parent_interface": "Ethernet2", "remote_chassis_id": "00:1C:73:00:00:0B",
            "remote_port": "Ethernet7", "remote_port_description": "",
            "remote_system_name": "spine1", "remote_system_description": "",
            "remote_system_capab": ["bridge", "router"], "remote_system_enable_capab": ["router"],
        }]})
    );
    assert_eq!(device.result(&["grains.get", "version"]), "4.30.1F");
    device.refuses(&["net.cli", "show nonsense"], "rejected 'show nonsense': Invalid input");
    lab.visit("stranger").run(&["test.ping"]).says("rejected the user name or password");
    lab.visit("guest").run(&["test.ping"]).says("refused 'enable' (Bad secret)");
}

#[test]
#[ignore = "needs Python"]
fn a_change_is_one_session_and_none_is_left_behind() {
    let (lab, switch) = lab();
    let device = lab.visit("leaf1");
    let tested = device.load("vlan 7", &["test=True"]);
    assert_eq!(tested["diff"], "@@ -1 +1,2 @@\n hostname leaf1\n+vlan 7");
    device.refuses(&["net.load_config", "text=vlan 8\nvlna 9"], "rejected 'vlna 9'");
    device.refuses(&["net.load_config", "text=vlan 8\ncommit", "test=True"], "line 2");
    device.load("vlan 8", &["commit=False"]);
    device.refuses(&["net.commit"], "there is nothing to commit");
    assert_eq!(device.running(), "hostname leaf1\n");

    device.load("vlan 7\nbanner login\nend\nEOF", &[]);
    let changed = "hostname leaf1\nvlan 7\nbanner login\nend\nEOF\n";
    let configuration = json!({"running": changed, "startup": changed, "candidate": ""});
    assert_eq!(device.out(&["net.config"]), configuration);
    device.load("hostname leaf2", &["replace=True"]);
    assert_eq!(device.running(), "hostname leaf2\n");
    device.result(&["net.rollback"]);
    assert_eq!(device.running(), changed);

    let commits = || switch.log().lines().filter(|line| line.ends_with(" commit")).count();
    let before = commits();
    device.refuses(&["net.load_config", "text=hostname lost"], "outcome unknown");
    assert_eq!(commits(), before + 1);
    let sessions = "show configuration sessions";
    assert_eq!(device.out(&["net.cli", sessions]), json!({sessions: ""}));
}
