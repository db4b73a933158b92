//! `brine proxy`: many devices in one process, each a minion of its own.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::harness::{BRINE, Daemon, Fleet, eventually, run};

const DUMMY: &str = "proxy: {proxytype: dummy}";

/// Its folder is `proxy`, with a minion's options.
fn configure(fleet: &Fleet, options: &str) {
    fleet.configure_minion("proxy", "");
    fleet.write("proxy/proxy", fleet.read("proxy/minion").replace("id: proxy\n", ""));
    fleet.write("proxy/proxy.d/test.conf", options);
}

pub fn start(fleet: &Fleet, options: &str, words: &[&str]) -> Daemon {
    configure(fleet, options);
    let mut command = fleet.command(BRINE);
    Daemon::start(command.args(["proxy", "-c", "proxy"]).args(words), fleet.path("proxy/log"))
}

/// A master that gives every id this pillar, and a proxy for `ids`, which have connected.
fn serving(pillar: &str, ids: &[&str]) -> (Fleet, Daemon, Daemon) {
    let fleet = Fleet::new();
    set_pillar(&fleet, pillar);
    let master = fleet.master("auto_accept: True");
    let proxy = start(&fleet, "", &["--proxyid", &ids.join(",")]);
    ids.iter().for_each(|id| fleet.await_minion(id));
    (fleet, master, proxy)
}

fn set_pillar(fleet: &Fleet, pillar: &str) {
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [all]}");
    fleet.write("master/srv/pillar/all.sls", pillar);
}

fn await_present(fleet: &Fleet, ids: &[&str]) {
    eventually(&format!("just {ids:?} to be present"), || {
        fleet.brine(&["run", "manage.present", "--out=json"]).json() == json!(ids)
    });
}

/// Is stopped when this is dropped.
struct Detached(Pid);

impl Drop for Detached {
    fn drop(&mut self) {
        let _ = kill(self.0, Signal::SIGTERM);
    }
}

#[test]
fn salt_proxy_detaches_and_its_device_answers_once_its_key_is_accepted() {
    let fleet = Fleet::new();
    set_pillar(&fleet, DUMMY);
    let _master = fleet.master("");
    configure(&fleet, "");
    fleet.brine(&["links", "bin"]).ok();
    let salt =
        |name, words: &[&str]| run(fleet.command(fleet.path("bin").join(name)).args(words), "");
    let detach = |id: &str| {
        salt("salt-proxy", &["-c", "proxy", &format!("--proxyid={id}"), "-d"]).ok();
        let pid = fleet.read(&format!("proxy/var/run/brine/proxy-{id}.pid"));
        Detached(Pid::from_raw(pid.trim().parse().unwrap()))
    };
    let _proxies = [detach("leaf1"), detach("leaf2")];
    salt("salt-proxy", &["-c", "proxy", "--proxyid=leaf1", "-d"]).exits(1).says("already running");
    salt("salt-proxy", &["-c", "proxy"]).exits(1).says("name a device with --proxyid");

    eventually("both keys", || salt("salt-key", &["-L"]).stdout.matches("leaf").count() == 2);
    salt("salt-key", &["-A", "-y"]).ok();
    await_present(&fleet, &["leaf1", "leaf2"]);
    let pinged = salt("salt", &["*", "test.ping", "--static"]).ok();
    assert_eq!(pinged.stdout, "leaf1:\n    True\nleaf2:\n    True\n");
}

#[test]
fn calls_go_to_the_driver_or_are_refused_and_never_run_on_the_proxys_machine() {
    let (fleet, _master, _proxy) = serving(DUMMY, &["d1"]);
    let version = fleet.result("d1", &["net.cli", "show version"]);
    assert!(version["out"]["show version"].as_str().unwrap().contains("version"));
    assert_eq!(fleet.result("d1", &["driver.facts"]), fleet.result("d1", &["dummy.facts"]));
    fleet.result("d1", &["pkg.install", "tcpdump"]);
    assert!(fleet.result("d1", &["pkg.list_pkgs"]).get("tcpdump").is_some());
    fleet.brine(&["d1", "driver.fact"]).exits(1).says("Did you mean 'driver.facts'?");
    fleet.brine(&["d1", "eos.facts"]).exits(1).says("is a driver, and does not serve this target");

    let marker = fleet.at("marker");
    for call in [
        &["cmd.run", &format!("touch {marker}")][..],
        &["file.write", &marker, "x"],
        &["file.file_exists", "/etc/passwd"],
        &["user.info", "root"],
    ] {
        fleet.brine(&[&["d1"], call].concat()).exits(1).says("device");
    }
    assert!(!fleet.path("marker").exists());

    let _minion = fleet.minion("web1", "");
    fleet.await_minion("web1");
    fleet.brine(&["web1", "driver.facts"]).exits(1).says("web1 is no device");
}

#[test]
fn each_device_has_its_own_grains_and_keeps_them() {
    let pillar = "proxy: {proxytype: dummy, dummy_grains: {site: at-{{ grains.id }} } }";
    let (fleet, _master, mut proxy) = serving(pillar, &["d1", "d2"]);
    assert_eq!(fleet.result("d1", &["grains.get", "site"]), "at-d1");
    assert!(fleet.result("d1", &["grains.items"]).get("pid").is_none());
    fleet.result("d1", &["grains.setval", "rack", "r7"]);
    assert_eq!(fleet.result("d2", &["grains.get", "rack"]), "");
    assert!(!fleet.path("proxy/grains").exists());

    proxy.stop(Signal::SIGTERM);
    await_present(&fleet, &[]);
    let _proxy = start(&fleet, "", &["--proxyid", "d1", "--proxyid", "d2"]);
    await_present(&fleet, &["d1", "d2"]);
    for target in ["rack:r7", "site:at-d1"] {
        assert_eq!(fleet.brine(&["-G", target, "test.ping"]).ok().stdout, "d1:\n    True\n");
    }
}

#[test]
fn templates_and_states_see_a_devices_fresh_pillar_and_grains() {
    let (fleet, _master, _proxy) = serving(DUMMY, &["d1"]);
    fleet.write(
        "master/srv/salt/check.sls",
        "{{ grains.id }}-{{ grains.dummy_grain_1 }}-{{ pillar.word }}:\n  test.succeed_without_changes",
    );
    set_pillar(&fleet, &format!("{DUMMY}\nword: new"));
    fleet.brine(&["d1", "state.apply", "check"]).ok().says("d1-one-new");
    fleet.brine(&["d1", "state.apply", "check", "pillar={word: given}"]).ok().says("d1-one-given");
    assert_eq!(fleet.result("d1", &["pillar.get", "word"]), "new");
}

#[test]
fn a_device_that_cannot_be_served_says_why_and_is_mended_by_its_pillar() {
    let (fleet, _master, _proxy) = serving("other: 1", &["d1"]);
    fleet.brine(&["d1", "test.ping"]).exits(1).says("proxy");
    for (proxy, reason) in [
        ("{proxytype: nosuch}", "nosuch"),
        ("{proxytype: dummy, unreachable: True}", "as its pillar says"),
    ] {
        set_pillar(&fleet, &format!("proxy: {proxy}"));
        fleet.result("d1", &["saltutil.refresh_pillar"]);
        fleet.brine(&["d1", "test.ping"]).exits(1).says(reason);
        fleet.brine(&["d1", "grains.items"]).exits(1).says(reason);
    }
    set_pillar(&fleet, DUMMY);
    fleet.result("d1", &["saltutil.refresh_pillar"]);
    assert_eq!(fleet.result("d1", &["test.ping"]), true);
}

#[test]
fn devices_come_and_go_by_pillar_and_by_config() {
    let fleet = Fleet::new();
    let list = |ids: &str| {
        let control = format!("proxy: {{proxytype: deltaproxy, ids: {ids} }}");
        set_pillar(
            &fleet,
            &format!("{{% if grains.id == 'ctl' %}}{control}{{% else %}}{DUMMY}{{% endif %}}"),
        );
    };
    list("[d1, d2]");
    let _master = fleet.master("auto_accept: True");
    let proxy = start(&fleet, "proxy: {ids: [ctl]}", &[]);
    await_present(&fleet, &["ctl", "d1", "d2"]);
    fleet.brine(&["*", "test.ping"]).ok();

    list("[d2, d3]");
    fleet.result("ctl", &["saltutil.refresh_pillar"]);
    await_present(&fleet, &["ctl", "d2", "d3"]);
    list("oops");
    fleet.result("ctl", &["saltutil.refresh_pillar"]);
    proxy.await_log("In the pillar of ctl, proxy: ids: expected a list");
    await_present(&fleet, &["ctl", "d2", "d3"]);

    configure(&fleet, "proxy: {ids: [d1, d3]}");
    proxy.signal(Signal::SIGHUP);
    await_present(&fleet, &["d1", "d3"]);
    fleet.brine(&["-L", "d1,d3", "test.ping"]).ok();
}

#[test]
fn more_devices_than_may_wait_at_once_all_show_their_keys_and_are_admitted() {
    let fleet = Fleet::new();
    let _master = fleet.master("log_level: warning");
    let ids: Vec<_> = (0..270).map(|number| format!("d{number:03}")).collect();
    let proxy = start(&fleet, "log_level: error", &["--proxyid", &ids.join(",")]);
    eventually("all keys", || {
        std::thread::sleep(Duration::from_millis(200));
        fleet.brine(&["key", "-L"]).stdout.lines().filter(|line| line.starts_with('d')).count()
            == 270
    });
    eventually("those without a seat to hang up", || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", proxy.pid())).unwrap().flatten();
        let targets = open.filter_map(|entry| entry.path().read_link().ok());
        targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count() < 270
    });
    fleet.brine(&["key", "-A", "-y"]).ok();
    await_present(&fleet, &ids.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn too_few_descriptors_stop_the_start_and_name_the_limit_that_would_do() {
    let fleet = Fleet::new();
    configure(&fleet, "");
    let script = r#"ulimit -n 260; exec "$0" proxy -c proxy --proxyid a,b,c"#;
    run(fleet.command("sh").args(["-c", script, BRINE]), "").exits(1).says("`LimitNOFILE`) to 271");
}
