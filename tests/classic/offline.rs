//! `brine doctor` and `brine key import`, which need no Salt.

use crate::harness::Fleet;

const CONFIG: &str = "\u{feff}auto_accept: True\r\nworker_threads: 8\r\nreactor: []\r\n\
    gitfs_remotes: [https://example.com/states]\r\next_pillar: [vault: x]\r\nret_port: many";

#[test]
fn the_doctor_names_all_that_does_not_carry_over() {
    let fleet = Fleet::new();
    fleet.write("salt/master", CONFIG);
    fleet.write(
        "salt/master.d/root.conf",
        format!("root_dir: {}\ninterface: {}", fleet.at("salt"), fleet.address),
    );
    for file in [
        "_modules/own.py",
        "_states/a/b.py",
        "_grains/rack.py",
        "_grains/notes",
        "_runners/r.py",
        "web/c.py",
    ] {
        fleet.write(&format!("salt/srv/salt/{file}"), "");
    }
    let report = fleet.brine(&["doctor", "-c", "salt"]).exits(1);
    let options = |verdict: &str| {
        let findings = report.stdout.lines().filter_map(|line| line.strip_prefix(verdict));
        let options = findings.filter_map(|line| line.strip_prefix(&fleet.at("salt/master: ")));
        let mut names: Vec<_> = options.map(|line| line.split(": ").next().unwrap()).collect();
        names.sort_unstable();
        names
    };
    assert_eq!(options("  WARN  "), ["reactor", "worker_threads"]);
    assert_eq!(options("  FAIL  "), ["ext_pillar", "gitfs_remotes", "ret_port"]);
    report
        .says("reactor: Brine does not have this part of Salt").says("in force: auto_accept, root_dir, interface\n")
        .says("minions run this Python: base:_grains/rack.py, base:_modules/own.py, base:_states/a/b.py\n")
        .says("master runs this Python: base:_runners/r.py\n");
    assert!(!fleet.path("salt/etc").exists());

    fleet.write("salt/master", "worker_threads: 8");
    fleet.write("salt/pki/master/master.pem", "");
    let _salts = std::net::TcpListener::bind(fleet.port(4506)).unwrap();
    let report = fleet.brine(&["doctor", "-c", "salt"]).ok().says("If that is Salt's master");
    report.says("classic_minions: True").says("brine key import");
}

/// A master that takes classic minions makes an RSA key at its first start.
fn new_key() -> (String, String) {
    let fleet = Fleet::new();
    drop(fleet.master("classic_minions: True"));
    let public =
        fleet.brine(&["key", "-p", "master.pub", "--out=json"]).ok().json()["local"]["classic.pub"]
            .take();
    (fleet.read("master/etc/brine/pki/master/classic.pem"), public.as_str().unwrap().to_owned())
}

#[test]
fn an_import_takes_what_it_can_and_names_the_rest() {
    let (fleet, (private, public)) = (Fleet::new(), new_key());
    fleet.configure_master("");
    let import = || fleet.brine(&["key", "import", "pki"]);
    import().exits(1).says("pki is not a Salt master's `pki_dir`");
    fleet.write("pki/master.pem", private.replace('\n', "\r\n"));
    fleet.write("pki/minions/web1", format!("\u{feff}{}", public.trim().replace('\n', "\r\n")));
    for file in ["minions/web2", "minions_rejected/web2", "minions_pre/web3", "minions/two words"] {
        fleet.write(&format!("pki/{file}"), &public);
    }
    fleet.write("pki/minions/cut", &public[..200]);
    fleet.write("pki/minions/.key_cache", "");
    let imported = import().exits(1).says("1 accepted, 1 unaccepted and 1 rejected");
    assert_eq!(
        imported.says("minions/cut: expected").says("is no minion id").stderr.lines().count(),
        2
    );
    let listing = "Accepted Keys:\nweb1 (classic)\nDenied Keys:\nUnaccepted Keys:\nweb3 (classic)\n\
        Rejected Keys:\nweb2 (classic)\n";
    assert_eq!(fleet.brine(&["key"]).ok().stdout, listing);
    assert_eq!(
        fleet.brine(&["key", "-p", "web1", "--out=json"]).ok().json()["minions"]["web1"],
        public
    );
    assert_eq!(
        fleet.brine(&["key", "-l", "classic", "--out=json"]).ok().json()["minions"][0],
        "web1"
    );

    fleet.brine(&["key", "-r", "web1", "--include-accepted", "-y"]).ok();
    fleet.brine(&["key", "-a", "web3", "-y"]).ok();
    import().exits(1).says("Left out web1").says("Left out web3");
    fleet.write("pki/master.pem", new_key().0);
    import().exits(1).says("classic minions know this master by another key");
    let _master = fleet.master("");
    import().exits(1).says("the master is running");
}

#[test]
fn a_minion_with_salts_keys_trusts_only_the_heir_of_its_master() {
    let (fleet, (master_key, master_public), (own_key, own_public)) =
        (Fleet::new(), new_key(), new_key());
    fleet.write("web1/pki/minion/minion.pem", own_key);
    fleet.write("web1/pki/minion/minion_master.pub", &master_public);
    let stranger = fleet.master("classic_minions: True\nauto_accept: True");
    let minion = fleet.minion("web1", "");
    minion.await_log("it does not have the Salt master's key");
    drop((stranger, minion));
    std::fs::remove_dir_all(fleet.path("master")).unwrap();

    fleet.write("pki/master.pem", master_key);
    fleet.write("pki/minions/web1", own_public);
    fleet.write("pki/minions/web2", &master_public);
    fleet.configure_master("");
    fleet.brine(&["key", "import", "pki"]).ok();
    let _master = fleet.master("classic_minions: True");
    let _minion = fleet.minion("web1", "");
    assert_eq!(fleet.result("web1", &["test.ping"]), true);

    // The key of web1 proves nothing about web2.
    for file in ["minion.pem", "minion_master.pub"] {
        fleet.write(
            &format!("web2/pki/minion/{file}"),
            fleet.read(&format!("web1/pki/minion/{file}")),
        );
    }
    let impostor = fleet.minion("web2", "");
    impostor.await_log("the master has another key for this id");
    fleet.brine(&["key"]).ok().says("Accepted Keys:\nweb1\nweb2 (classic)\nDenied Keys:\nweb2\n");
}
