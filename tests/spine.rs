//! From a minion's first connection to a job's result.

use serde_json::json;
use std::collections::HashSet;

use crate::harness::{BRINE, BRINE_MINION, Daemon, Fleet, eventually, from_venv, run};

#[test]
fn a_new_minion_is_accepted_and_runs_jobs() {
    let fleet = Fleet::new();
    // It starts before its master, and with nothing compiled.
    let minion = fleet.minion("web1", &format!("compiled_cache_dir: {}", fleet.at("own-cache")));
    minion.await_log("No session with the master");
    let _master = fleet.master("");
    let listing = "Accepted Keys:\nDenied Keys:\nUnaccepted Keys:\nweb1\nRejected Keys:\n";
    eventually("its key", || fleet.brine(&["key", "-L"]).stdout == listing);
    assert_eq!(fleet.path("web1/var/cache/brine/minion/modules").read_dir().unwrap().count(), 0);

    run(fleet.command(BRINE).args(["key", "-A"]), "\n").ok().says("Key for minion web1 accepted.");
    assert_eq!(fleet.brine(&["*", "test.ping"]).ok().stdout, "web1:\n    True\n");
    let uname = run(fleet.command("uname").arg("-a"), "").stdout;
    assert_eq!(
        fleet.brine(&["web*", "cmd.run", "uname -a"]).ok().stdout,
        format!("web1:\n    {uname}")
    );
}

#[test]
fn a_minion_listens_on_nothing_and_holds_no_module() {
    let (fleet, master, [minion]) = Fleet::of(["web1"]);
    fleet.result("web1", &["cmd.run", "true"]);
    assert_eq!(listening_sockets(master.pid()), 3);
    assert_eq!(listening_sockets(minion.pid()), 0);

    let [whole, thin] = [BRINE, BRINE_MINION].map(|program| std::fs::read(program).unwrap());
    for mark in [r#"{"name":"cmd","version""#, "CREATE TABLE deliveries"] {
        let found = |binary| String::from_utf8_lossy(binary).contains(mark);
        assert!(found(&whole) && !found(&thin), "{mark}");
    }
}

/// Listening TCP and Unix sockets, and any UDP socket.
fn listening_sockets(pid: u32) -> usize {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let owned: Vec<_> = descriptors.filter_map(|entry| entry.path().read_link().ok()).collect();
    let tables = [
        ("tcp", 9, "0A"),
        ("tcp6", 9, "0A"),
        ("udp", 9, ""),
        ("udp6", 9, ""),
        ("unix", 6, "00010000"),
    ];
    let count = |(table, inode, state): (&str, usize, &str)| {
        let rows = std::fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
        let rows = rows.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| {
            row[3].starts_with(state) && owned.contains(&format!("socket:[{}]", row[inode]).into())
        })
        .count()
    };
    tables.map(count).iter().sum()
}

#[test]
fn the_exit_status_tells_done_from_failed_from_no_match() {
    let (fleet, _master, [_web1, web2]) = Fleet::of(["web1", "web2"]);
    assert_eq!(
        fleet.brine(&["-L", "web1,web2", "cmd.retcode", "exit 0", "-s", "--out=json"]).ok().json(),
        json!({"web1": 0, "web2": 0})
    );
    fleet.brine(&["web1", "cmd.run", "exit 3"]).exits(1);
    fleet.brine(&["db*", "test.ping"]).exits(2);
    fleet
        .brine(&["web1", "test.pnig"])
        .exits(1)
        .says("'test.pnig' is not available. Did you mean 'test.ping'?");
    fleet.brine(&["web1", "cdm.run"]).exits(1).says("Did you mean 'cmd.run'?");

    drop(web2);
    eventually("web2 to be missed", || !fleet.is_connected("web2"));
    for mode in [
        &[][..],
        &["--static"],
        &["--out=json"],
        &["--out=quiet"],
        &["--hide-timeout"],
        &["-b", "1"],
    ] {
        fleet.brine(&[&["web*", "test.ping", "-t", "0.3"], mode].concat()).exits(1);
    }
}

#[test]
fn results_print_as_they_arrive() {
    let (fleet, _master, _minions) = Fleet::of(["web1", "web2"]);
    let only_web2_waits =
        format!("[ {{{{ grains.id }}}} = web1 ] || {{ {}; }}", fleet.gated_command());
    let mut command = Daemon::start(
        fleet.command(BRINE).args(["*", "cmd.run", &only_web2_waits, "template=jinja"]),
        fleet.path("out"),
    );
    command.await_log("web1:");
    assert_eq!(command.log(), "web1:\n");
    fleet.write("go", "");
    assert!(command.wait().success());
    assert_eq!(command.log(), "web1:\nweb2:\n    through\n");
}

#[test]
fn core_grains_describe_this_machine() {
    let fleet = Fleet::new();
    let grains = fleet.call(&["grains.items"]).ok().json()["local"].take();
    for (grain, option) in
        [("kernel", "-s"), ("kernelrelease", "-r"), ("cpuarch", "-m"), ("nodename", "-n")]
    {
        assert_eq!(
            grains[grain],
            run(fleet.command("uname").arg(option), "").stdout.trim(),
            "{grain}"
        );
    }
    assert!(grains["ipv4"].as_array().unwrap().contains(&json!("127.0.0.1")));
    assert!(grains["mem_total"].as_u64().unwrap() > 0 && grains["num_cpus"].as_u64().unwrap() > 0);
}

#[test]
#[ignore = "needs the real Salt"]
fn core_grains_agree_with_salt() {
    let fleet = Fleet::new();
    let ours = fleet.call(&["grains.items"]).ok().json()["local"].take();
    fleet.write(
        "salt/minion",
        format!("id: local\nroot_dir: {}\nenable_fqdns_grains: False\n", fleet.at("salt")),
    );
    let mut salt_call = fleet.command(from_venv("salt-call"));
    let salts = run(salt_call.args(["-c", "salt", "--local", "--out=json", "grains.items"]), "")
        .ok()
        .json()["local"]
        .take();
    let names = "id os os_family osfullname osrelease osrelease_info osmajorrelease oscodename osfinger osarch kernel \
                 kernelrelease kernelversion cpuarch num_cpus cpu_model cpu_flags mem_total swap_total nodename localhost \
                 ipv4 ipv6 ip4_interfaces hwaddr_interfaces dns uid gid username groupname saltversion lsb_distrib_id";
    for name in names.split_whitespace() {
        assert_eq!(ours[name], salts[name], "{name}");
    }
}

#[test]
fn the_demo_tours_a_fleet_and_leaves_nothing() {
    let fleet = Fleet::new();
    std::fs::create_dir(fleet.path("tmp")).unwrap();
    let mut demo = fleet.command(BRINE);
    demo.args(["demo", "--shell"]).env("TMPDIR", fleet.path("tmp")).env("SHELL", "/bin/sh");
    let shown = run(&mut demo, "salt db1 test.echo from-the-shell\n").ok();
    shown
        .says("web2:\n    True")
        .says("Hello, Brine!")
        .says("may not read")
        .says("leaf2:\n    True")
        .says("+ntp server 192.0.2.7")
        .says("spine1:\n")
        .says("db1:\n    from-the-shell");
    assert_eq!(fleet.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_swarm_is_many_minions_with_keys_of_their_own() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let _swarm = fleet.swarm("bee", 30, "process_count_max: 2");
    (1..=30).for_each(|number| fleet.await_minion(&format!("bee{number}")));
    let mut client = crate::harness::client::Client::connect(&fleet.path("master"));
    let (_, ids) = client.run("*", "grains.get", &["id"]);
    assert_eq!(ids.iter().map(ToString::to_string).collect::<HashSet<_>>().len(), 30);
    let keys = client.ask(brine_protocol::operator::ListKeys {});
    assert_eq!(keys.iter().map(|key| &key.key).collect::<HashSet<_>>().len(), 30);
    fleet
        .brine(&["swarm", "-c", "bee", "--count", "4000000000"])
        .exits(1)
        .says("files may be open");
}
