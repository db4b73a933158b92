//! Real FRR daemons in namespaces of their own, behind OpenSSH.

use serde_json::json;

use super::Lab;
use crate::harness::{Daemon, eventually};
use crate::peers_ssh::Sshd;

/// The daemons end with the first process of their namespace.
const ROUTER: &str = r#"
for folder in /run /var/tmp; do mount --no-mtab -t tmpfs none $folder; done
mount --bind frr /run
ip link set lo up
chown -R frr:frr /run
for daemon in zebra staticd bgpd; do
    /usr/lib/frr/$daemon --vty_socket /run -z /run/zserv -i /run/$daemon.pid -f /dev/null -P 0 &
    until [ -S /run/$daemon.vty ]; do kill -0 $!; sleep 0.05; done
done
echo serving
wait
"#;

const CHANGE: &str = "\
ip route 198.51.100.0/24 blackhole
interface lo
 description who goes there?
 ip address 192.0.2.1/32
router bgp 64500
 neighbor 192.0.2.2 remote-as 64501
 address-family ipv4 unicast
  network 198.51.100.0/24
";

#[test]
#[ignore = "needs root, FRR and OpenSSH"]
fn a_real_router_is_changed_and_rolled_back() {
    let lab = Lab::new();
    lab.fleet.write("frr/vtysh.conf", "service integrated-vtysh-config\n");
    let mut unshare = lab.fleet.command("unshare");
    unshare.args(["--mount", "--net", "--pid", "--kill-child", "--propagation=private"]);
    let router = Daemon::start(unshare.args(["sh", "-ec", ROUTER]), lab.fleet.path("frr.log"));
    router.await_log("serving");
    let folder = lab.fleet.at("frr");
    let vtysh = format!("ForceCommand vtysh --vty_socket {folder} --config_dir {folder}");
    let sshd = Sshd::start(&lab.fleet, &vtysh);
    lab.describe("r1", &format!("proxytype: frr, {}", sshd.pillar(&lab.fleet)));

    let device = lab.serve("r1");
    let facts = device.out(&["net.facts"]);
    assert_eq!((&facts["vendor"], &facts["interface_list"]), (&json!("FRRouting"), &json!(["lo"])));
    device.refuses(&["net.lldp"], "the frr driver cannot read LLDP neighbours");
    device.refuses(&["net.config", "source=startup"], "shows no startup configuration");
    device.refuses(&["net.load_config", "text=!", "replace=True"], "cannot replace");
    device.refuses(&["net.rollback"], "nothing to roll back to");

    let before = device.running();
    let diff: Vec<_> = CHANGE.lines().map(|line| format!("+{line}")).collect();
    assert_eq!(device.load(CHANGE, &["test=True"])["diff"], diff.join("\n"));
    assert_eq!(device.running(), before);
    let faulty = format!("text={CHANGE}ip route 203.0.113.0/33 blackhole");
    let undone = "203.0.113.0/33 blackhole\nThe configuration is as it was.";
    device.refuses(&["net.load_config", &faulty], undone);
    assert_eq!(device.running(), before);

    assert_eq!(device.load(CHANGE, &[])["diff"], diff.join("\n"));
    assert_eq!(device.load(CHANGE, &[])["already_configured"], true);
    assert!(lab.fleet.read("frr/frr.conf").contains("router bgp 64500"));
    let visitor = lab.visit("r1");
    assert_eq!(visitor.out(&["net.interfaces"])["lo"]["description"], "who goes there?");
    assert_eq!(
        visitor.out(&["net.ipaddrs"])["lo"]["ipv4"],
        json!({"192.0.2.1": {"prefix_length": 32}})
    );
    let is_routed =
        || device.run(&["net.cli", "show ip route"]).ok().stdout.contains("S>* 198.51.100.0/24");
    eventually("the kernel to have the route", is_routed);

    let changed = device.running();
    device.load("interface lo\n description other\nno ip route 198.51.100.0/24 blackhole\nrouter bgp 64500\n no neighbor 192.0.2.2", &[]);
    assert!(!device.running().contains("neighbor"));
    device.result(&["net.rollback"]);
    assert_eq!(device.running(), changed);
}
