//! Jobs that are too large or too many, and a config that is.

use std::time::Duration;

use brine_model::{BootTime, Call};
use brine_protocol::Returners;
use brine_protocol::operator::Publish;
use brine_target::{Expression, Kind};
use tokio::task::spawn_blocking;

use crate::harness::client::Client;
use crate::harness::guests::contains;
use crate::harness::scripted::Scripted;
use crate::harness::stand_in::{StandIn, job};
use crate::harness::{Fleet, PATIENCE, eventually};

#[tokio::test]
async fn a_job_past_a_limit_is_refused_and_not_stored() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    Scripted::connect(&fleet, "web1").await;
    for (functions, bytes, days, why) in [
        (65, 1, 1, "from 1 to 64 functions"),
        (1, 2 << 20, 1, "the limit is 2097152"),
        (1, 1, 367, "for a year at most"),
    ] {
        let publish = Publish {
            target: Expression::new(Kind::Glob, "web1"),
            calls: vec![Call::from_words("test.echo", ["x".repeat(bytes)]); functions],
            timeout: Duration::ZERO,
            ttl: Some(Duration::from_hours(24 * days)),
            follow: false,
            returners: Returners::default(),
        };
        // The client panics with the refusal.
        let root = fleet.path("master");
        let asked = spawn_blocking(move || drop(Client::connect(&root).ask(publish))).await;
        assert!(asked.unwrap_err().to_string().contains(why), "{why}");
    }
    assert_eq!(fleet.brine(&["run", "jobs.list_jobs", "--out=json"]).ok().stdout, "{}\n");
}

#[tokio::test]
async fn a_minion_turns_jobs_away_once_its_queue_is_full() {
    let fleet = Fleet::new();
    let _minion = fleet.minion("web1", "");
    let mut master = StandIn::meet(&fleet).await;
    let jobs = Vec::from_iter((0..1001).map(|_| job("test.ping", &[])));
    let found_it_full = |index: usize| {
        let entry =
            fleet.path(&format!("web1/var/lib/brine/minion/journal/{}", jobs[index].record.id));
        eventually("the job to be in the journal", || entry.exists());
        contains(&std::fs::read(entry).unwrap(), "the minion's queue of jobs is full")
    };
    // This master confirms no result, so each job stays open.
    for (index, job) in jobs.iter().enumerate() {
        master.send(job, 1, BootTime::now() + 4 * PATIENCE).await;
        // Each write to the journal takes a thread, and a thousand stacks are past the memory cap.
        assert!(index % 100 != 50 || !found_it_full(index));
    }
    assert_eq!([999, 1000].map(found_it_full), [false, true]);
}

#[test]
fn a_config_past_a_limit_stops_the_start() {
    let fleet = Fleet::new();
    fleet.configure_minion("local", &format!("grains: {{note: {}}}", "x".repeat(1 << 20)));
    fleet.brine(&["minion", "-c", "local"]).exits(1).says("the limit is 1048576");

    fleet.write("loop.conf", format!("include: {}", fleet.at("loop.conf")));
    for (options, why) in [
        (&*fleet.read("loop.conf"), "includes go deeper than 8"),
        ("syndic_master: [a, b]", "a syndic has one upper master"),
    ] {
        fleet.configure_master(options);
        fleet.brine(&["master"]).exits(1).says(why);
    }
}
