//! What Brine keeps is its own user's, whatever the umask.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::harness::{BRINE, Daemon, Fleet, eventually, run};

/// What another user could read or change, at or below `path`.
fn open_to_others(path: &Path) -> Vec<PathBuf> {
    let mode = path.symlink_metadata().map_or(0, |found| found.mode());
    if !path.is_dir() {
        return Vec::from_iter((mode & 0o066 != 0).then(|| path.to_owned()));
    }
    let entries = path.read_dir().unwrap().flatten().filter(|_| mode & 0o011 != 0);
    let below = entries.flat_map(|entry| open_to_others(&entry.path()));
    (mode & 0o022 != 0).then(|| path.to_owned()).into_iter().chain(below).collect()
}

#[test]
fn keys_and_stores_are_private_under_an_open_umask() {
    let fleet = Fleet::new();
    let brine = |line: &str| {
        let mut shell = fleet.command("sh");
        shell.args(["-c", &format!(r#"umask 0 && exec "$0" {line}"#), BRINE]);
        shell
    };
    fleet.configure_master("auto_accept: True\nclassic_minions: True");
    fleet.configure_minion("web1", "return: missing");
    fleet.write(
        "leaf/proxy",
        format!(
            "{}\nid: leaf",
            fleet.read("web1/minion").replace("id: web1", "").replace("web1", "leaf")
        ),
    );
    fleet.write("master/srv/salt/secret", "x");
    fleet.write("master/srv/pillar/top.sls", "base: {'leaf or spine': [device]}");
    fleet.write("master/srv/pillar/device.sls", "proxy: {proxytype: dummy}");
    let daemons = ["master", "minion -c web1", "proxy -c leaf"];
    let _daemons = daemons.map(|line| Daemon::start(&mut brine(line), fleet.path("log")));
    eventually("both to connect", || fleet.is_connected("web1") && fleet.is_connected("leaf"));
    for line in [
        "web1 cp.cache_file salt://secret",
        "leaf test.ping",
        "sproxy spine test.ping",
        "run backup kept/backup",
        "key --gen-keys web2 --gen-keys-dir kept",
        "module keygen kept/publisher",
    ] {
        std::fs::create_dir_all(fleet.path("kept")).unwrap();
        run(&mut brine(line), "").ok();
    }
    let folders =
        ["master/etc", "master/var", "web1/etc", "web1/var", "leaf/etc", "leaf/var", "kept"];
    assert!(folders.iter().all(|folder| fleet.path(folder).is_dir()));
    let mut open: Vec<_> =
        folders.iter().flat_map(|folder| open_to_others(&fleet.path(folder))).collect();
    open.retain(|path| path.extension().is_none_or(|extension| extension != "pub"));
    assert_eq!(open, Vec::<PathBuf>::new());
}
