//! The limits that the commands enforce themselves.

use std::collections::BTreeMap;

use serde_bytes::ByteBuf;

use crate::harness::{BRINE, Fleet, kept, run};

#[test]
fn a_registrys_stream_past_the_limit_is_refused() {
    let fleet = Fleet::new();
    let script = r#"head -c 1001M /dev/zero | "$0" module sync --from -"#;
    run(fleet.command("sh").args(["-c", script, BRINE]), "").exits(1).says("over 1048576000 bytes");
}

#[test]
fn a_proxy_refuses_too_many_devices() {
    let fleet = Fleet::new();
    fleet.configure_minion("many", "");
    let ids: Vec<_> = (0..50_000).map(|number| format!("d{number}")).collect();
    fleet.write(
        "many/proxy",
        format!("{}proxy: {{ids: [{}]}}", fleet.read("many/minion"), ids.join(",")),
    );
    fleet.brine(&["proxy", "-c", "many"]).exits(1).says("serves 50000 devices at most");
}

#[test]
fn sproxy_keeps_no_more_grains_than_the_limit() {
    let fleet = Fleet::new();
    let cache = kept("compiled");
    fleet.configure_master(&format!(
        "proxy: {{proxytype: dummy}}\ncompiled_cache_dir: {}",
        cache.display()
    ));
    let (file, full) = ("master/var/cache/brine/master/sproxy/grains", 256 << 20);
    let grains = BTreeMap::from([("other", ByteBuf::from(vec![0; full - 20]))]);
    fleet.write(file, brine_value::to_msgpack(&grains).unwrap());
    fleet.brine(&["sproxy", "leaf1", "test.ping"]).ok().says("would pass 268435456 bytes");
    assert!(fleet.path(file).metadata().unwrap().len() <= full as u64);
}

#[test]
fn a_minion_keeps_only_so_many_outputs_of_daemons_open() {
    let (fleet, _master, [minion]) = Fleet::of(["web1"]);
    let pipes = || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", minion.pid())).unwrap().flatten();
        let targets = open.filter_map(|entry| entry.path().read_link().ok());
        targets.filter(|target| target.to_string_lossy().starts_with("pipe:")).count()
    };
    fleet.result("web1", &["cmd.run", "true"]);
    let before = pipes();
    // Each leaves two open, until the test ends.
    let daemon = format!("(while [ -e {} ]; do sleep 1; done) &", fleet.root().display());
    (0..35)
        .for_each(|_| drop(fleet.result("web1", &["cmd.run_all", &daemon, "python_shell=True"])));
    assert_eq!(pipes() - before, 64);
}
