//! What one process of a minion's kind takes on.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit};

use crate::devices::Lab;
use crate::harness::{BRINE_MINION, Fleet, eventually};
use crate::peers_ssh::unused_address;

#[test]
fn the_compiler_lowers_its_own_limits_before_it_reads() {
    let mut command = Fleet::new().command(BRINE_MINION);
    command.arg(brine_minion::COMPILE_COMMAND).current_dir("/");
    let mut compiler = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    for (resource, name, limit) in [
        (Resource::RLIMIT_DATA, "Max data size", 4 << 30),
        (Resource::RLIMIT_CPU, "Max cpu time", 20 * 60),
        (Resource::RLIMIT_FSIZE, "Max file size", 2 << 30),
    ] {
        let expected = getrlimit(resource).unwrap().0.min(limit).to_string();
        eventually(name, || {
            let all = std::fs::read_to_string(format!("/proc/{}/limits", compiler.id())).unwrap();
            all.split_once(name).unwrap().1.split_whitespace().next() == Some(&expected)
        });
    }
    assert!(!compiler.wait().unwrap().success(), "nothing is no component");
}

#[test]
fn only_so_many_devices_are_worked_on_at_once() {
    let (lab, address) = (Lab::new(), unused_address());
    let (host, port) = (address.ip(), address.port());
    let ids = Vec::from_iter((0..270).map(|number| format!("sw{number}")));
    lab.fleet.write("master/srv/pillar/top.sls", "base: {'*': [all]}");
    lab.describe(
        "all",
        &format!("proxytype: ssh, host: {host}, port: {port}, user: me, connect_timeout: 600"),
    );
    let silent = TcpListener::bind(address).unwrap();
    silent.set_nonblocking(true).unwrap();
    let dialled = |count: usize| {
        let mut open = Vec::new();
        eventually("the devices to be dialled", || {
            open.extend(std::iter::from_fn(|| silent.accept().ok()).take(count - open.len()));
            open.len() == count
        });
        open
    };
    let holds_back_the_rest = |job: &(dyn Fn() + Sync)| {
        std::thread::scope(|scope| {
            scope.spawn(job);
            let open = dialled(256);
            std::thread::sleep(Duration::from_millis(500));
            let one_more = silent.accept().map_err(|error| error.kind());
            drop(open);
            assert_eq!(one_more.err(), Some(ErrorKind::WouldBlock));
            dialled(ids.len() - 256);
        });
    };

    holds_back_the_rest(&|| {
        drop(lab.sproxy(&["-L", &ids.join(","), "test.ping", "-t", "0"]).exits(1))
    });
    let _master = lab.master();
    let _proxy = lab.proxy(&Vec::from_iter(ids.iter().map(String::as_str)));
    holds_back_the_rest(&|| drop(lab.fleet.brine(&["*", "test.ping"]).exits(1)));
}
