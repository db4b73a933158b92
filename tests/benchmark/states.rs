//! State runs through a master that find nothing to change.

use std::time::Instant;

use crate::harness::Fleet;
use crate::report;

/// Where each file's content comes from, and the arguments that say so.
const KINDS: [(&str, &str); 3] = [
    ("contents", "contents: line {{ n }}"),
    ("source", "source: salt://plain"),
    ("template", "source: salt://template, template: jinja, context: {number: {{ n }} }"),
];

pub fn run() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True\nlog_level: warning");
    let _minion = fleet.minion("web1", "log_level: warning");
    fleet.await_minion("web1");
    fleet.write("master/srv/salt/plain", "line\n");
    fleet.write("master/srv/salt/template", "{{ grains.id }} {{ number }}\n");
    for (kind, arguments) in KINDS {
        for (count, runs) in [(200, 21), (2000, 5)] {
            let folder = fleet.at(&format!("{kind}-{count}"));
            let state = format!("file.managed: [{arguments}, mode: '0644', makedirs: True]");
            let sls = format!(
                "{{% for n in range({count}) %}}\n{folder}/{{{{ n }}}}:\n  {state}\n{{% endfor %}}"
            );
            fleet.write("master/srv/salt/many.sls", sls);
            let apply = |summary: &str| {
                let started = Instant::now();
                let ran = fleet.brine(&["web1", "state.apply", "many"]);
                let elapsed = started.elapsed();
                ran.ok().says(&format!("\nSucceeded: {count}{summary}\n"));
                elapsed
            };
            apply(&format!(" (changed={count})"));
            report(
                &format!("{count} unchanged file.managed, {kind}"),
                (0..runs).map(|_| apply("")),
            );
        }
    }
}
