use std::fs;

use brine_target::{Candidate, Verdict};
use tempfile::TempDir;

use super::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

#[test]
fn drop_ins_override_and_merge() {
    let etc = folder(&[
        ("minion", "\u{feff}id: 42\r\nmaster: a\r\ngrains: {rack: 1}\r\nroot_dir: /scratch"),
        ("minion.d/10.conf", "master: '[::1]:9000'\ngrains: {role: web}\ncachedir: /cache\n"),
        ("minion.d/20.conf", "# nothing yet\n"),
        ("minion.d/10.conf.orig", "master: stale\n"),
    ]);
    let config = MinionConfig::load(etc.path()).unwrap();
    assert_eq!(config.id.unwrap().as_str(), "42");
    assert_eq!(config.masters.first().address, MasterAddress { host: "::1".into(), port: 9000 });
    assert_eq!(config.grains.len(), 2);
    assert_eq!(config.common.folders.cache.to_str(), Some("/scratch/cache"));
}

#[test]
fn a_wrong_value_names_its_file_and_key() {
    for (content, expected) in [
        ("ret_port: 70000", "a.conf: ret_port: expected a port from 1 to 65535, found 70000"),
        ("timeout: soon", "a.conf: timeout: expected a number of seconds, found 'soon'"),
        ("job_cache_mb: -1", "a.conf: job_cache_mb: expected a whole number in range, found -1"),
        ("auto_accept: maybe", "a.conf: auto_accept: invalid type"),
        ("ext_pillar: [{git: x}]", "a.conf: ext_pillar: "),
        ("publisher_acl: {ops: [{'*': [{cmd.run: {args: [ls]}}]}]}", "limits on arguments"),
        ("include: a.conf", "is it a loop?"),
        ("just words", "a.conf: expected lines of `name: value`"),
    ] {
        let etc = folder(&[("master.d/a.conf", content)]);
        let error = MasterConfig::load(etc.path()).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_number_may_be_quoted() {
    let etc = folder(&[("master", "job_cache_mb: '2'"), ("minion", "process_count_max: '3'")]);
    assert_eq!(MasterConfig::load(etc.path()).unwrap().job_cache_bytes, 2 << 20);
    assert_eq!(crate::MinionConfig::load(etc.path()).unwrap().process_count_max.get(), 3);
}

#[test]
fn a_mistake_among_masters_or_devices_is_named() {
    for (content, expected) in [
        ("master: a, b", "write several as [a, b]"),
        ("master: [a, 'a:4506']", "a (port 4506) is listed twice"),
        ("master: []", "list from 1 to 16 masters"),
        ("master: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q]", "from 1 to 16 masters"),
        ("master: [a, b]\nmaster_finger: [x]", "one for each of the 2 masters"),
        ("master_type: func", "supports `str` and `failover`"),
        ("proxy: {ids: a}", "proxy: ids: expected a list, found a string"),
        ("proxy: {ids: [a, ../b]}", "proxy: ids: entry 2 is no minion id"),
    ] {
        let error = ProxyConfig::load(folder(&[("proxy", content)]).path()).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_proxy_reads_its_own_file_however_it_was_saved() {
    let content = "\u{feff}id: a\r\nproxy:\r\n  ids: [b, 7, a]\r\nreturn: x, y";
    let config = ProxyConfig::load(folder(&[("proxy", content)]).path()).unwrap();
    assert_eq!(Vec::from_iter(config.devices.iter().map(|id| id.as_str())), ["7", "a", "b"]);
    assert_eq!(config.minion.returners, ["x", "y"]);
}

#[test]
fn only_what_cannot_be_ignored_stops_the_start() {
    let starts = |content| {
        let config = MasterConfig::load(folder(&[("master", content)]).path()).unwrap();
        config.common.check_supported().is_ok()
    };
    assert!(starts("worker_threads: 3\nfileserver_backend: [roots]\nmax_minions: 0"));
    assert!(!starts("fileserver_backend: [roots, gitfs]"));
    assert!(!starts("job_cache: False"));
    assert!(!starts("publisher_acl_blacklist: {modules: [cmd.run]}"));
}

#[test]
fn the_acl_matches_whole_names_on_each_minion() {
    let etc = folder(&[("master", "publisher_acl:\n  ops.*: [test.ping, {'web*': [cmd.run]}]")]);
    let acl = MasterConfig::load(etc.path()).unwrap().publisher_acl;
    let permits = |user, function, id| {
        let minion = Candidate { id, grains: None, pillar: None };
        acl.permits(user, function, |target| target.matches(&minion) == Ok(Verdict::Yes))
    };
    assert!(permits("ops1", "test.ping", "db1"));
    assert!(permits("ops1", "cmd.run", "web1"));
    assert!(!permits("ops1", "cmd.run", "db1"));
    assert!(!permits("ops1", "cmd.run_all", "web1"));
    assert!(!permits("devops", "test.ping", "web1"));
}
