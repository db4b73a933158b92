//! What a device costs `brine proxy`: the difference between few devices and many.

use std::time::{Duration, Instant};

use crate::harness::{BRINE, Daemon, Fleet, eventually};

const FEW: usize = 100;
const MANY: usize = if cfg!(debug_assertions) { 300 } else { 2100 };

pub fn run() {
    let (few, many) = (megabytes_for(FEW), megabytes_for(MANY));
    for (when, few, many) in
        [("never opened", few.0, many.0), ("with an open session", few.1, many.1)]
    {
        let each = (many - few) * 1024.0 / (MANY - FEW) as f64;
        println!("an idle device, {when}: {each:.0} KB ({MANY} devices: {many:.0} MB)");
    }
}

/// Resident memory before the first job, and after it.
fn megabytes_for(devices: usize) -> (f64, f64) {
    let fleet = Fleet::new();
    fleet.write("master/srv/pillar/top.sls", "base: {'*': [device]}");
    fleet.write("master/srv/pillar/device.sls", "proxy: {proxytype: dummy}");
    let _master = fleet.master("auto_accept: True\nlog_level: warning");
    fleet.configure_minion("proxy", "");
    let ids: Vec<_> = (0..devices).map(|number| format!("d{number}")).collect();
    let options = fleet.read("proxy/minion").replace("id: proxy\n", "").replace("trace", "warning");
    fleet.write("proxy/proxy", format!("{options}proxy: {{ids: [{}]}}", ids.join(", ")));

    let started = Instant::now();
    let proxy =
        Daemon::start(fleet.command(BRINE).args(["proxy", "-c", "proxy"]), fleet.path("proxy/log"));
    eventually("all devices to connect", || {
        std::thread::sleep(Duration::from_millis(200));
        fleet.brine(&["run", "manage.present"]).stdout.lines().count() == devices
    });
    println!("{devices} new devices have keys and sessions after {:.1?}", started.elapsed());
    let at_rest = || {
        std::thread::sleep(Duration::from_secs(15));
        proxy.megabytes("VmRSS")
    };
    let unopened = at_rest();
    for round in ["first", "second"] {
        let started = Instant::now();
        assert_eq!(fleet.brine(&["*", "test.ping"]).ok().stdout.matches("True").count(), devices);
        println!("the {round} test.ping on {devices} devices: {:.2?}", started.elapsed());
    }
    (unopened, at_rest())
}
