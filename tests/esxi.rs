//! The `esxi` driver, against VMware's simulator.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use crate::devices::Lab;
use crate::harness::{Daemon, checkout, kept, run};
use crate::peers_ssh::{PASSWORD, unused_address};

static SIMULATOR: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut go = Command::new("go");
    go.env("GO111MODULE", "off").env("GOPATH", "/usr/share/gocode").env("GOCACHE", kept("go"));
    go.args(["build", "-gcflags=all=-N -l", "-o"]).arg(kept("esxi_simulator"));
    run(go.arg(checkout().join("tests/peers/esxi_simulator.go")), "").ok();
    kept("esxi_simulator")
});

/// The simulator, and the pillar's entries but for the address and the passwords.
fn simulate(lab: &Lab, model: &str, host_option: &str) -> (Daemon, String) {
    let address = unused_address();
    let mut command = lab.fleet.command(&*SIMULATOR);
    command.args([&address.to_string(), "root", PASSWORD, model]).env("TMPDIR", lab.fleet.root());
    command.arg(checkout().join("tests/devices/device.pem"));
    let simulator = Daemon::start(&mut command, lab.fleet.path("simulator.log"));
    simulator.await_log("fingerprint ");
    let pin = simulator.log().split_once("fingerprint ").unwrap().1[..64].to_owned();
    let place = format!("{host_option}: {}, port: {}", address.ip(), address.port());
    (simulator, format!("proxytype: esxi, {place}, username: root, tls_fingerprint: {pin}"))
}

#[test]
#[ignore = "needs Go and govmomi"]
fn a_host_is_read_powered_and_maintained() {
    let lab = Lab::new();
    let (_simulator, place) = simulate(&lab, "esx", "host");
    let rejection = "the device rejected the user name or the password";
    lab.refusal(&format!("{place}, passwords: [former, older]"), &["test.ping"], rejection);
    lab.describe("esx1", &format!("{place}, protocol: https, passwords: [former, '{PASSWORD}']"));
    let _daemons = (lab.master(), lab.proxy(&["esx1"]));
    let result = |call: &[&str]| lab.fleet.result("esx1", call);

    assert_eq!(result(&["test.ping"]), true);
    let info = result(&["esxi.cmd", "system_info"]);
    assert_eq!((&info["apiType"], &info["osrelease"]), (&json!("HostAgent"), &json!("6.5.0")));
    assert_eq!((&info["mem_total"], &info["num_cpus"]), (&json!(4095), &json!(2)));
    assert_eq!(info["ip4_interfaces"], json!({"vmk0": ["127.0.0.1"]}));
    assert_eq!(result(&["grains.get", "os"]), "VMware ESXi");
    assert_eq!(result(&["vsphere.list_datastores"]), json!(["LocalDS_0"]));
    assert!(result(&["esxi.datastores"])[0]["capacity"].as_u64().unwrap() > 0);
    assert_eq!(result(&["esxi.list_vms"]), json!(["ha-host_VM0", "ha-host_VM1"]));

    let power = |state| lab.fleet.brine(&["esx1", "vmware_vm.power_state", "ha-host_VM1", state]);
    let states = || {
        let machines = result(&["esxi.vms"]);
        [0, 1].map(|at| machines[at]["power_state"].clone())
    };
    power("powered-off").ok().says("is now poweredOff");
    assert_eq!(states(), ["poweredOn", "poweredOff"]);
    power("powered-off").ok().says("is already poweredOff");
    power("reset").exits(1).says("the device refused");
    power("powered-on").ok();
    power("reset").ok();
    assert_eq!(states(), ["poweredOn", "poweredOn"]);
    let unknown = ["esx1", "esxi.power_state", "</x>", "reset"];
    lab.fleet.brine(&unknown).exits(1).says("0 virtual machines named");

    let mode = |mode, changes| json!({"maintenanceMode": mode, "changes": changes});
    assert_eq!(result(&["esxi.maintenance_mode"]), mode("inMaintenance", true));
    assert_eq!(result(&["esxi.maintenance_mode"]), mode("inMaintenance", false));
    assert_eq!(result(&["esxi.exit_maintenance_mode"]), mode("normal", true));
    assert_eq!(result(&["esxi.in_maintenance_mode"]), json!({"maintenanceMode": "normal"}));
}

#[test]
#[ignore = "needs Go and govmomi"]
fn a_host_is_reached_through_its_vcenter() {
    let lab = Lab::new();
    let (_simulator, place) = simulate(&lab, "vcenter", "vcenter");
    let vcenter = format!("{place}, mechanism: userpass, passwords: ['{PASSWORD}']");
    lab.refusal(&vcenter, &["test.ping"], "has 4 hosts: name one in `esxi_host`");
    let machines = lab.result(&format!("{vcenter}, esxi_host: DC0_H0"), &["esxi.list_vms"]);
    assert_eq!(machines, json!(["DC0_H0_VM0", "DC0_H0_VM1"]));
}
