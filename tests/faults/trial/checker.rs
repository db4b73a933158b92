//! Holds the minions' files against the masters' records.

use std::collections::BTreeSet;

use super::evidence::{Delivery, Evidence, fails_over};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Violation {
    RanTwice,
    DoneWithoutItsLine,
    /// Expired jobs are among those that are not delivered.
    NotDeliveredButRan,
    /// It ran, and no master has what it printed, nor is there a stop of the minion to blame.
    ResultLost,
    /// A master acknowledged the job, and has no record of it.
    JobLost,
    /// A state that is final was shown, and later changed.
    StateChanged,
    /// Everything has been healed, and the master still does not know how the job ended.
    NeverSettled,
}

pub fn check(evidence: &Evidence) -> Vec<(Violation, Delivery)> {
    let Evidence { acknowledged, sightings, records, lines, .. } = evidence;
    let mut found = Vec::new();
    for delivery in BTreeSet::from_iter(records.keys().chain(lines.keys())) {
        let record = records.get(delivery);
        let state = record.map_or("unknown", |record| &record.state);
        let has_result =
            record.is_some_and(|record| record.result.as_str() == Some(&delivery.0.to_string()));
        let violation = match (state, lines.get(delivery).map_or(&[][..], Vec::as_slice)) {
            (_, [_, _, ..]) => Violation::RanTwice,
            ("done", []) => Violation::DoneWithoutItsLine,
            ("done", [_]) if has_result => continue,
            ("not delivered", [_]) => Violation::NotDeliveredButRan,
            ("not delivered" | "interrupted", []) | ("interrupted", [true]) => continue,
            ("contact lost", []) if fails_over(delivery) => continue,
            ("still running" | "contact lost", []) => Violation::NeverSettled,
            _ => Violation::ResultLost,
        };
        found.push((violation, delivery.clone()));
    }
    let recorded: BTreeSet<_> = records.keys().map(|(number, _)| *number).collect();
    let lost = acknowledged.difference(&recorded);
    found.extend(lost.map(|number| (Violation::JobLost, (*number, String::new()))));
    for (delivery, shown) in sightings {
        if records.get(delivery).is_none_or(|record| record.state != *shown) {
            found.push((Violation::StateChanged, delivery.clone()));
        }
    }
    found
}
