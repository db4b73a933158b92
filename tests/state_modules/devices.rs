//! States on the dummy device, whose driver takes the place of `pkg` and `service`.

use serde_json::json;

use super::outcomes;
use crate::harness::{Fleet, kept};

/// `sproxy` starts each run with a fresh device, so the second of each pair shows the second run.
const STATES: &str = "
{% for id in ['first', 'again'] %}
config-{{ id }}: {netconfig.managed: [template_name: 'salt://ntp.j2', server: 192.0.2.1]}
install-{{ id }}: {pkg.installed: [name: vim]}
remove-{{ id }}: {pkg.removed: [name: tinc]}
start-{{ id }}: {service.running: [name: samba]}
stop-{{ id }}: {service.dead: [name: apache]}
{% endfor %}
watch: {service.running: [name: ntp, watch: [netconfig: config-first]]}
";

#[test]
fn a_device_is_changed_once_and_by_a_test_never() {
    let fleet = Fleet::new();
    fleet.configure_master(&format!("compiled_cache_dir: {}", kept("compiled").display()));
    fleet.write("master/srv/pillar/top.sls", "base: {sw1: [sw1]}");
    fleet.write("master/srv/pillar/sw1.sls", "proxy: {proxytype: dummy}");
    fleet.write("master/srv/salt/ntp.j2", "ntp server {{ server }}");
    fleet.write("master/srv/salt/it.sls", STATES);
    let apply = |test| {
        outcomes(&fleet.brine(&["sproxy", "--out=json", "sw1", "state.apply", "it", test]).ok())
    };

    let planned = apply("test=True");
    assert!(planned.as_object().unwrap().values().all(|it| it[0].is_null()), "{planned:#}");
    let done = apply("test=False");
    assert_eq!(done["config-first"][2], json!({"diff": "+ntp server 192.0.2.1"}));
    assert_eq!(done["watch"], json!([true, "Service restarted", {"ntp": true}]));
    for state in ["config", "install", "remove", "start", "stop"] {
        let changed = ["first", "again"].map(|id| done[format!("{state}-{id}")][2] != json!({}));
        assert_eq!(changed, [true, false], "{state}: {done:#}");
    }
}
