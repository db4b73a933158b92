//! Simulated Arista and Cisco command lines, from fakenos.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::Lab;
use crate::harness::{Daemon, eventually, run};
use crate::peers_ssh::unused_address;

/// Each device is an id, a driver and a platform of the simulator.
fn lab(devices: &[[&str; 3]]) -> (Lab, Daemon) {
    let (lab, address) = (Lab::new(), unused_address());
    for ([id, driver, _], port) in devices.iter().zip(address.port()..) {
        let login = format!("host: {}, username: operator, passwd: lab-password", address.ip());
        let trust = format!("host_key_policy: accept-new, known_hosts: {}", lab.fleet.at("known"));
        let options = format!("optional_args: {{transport: ssh, port: {port}}}");
        lab.describe(
            id,
            &format!("proxytype: napalm, driver: {driver}, {login}, {trust}, {options}"),
        );
    }
    let platforms: Vec<_> = devices.iter().map(|[.., platform]| *platform).collect();
    let simulator = lab.peer("simulator.py", address, &platforms);
    (lab, simulator)
}

/// Ends a daemon that has left its parent.
struct Detached(Pid);

impl Drop for Detached {
    fn drop(&mut self) {
        let _ = kill(self.0, Signal::SIGKILL);
    }
}

#[test]
#[ignore = "needs fakenos"]
fn salts_commands_reach_one_switch_through_a_proxy_and_another_without() {
    let (lab, _simulator) =
        lab(&["base_lab_Leaf1", "base_lab_Leaf2"].map(|id| [id, "eos", "arista_eos"]));
    let fleet = &lab.fleet;
    let _master = fleet.master(&lab.options);
    lab.configure_proxy();
    fleet.write(
        "master/proxy",
        format!("{}\npidfile: {}", fleet.read("proxy/proxy"), fleet.at("proxy/pid")),
    );
    fleet.brine(&["links", "bin"]).ok();
    let typed = |program: &str, words: &[&str], input| {
        run(fleet.command(fleet.path("bin").join(program)).args(words), input).ok()
    };

    typed("salt-proxy", &["--proxyid=base_lab_Leaf1", "-d"], "");
    eventually("the proxy's pid", || fleet.read("proxy/pid").trim().parse::<i32>().is_ok());
    let _proxy = Detached(Pid::from_raw(fleet.read("proxy/pid").trim().parse().unwrap()));
    eventually("its key", || typed("salt-key", &[], "").stdout.contains("base_lab_Leaf1"));
    typed("salt-key", &["-A"], "y\n");
    fleet.await_minion("base_lab_Leaf1");
    assert_eq!(typed("salt", &["*", "test.ping"], "").stdout, "base_lab_Leaf1:\n    True\n");

    let pinged = typed("salt-sproxy", &["base_lab_Leaf2", "test.ping"], "");
    assert_eq!(pinged.stdout, "base_lab_Leaf2:\n    True\n");
    let shown = typed("salt-sproxy", &["base_lab_Leaf2", "net.cli", "show version"], "").stdout;
    let start = "base_lab_Leaf2:\n    ----------\n    comment:\n    out:\n        ----------\n        \
        show version:\n            cEOSLab\n";
    assert!(
        shown.starts_with(start) && shown.ends_with("kB\n    result:\n        True\n"),
        "{shown}"
    );
    assert!(!typed("salt-key", &[], "").stdout.contains("Leaf2"));

    // This simulator has no JSON, so these come from its text.
    let out = |function| fleet.result("base_lab_Leaf1", &[function])["out"].take();
    let facts = out("net.facts");
    assert_eq!((&facts["model"], &facts["uptime"]), (&json!("cEOSLab"), &json!(480.0)));
    assert_eq!(out("net.interfaces")["Ethernet3"]["mtu"], 9214);
    assert_eq!(out("net.ipaddrs")["Ethernet1"]["ipv4"], json!({"10.0.0.1": {"prefix_length": 30}}));
    assert_eq!(out("net.arp")[2]["mac"], "00:4C:62:19:A0:F3");
    let neighbor = &out("net.lldp")["Ethernet2"][0];
    assert_eq!(neighbor["remote_port"], "Ethernet2");
    assert_eq!(neighbor["remote_system_capab"], json!(["bridge", "router"]));
}

#[test]
#[ignore = "needs fakenos"]
fn ios_is_read() {
    let (lab, _simulator) = lab(&[["r1", "ios", "cisco_ios"]]);
    let device = lab.serve("r1");
    let facts = device.out(&["net.facts"]);
    let fields = ["hostname", "model", "serial_number", "uptime"].map(|name| &facts[name]);
    assert_eq!(json!(fields), json!(["sw0", "CSR1000V", "9ESGOBARV9D", 149_520.0]));
    assert_eq!(
        device.out(&["net.interfaces"])["TenGigabitEthernet1/1/1"],
        json!({
            "is_up": true, "is_enabled": true, "description": "vss", "speed": 10000.0,
            "last_flapped": -1.0, "mtu": 1500, "mac_address": "6C:41:6A:BA:B4:40",
        })
    );
    assert_eq!(
        device.out(&["net.ipaddrs"])["Tunnel102"]["ipv4"]["10.1.0.214"]["prefix_length"],
        30
    );
    assert_eq!(device.out(&["net.arp", "ipaddr=172.16.168.254"])[0]["age"], 9.0);
    let neighbor = &device.out(&["net.lldp", "interface=Gi0/1/7"])["Gi0/1/7"][0];
    assert_eq!(neighbor["remote_system_enable_capab"], json!(["bridge", "telephone"]));
    device.refuses(&["net.cli", "show nonsense"], "rejected 'show nonsense': % Invalid input");
}
