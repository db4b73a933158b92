//! Each beacon over a series of polls.

use std::time::Duration;

use brine_sdk::testing::Host;
use brine_sdk::{Map, Value, map, time};

use crate::beacons;

fn yaml(text: &str) -> Map {
    brine_yaml::load(text).unwrap().as_map().unwrap().clone()
}

fn host() -> Host {
    Host::new(&beacons::MODULE)
}

#[test]
fn full_mounts_are_matched_as_a_whole() {
    let mounts = ["/", "/srv/a", "/srv/a", "/srv2"].map(|mount| map! { "mountpoint" => mount });
    let _host = host()
        .function("ps.disk_partitions", Vec::from(mounts))
        .function("ps.disk_usage", map! { "percent" => 63.0 });
    let found = |config| beacons::diskusage(yaml(config), None);
    assert_eq!(found("{/: 63%, /srv2: 63.1}").unwrap(), [yaml("{diskusage: 63.0, mount: /}")]);
    assert_eq!(found("/srv/.*: 1").unwrap(), [yaml("{diskusage: 63.0, mount: /srv/a}")]);
    assert_eq!(found("/: full").unwrap_err().to_string(), "`/` needs a percentage");
}

#[test]
fn memory_is_reported_from_its_limit_on() {
    let _host = host().function("ps.virtual_memory", map! { "percent" => 80.5 });
    assert_eq!(beacons::memusage(yaml("percent: 80%"), None).unwrap(), [yaml("memusage: 80.5")]);
    assert!(beacons::memusage(yaml("percent: 81"), None).unwrap().is_empty());
    assert!(beacons::memusage(yaml("precent: 81"), None).is_err());
}

#[test]
fn load_is_reported_outside_its_range() {
    let alerts = |options: &str| {
        let mut memory = None;
        [3.0, 3.0, 1.5, 2.5, 0.5].map(|load| {
            let _host = host()
                .function("status.loadavg", map! { "1-min" => load, "5-min" => 0, "15-min" => 0 });
            let config = yaml(&format!("{{averages: {{1m: [1, 2]}}, {options}}}"));
            let mut found = beacons::load(config, memory.take()).unwrap();
            memory = found.shift_remove("memory");
            u8::from(found["events"].is_truthy())
        })
    };
    assert_eq!(alerts(""), [1, 1, 0, 1, 1]);
    assert_eq!(alerts("onchangeonly: True"), [1, 0, 0, 1, 1]);
    assert_eq!(alerts("onchangeonly: True, emitatstartup: False"), [0, 0, 0, 1, 1]);
}

#[test]
fn a_service_is_reported_when_it_changes() {
    let alerts = |options: &str| {
        let mut memory = None;
        let polls = [true, true, false, false, false, true].into_iter().zip(0..);
        let poll = |(running, second)| {
            let _host = host().function("service.status", running);
            time::sleep(Duration::from_secs(second));
            let config = yaml(&format!("services: {{nginx: {options}}}"));
            let mut found = beacons::service(config, memory.take()).unwrap();
            memory = found.shift_remove("memory");
            u8::from(found["events"].is_truthy())
        };
        polls.map(poll).collect::<Vec<_>>()
    };
    assert_eq!(alerts("null"), [1, 1, 1, 1, 1, 1]);
    assert_eq!(alerts("{onchangeonly: True}"), [1, 0, 1, 0, 0, 1]);
    assert_eq!(alerts("{onchangeonly: True, emitatstartup: False}"), [0, 0, 1, 0, 0, 1]);
    assert_eq!(alerts("{onchangeonly: True, is_running_state: False}"), [0, 0, 1, 0, 0, 0]);
    assert_eq!(alerts("{onchangeonly: True, delay: 2}"), [0, 0, 0, 0, 1, 0]);
}

#[test]
fn a_pid_file_that_is_left_shows_an_unclean_shutdown() {
    let _host = host().function("service.status", false).function("file.file_exists", true);
    let found = beacons::service(yaml("services: {db: {uncleanshutdown: /run/db.pid}}"), None);
    let event = yaml("{db: {running: False, uncleanshutdown: True}, service_name: db, tag: db}");
    assert_eq!(found.unwrap()["events"], Value::from(vec![event]));
}
