//! Real processes are killed, frozen and cut off while they run jobs; see docs/faults.md.

mod trial;

use crate::harness::eventually;
use trial::Trial;
use trial::checker::{Violation, check};
use trial::evidence::{Evidence, Record, command};
use trial::network::{CLUSTER, Network, TREE};

#[test]
fn no_job_is_lost_or_repeated_under_faults() {
    let evidence = Trial { layout: &TREE, seed: 1, jobs: 120, faults: 12 }.run();
    assert_eq!(evidence.acknowledged.len(), 120);
    assert!(evidence.records.values().any(|record| record.state == "done"));
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn no_job_is_lost_or_repeated_in_a_cluster_under_faults() {
    let evidence = Trial { layout: &CLUSTER, seed: 1, jobs: 240, faults: 20 }.run();
    assert_eq!(evidence.acknowledged.len(), 240);
    assert!(evidence.records.values().any(|record| record.state == "done"));
}

/// The journal is all that tells a restarted minion that it has seen a job.
#[test]
fn the_checker_fails_when_a_minion_cannot_tell_a_repeat() {
    let mut network = Network::start(&TREE);
    let mut verdict = |number, wipe_journal| {
        // The master hears nothing of the job, so it will send it again.
        network.links[0].requests.to_master.lose(true);
        let job = ["single", "cmd.run", &command(number, 0.0), "--ttl=1h"];
        network.masters[0].start_job(&job);
        let has_run = || network.site.read("single/lines").contains(&format!("{number} "));
        eventually("the job to run", has_run);
        network.process("single").kill();
        if wipe_journal {
            std::fs::remove_dir_all(network.site.path("single/var/lib/brine/minion/journal"))
                .unwrap();
        }
        network.links[0].mend();
        network.process("single").revive();
        let mut evidence = Evidence::default();
        evidence.gather(&mut network);
        check(&evidence)
    };
    assert_eq!(verdict(100, false), []);
    assert_eq!(verdict(200, true), [(Violation::RanTwice, (200, "single".to_owned()))]);
}

#[test]
fn the_checker_names_each_kind_of_violation() {
    let delivery = || (7, "web1".to_owned());
    let evidence = |state: &str, result: &str, lines: &[bool]| {
        let record = Record { jid: String::new(), state: state.to_owned(), result: result.into() };
        let (records, lines) = ([(delivery(), record)].into(), [(delivery(), lines.into())].into());
        Evidence { records, lines, ..Evidence::default() }
    };
    let sound = || evidence("done", "7", &[false]);
    assert_eq!(check(&sound()), []);
    for (evidence, violation) in [
        (evidence("done", "7", &[true, false]), Violation::RanTwice),
        (evidence("done", "7", &[]), Violation::DoneWithoutItsLine),
        (evidence("not delivered", "", &[true]), Violation::NotDeliveredButRan),
        (evidence("done", "8", &[false]), Violation::ResultLost),
        (evidence("contact lost", "", &[true]), Violation::ResultLost),
        (evidence("interrupted", "", &[false]), Violation::ResultLost),
        (evidence("contact lost", "", &[]), Violation::NeverSettled),
        (Evidence { records: [].into(), ..sound() }, Violation::ResultLost),
        (Evidence { acknowledged: [7, 8].into(), ..sound() }, Violation::JobLost),
        (
            Evidence { sightings: vec![(delivery(), "not delivered".to_owned())], ..sound() },
            Violation::StateChanged,
        ),
    ] {
        assert_eq!(Vec::from_iter(check(&evidence).iter().map(|found| found.0)), [violation]);
    }
}
