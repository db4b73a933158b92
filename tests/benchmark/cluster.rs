//! The same 1,000 minions under one master, and over three that share a PostgreSQL.

use std::time::Duration;

use crate::fleet::await_all;
use crate::harness::postgres::Postgres;
use crate::harness::{Fleet, own_address};
use crate::samples::Samples;

/// A swarm for each of three masters.
const SWARMS: [(&str, usize); 3] = [("a", 334), ("b", 333), ("c", 333)];
const MINIONS: usize = 1000;
const MASTER: &str = "auto_accept: True\nlog_level: warning";

pub fn run() {
    let alone = measure(&[Fleet::new()], MASTER);
    let postgres = Postgres::start(own_address(), &["brine"]);
    let options = format!("{MASTER}\nstore: {}", postgres.url("brine"));
    let together = measure(&SWARMS.map(|_| Fleet::new()), &options);
    println!(
        "the cluster takes {:.2} times as long; the goal is 2 at most",
        together.div_duration_f64(alone)
    );
}

fn measure(masters: &[Fleet], options: &str) -> Duration {
    let _masters: Vec<_> = masters.iter().map(|master| master.master(options)).collect();
    let start = |((prefix, count), master): (_, &Fleet)| {
        master.swarm(prefix, count, "log_level: error\nprocess_count_max: 4")
    };
    let _swarms: Vec<_> = SWARMS.into_iter().zip(masters.iter().cycle()).map(start).collect();
    await_all(&masters[0], MINIONS);
    let ping = |target, count| {
        assert_eq!(
            masters[0].brine(&[target, "test.ping"]).ok().stdout.matches("True").count(),
            count
        )
    };
    ping("*", MINIONS);
    std::thread::sleep(Duration::from_secs(10));
    let (all, one) = (Samples::of(21, || ping("*", MINIONS)), Samples::of(101, || ping("b1", 1)));
    println!("{} master(s): '*' test.ping {all}; one minion {one}", masters.len());
    all.median()
}
