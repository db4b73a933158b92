//! The modules that manage a Linux system, as far as they work without root.

use std::fs;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::result;
use crate::harness::{Fleet, PATIENCE, own_address};

/// A process that waits, under a name that no other has. It ends when this is dropped.
fn idler(fleet: &Fleet, name: &str) -> Child {
    std::os::unix::fs::symlink("/bin/sh", fleet.path(name)).unwrap();
    let mut command = Command::new(fleet.path(name));
    command.args(["-c", "read line"]).stdin(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "needs procps"]
fn a_process_is_found_and_signalled() {
    let fleet = Fleet::new();
    let (name, path) = (format!("a) b ({}) with a long name", fleet.address), fleet.at("a) b"));
    let mut child = idler(&fleet, &name);
    let (pid, id) = (child.id(), child.id().to_string());
    let pattern = format!(r"b \({}\)\s", fleet.address);

    assert_eq!(result(&fleet, &["ps.pgrep", &name]), json!([pid]));
    assert_eq!(result(&fleet, &["ps.pgrep", &pattern, "pattern_is_regex=True"]), json!([pid]));
    assert_eq!(result(&fleet, &["ps.pgrep", &name, "user=no-such-user"]), Value::Null);
    assert_eq!(result(&fleet, &["status.pid", &format!(r"\Q{path}")]), json!(id));
    assert_eq!(result(&fleet, &["ps.psaux", &pattern])[2], "1 occurrence(s).");
    let expected = json!({ "name": name, "ppid": std::process::id() });
    assert_eq!(result(&fleet, &["ps.proc_info", &id, "attrs=[name, ppid]"]), expected);
    fleet.call(&["ps.pgrep", "(", "pattern_is_regex=True"]).exits(1).says("pattern is malformed");

    // The command line of `brine call` holds the pattern too.
    let killed = result(&fleet, &["ps.pkill", &path, "full=True", "signal=9"]);
    assert_eq!(killed, json!({ "killed": [pid] }));
    assert_eq!(child.wait().unwrap().signal(), Some(9));

    let mut child = idler(&fleet, "second");
    assert_eq!(result(&fleet, &["ps.kill_pid", &child.id().to_string()]), true);
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
#[ignore = "needs iproute2"]
fn connections_are_tried_and_listed() {
    let (fleet, address) = (Fleet::new(), own_address());
    let listener = TcpListener::bind((address, 0)).unwrap();
    let socket = listener.local_addr().unwrap();
    let (host, port) = (address.to_string(), socket.port().to_string());
    let comment = format!("Successfully connected to {host} ({host}) on tcp port {port}");
    let expected = json!({ "result": true, "comment": comment });
    assert_eq!(result(&fleet, &["network.connect", &host, &port]), expected);

    let client = TcpStream::connect(socket).unwrap().local_addr().unwrap();
    let sockets = result(&fleet, &["network.netstat"]);
    let is_ours =
        |row: &&Value| row["local-address"] == socket.to_string() && row["state"] == "LISTEN";
    let row = sockets.as_array().unwrap().iter().find(is_ours).unwrap();
    let owner = row["program"].as_str().unwrap();
    assert!(owner.starts_with(&format!("{}/", std::process::id())), "{row}");

    let _open = TcpStream::connect(socket).unwrap();
    let active = result(&fleet, &["network.active_tcp"]);
    let is_ours = |row: &Value| row["remote_addr"] == host && row["remote_port"] == socket.port();
    let row = active.as_object().unwrap().values().find(|row| is_ours(row)).unwrap();
    assert_eq!(row["local_addr"], client.ip().to_string());

    drop(listener);
    fleet.call(&["network.connect", &host, &port]).exits(1).says("Unable to connect");
}

#[test]
fn a_udp_port_counts_as_open_if_it_answers() {
    let (fleet, address) = (Fleet::new(), own_address());
    let server = UdpSocket::bind((address, 0)).unwrap();
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    let (host, port) = (address.to_string(), server.local_addr().unwrap().port().to_string());
    let echo = std::thread::spawn(move || {
        let (_, peer) = server.recv_from(&mut [0; 8]).unwrap();
        server.send_to(b"here", peer).unwrap();
    });
    let call = ["network.connect", &host, &port, "proto=udp", "timeout=60"];
    assert_eq!(result(&fleet, &call)["result"], true);
    echo.join().unwrap();
    fleet.call(&call).exits(1).says("Unable to connect");
}

#[test]
fn accounts_are_read_from_another_root() {
    let fleet = Fleet::new();
    fleet.write("image/etc/passwd", "app:x:900:901:Zoë,7,,,a,b:/srv:/bin/sh");
    fleet.write("image/etc/group", "app:x:901:\nops:x:902:other,app\n");
    let root = format!("root={}", fleet.at("image"));
    let expected = json!({
        "name": "app", "passwd": "x", "uid": 900, "gid": 901, "groups": ["app", "ops"],
        "home": "/srv", "shell": "/bin/sh",
        "fullname": "Zoë", "roomnumber": "7", "workphone": "", "homephone": "", "other": "a,b",
    });
    assert_eq!(result(&fleet, &["user.info", "app", &root]), expected);
    assert_eq!(result(&fleet, &["group.info", "ops", &root])["members"], json!(["other", "app"]));
    assert_eq!(result(&fleet, &["user.info", "root", &root]), json!({}));
    assert_eq!(result(&fleet, &["user.info", "0"]), json!({}));
}

#[test]
#[ignore = "needs systemctl"]
fn units_are_enabled_and_masked_in_another_root() {
    let fleet = Fleet::new();
    let unit = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n";
    fleet.write("image/usr/lib/systemd/system/brine-sample.service", unit);
    fs::create_dir_all(fleet.path("image/etc/systemd/system")).unwrap();
    let root = format!("root={}", fleet.at("image"));
    let ask = |verb| result(&fleet, &[&format!("service.{verb}"), "brine-sample", &root]);
    let list = |verb| result(&fleet, &[&format!("service.{verb}"), &root]);

    assert_eq!(list("get_disabled"), json!(["brine-sample"]));
    assert_eq!(["enabled", "enable", "enabled"].map(ask), [false, true, true]);
    assert_eq!((list("get_enabled"), list("get_disabled")), (json!(["brine-sample"]), json!([])));
    assert_eq!(["disable", "disabled", "masked"].map(ask), [true, true, false]);
    assert_eq!(["mask", "masked", "unmask", "masked"].map(ask), [true, true, true, false]);
    fleet.call(&["service.enable", "brine-absent", &root]).exits(1).says("does not exist");
}

#[test]
#[ignore = "needs ping"]
fn loopback_answers_a_ping() {
    let call = ["network.ping", "127.0.0.1", "timeout=30", "return_boolean=True"];
    assert_eq!(result(&Fleet::new(), &call), true);
}
