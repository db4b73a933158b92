//! The `netconf` driver, against netconfd, and against a script for what a sound server never does.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::devices::Lab;
use crate::harness::{Daemon, eventually};
use crate::peers_ssh::{Conversation, Scripted, Sshd, unused_address};

const MARKER: &str = "]]>]]>";

type Heard = Arc<Mutex<Vec<String>>>;

fn interface(name: &str, details: &str) -> String {
    format!(
        "<interfaces xmlns='urn:ietf:params:xml:ns:yang:ietf-interfaces'><interface><name>{name}</name>\n\
         <type xmlns:t='urn:ietf:params:xml:ns:yang:iana-if-type'>t:ethernetCsmacd</type>\n\
         {details}</interface></interfaces>"
    )
}

/// It has no network or host name of this machine's to act on.
fn netconfd(lab: &Lab, protocol: &str) -> (Daemon, Sshd, String) {
    let (socket, port) = (lab.fleet.at("netconfd.socket"), unused_address().port());
    let mut command = lab.fleet.command("unshare");
    command.args(["--net", "--uts", "/usr/sbin/netconfd", "--no-startup", "--superuser=root"]);
    command.args([
        "--target=candidate",
        &format!("--port={port}"),
        &format!("--protocols={protocol}"),
    ]);
    command.args(
        ["iana-if-type", "ietf-interfaces", "ietf-ip", "ietf-system"]
            .map(|m| format!("--module={m}")),
    );
    command.arg(format!("--ncxserver-sockname={socket}")).env("HOME", lab.fleet.root());
    let server = Daemon::start(&mut command, lab.fleet.path("netconfd.log"));
    eventually("netconfd to listen", || lab.fleet.path("netconfd.socket").exists());
    let subsystem = format!("/usr/sbin/netconf-subsystem --ncxserver-sockname={port}@{socket}");
    let sshd = Sshd::start(&lab.fleet, &format!("Subsystem netconf {subsystem}"));
    let pillar = format!("proxytype: netconf, {}", sshd.pillar(&lab.fleet));
    (server, sshd, pillar)
}

#[test]
#[ignore = "needs root, OpenSSH and netconfd"]
fn net_changes_a_real_server() {
    let lab = Lab::new();
    let (_server, _sshd, pillar) = netconfd(&lab, "netconf1.1");
    lab.describe("r1", &pillar);
    let _daemons = (lab.master(), lab.proxy(&["r1"]));
    let result = |call: &[&str]| lab.fleet.result("r1", call);
    let load = |xml: &str, option| result(&["net.load_config", &format!("text={xml}"), option]);
    let names = || result(&["net.facts"])["out"]["interface_list"].take();
    let uplink = interface(
        "eth0",
        "<description>żółw &lt;&amp; ]]&gt;]]&gt;</description>
         <ipv4 xmlns='urn:ietf:params:xml:ns:yang:ietf-ip'><mtu>9000</mtu>
           <address><ip>192.0.2.1</ip><prefix-length>24</prefix-length></address>
           <neighbor><ip>192.0.2.2</ip><link-layer-address>00:00:5e:00:53:01</link-layer-address></neighbor>
         </ipv4>",
    );

    assert!(
        load(&uplink, "test=True")["diff"].as_str().unwrap().contains("+    <name>eth0</name>")
    );
    assert_eq!(names(), json!([]));
    assert_eq!(load(&uplink, "test=False")["already_configured"], false);
    assert_eq!(load(&uplink, "test=False")["already_configured"], true);
    let eth0 = result(&["net.interfaces"])["out"]["eth0"].take();
    assert_eq!((&eth0["description"], &eth0["mtu"]), (&json!("żółw <& ]]>]]>"), &json!(9000)));
    let addresses = json!({"eth0": {"ipv4": {"192.0.2.1": {"prefix_length": 24}}}});
    assert_eq!(result(&["net.ipaddrs"])["out"], addresses);
    assert_eq!(result(&["net.arp"])["out"][0]["mac"], "00:00:5E:00:53:01");

    let faulty = format!("text={}", interface("eth1", "<colour>red</colour>"));
    lab.fleet.brine(&["r1", "net.load_config", &faulty]).exits(1).says("colour");
    lab.fleet.brine(&["r1", "net.load_config", "text=<a>\n<b></a>"]).exits(1).says("line 2");
    lab.fleet.brine(&["r1", "net.commit"]).exits(1).says("nothing is loaded");

    load(&interface("eth2", ""), "commit=False");
    assert!(result(&["net.compare_config"])["out"].as_str().unwrap().contains("eth2"));
    result(&["net.commit"]);
    assert_eq!(names(), json!(["eth0", "eth2"]));
    result(&["net.rollback"]);
    assert_eq!(names(), json!(["eth0"]));
    load(&interface("eth3", ""), "replace=True");
    assert_eq!(names(), json!(["eth3"]));
    assert!(result(&["net.config"])["out"]["running"].as_str().unwrap().contains("eth3"));
    lab.fleet.brine(&["r1", "net.lldp"]).exits(1).says("lldp");
}

#[test]
#[ignore = "needs root, OpenSSH and netconfd"]
fn each_operation_works_on_a_real_server_of_version_1_0() {
    let lab = Lab::new();
    let (_server, _sshd, pillar) = netconfd(&lab, "netconf1.0");
    lab.describe("r1", &pillar);
    let _daemons = (lab.master(), lab.proxy(&["r1"]));
    let result = |call: &[&str]| lab.fleet.result("r1", call);
    let holds = |answer: Value, text: &str| answer.to_string().contains(text);
    let stored = |source| holds(result(&["netconf.get_config", source]), "eth0");
    let edit = ["netconf.edit_config", &format!("<config>{}</config>", interface("eth0", ""))];
    assert!(!holds(result(&["netconf.capabilities"]), "base:1.1"));

    result(&["netconf.lock"]);
    lab.refusal(&pillar, &edit, "rejected <lock>").says("held by session");
    result(&["netconf.unlock"]);
    result(&edit);
    assert_eq!((stored("candidate"), stored("running")), (true, false));
    result(&["netconf.validate"]);
    result(&["netconf.discard"]);
    assert!(!stored("candidate"));

    let untyped =
        interface("eth0", "").lines().filter(|line| !line.contains("<type")).collect::<String>();
    lab.fleet.brine(&["r1", "netconf.edit_config", &untyped]).exits(1).says("/if:type");
    assert!(!stored("candidate"));

    lab.result(&pillar, &[edit[0], edit[1], "commit=True"]);
    assert!(holds(result(&["netconf.get", "/interfaces/interface/name"]), "<name>eth0</name>"));
    assert!(!holds(result(&["netconf.get", "<system/>"]), "eth0"));
    assert!(holds(
        result(&["netconf.rpc", "<get-config><source><running/></source></get-config>"]),
        "eth0"
    ));
}

fn message_id(request: &str) -> &str {
    request.split("message-id=\"").nth(1).unwrap().split('"').next().unwrap()
}

/// It greets only once it is greeted, and reads its first request only when a second has come.
fn sluggish(mut device: Conversation) {
    device.until(MARKER);
    let base = "<capability>urn:ietf:params:netconf:base:1.0</capability>";
    device.say(format!("<hello><capabilities>{base}</capabilities></hello>{MARKER}"));
    let mut unread = device.until(MARKER);
    while let Some(latest) = device.until(MARKER) {
        for request in unread.take().into_iter().chain([latest]) {
            let data = if request.contains("<wanted") { "<found/>" } else { "" };
            let id = message_id(&request);
            device.say(format!(
                "<rpc-reply message-id='{id}'><data>{data}</data></rpc-reply>{MARKER}"
            ));
        }
    }
}

#[test]
fn a_device_that_waits_for_more_input_is_not_waited_for() {
    let (lab, server) = (Lab::new(), Scripted::start(sluggish));
    let pillar = format!("proxytype: netconf, {}", server.pillar(&lab.fleet));
    assert!(lab.result(&pillar, &["netconf.get", "<wanted/>"]).to_string().contains("<found/>"));
    assert_eq!(server.logins(), 1);
}

/// A NETCONF 1.0 device that notes each operation, complains of `<bad/>`, and dies in a commit.
fn fragile(heard: &Heard, mut device: Conversation) {
    let capabilities = ["base:1.0", "capability:candidate:1.0"]
        .map(|name| format!("<nc:capability>\n urn:ietf:params:netconf:{name} </nc:capability>"));
    let capabilities = capabilities.concat();
    device.say(format!("<nc:hello xmlns:nc='x'><nc:capabilities>{capabilities}</nc:capabilities></nc:hello>{MARKER}\n"));
    device.until(MARKER);
    while let Some(request) = device.until(MARKER) {
        let id = message_id(&request);
        let operation = request.split('<').nth(3).unwrap().split(['>', '/']).next().unwrap();
        if !operation.starts_with("get") {
            heard.lock().unwrap().push(operation.to_owned());
        }
        let complaint = |severity, text| {
            format!(
                "<rpc-error><error-severity>{severity}</error-severity><error-message>{text}</error-message></rpc-error>"
            )
        };
        let answer = match operation {
            "commit" => return,
            "get" | "get-config" => {
                format!("<data><changed>{}</changed></data>", request.contains("candidate"))
            }
            _ if request.contains("<bad/>") => {
                complaint("error", "first") + &complaint("error", "second")
            }
            _ => complaint("warning", "no matter") + "<ok/>",
        };
        device.say(format!(
            "<notification/>{MARKER}<rpc-reply message-id='{id}'>{answer}</rpc-reply>{MARKER}"
        ));
    }
}

#[test]
fn a_rejected_edit_is_dropped_and_a_lost_commit_is_not_repeated() {
    let (lab, heard) = (Lab::new(), Heard::default());
    let noted = heard.clone();
    let server = Scripted::start(move |device| fragile(&noted, device));
    lab.describe("r1", &format!("proxytype: netconf, {}", server.pillar(&lab.fleet)));
    let _daemons = (lab.master(), lab.proxy(&["r1"]));
    let job = |call: &[&str]| lab.fleet.brine(&[&["r1"], call].concat());
    let operations = || {
        job(&["test.ping"]).ok();
        std::mem::take(&mut *heard.lock().unwrap()).join(" ")
    };

    job(&["net.load_config", "text=<bad/>"]).exits(1).says("rejected <edit-config>: first; second");
    assert_eq!(operations(), "lock edit-config discard-changes unlock");
    job(&["netconf.load", "<left/>"]).ok();
    assert_eq!(operations(), "lock edit-config discard-changes unlock");
    job(&["net.load_config", &format!("text=<a/></config></edit-config></rpc>{MARKER}<rpc>")])
        .exits(1);
    assert_eq!(operations(), "");
    job(&["net.load_config", "text=<good/>"]).exits(1).says("outcome unknown: <commit> was sent");
    assert_eq!(operations(), "lock edit-config commit");
    assert_eq!(server.logins(), 2);
}
