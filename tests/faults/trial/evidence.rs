//! The jobs of a trial, and what the minions' files and the masters' records say of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde_json::Value;

use super::network::Network;
use crate::harness::{Fleet, PATIENCE};

/// A job's number, and a minion.
pub type Delivery = (u64, String);

#[derive(Default)]
pub struct Evidence {
    /// The jobs that a master said it had stored.
    pub acknowledged: BTreeSet<u64>,
    /// Their labels, by their master's place, since a listing has only the latest 10,000.
    pub jids: BTreeSet<(usize, String)>,
    /// States that a master showed while the faults went on.
    pub sightings: Vec<(Delivery, String)>,
    pub records: BTreeMap<Delivery, Record>,
    /// For each line, whether the process that wrote it has been stopped since.
    pub lines: BTreeMap<Delivery, Vec<bool>>,
}

pub struct Record {
    pub jid: String,
    pub state: String,
    pub result: Value,
}

/// A shell command that appends its number to the minion's file, takes a while, and prints it.
pub fn command(number: u64, seconds: f64) -> String {
    format!("echo {number} $LIFE >> $LINES_FILE; sleep {seconds}; echo {number}")
}

/// `None` if the master does not answer.
pub fn look_up(master: &Fleet, jid: &str) -> Option<Vec<(Delivery, Record)>> {
    let ran = master.brine(&["run", "jobs.list_job", jid, "--out=json"]);
    let job = (ran.code == 0).then(|| ran.json())?;
    let number = number_of(&job).unwrap_or_else(|| panic!("the job {jid} is lost: {job}"));
    let entries = |field| job[field].as_object().into_iter().flatten();
    let answered = entries("Result").map(|(id, entry)| (id, &entry["state"], &entry["return"]));
    let silent = entries("Unanswered").map(|(id, state)| (id, state, &Value::Null));
    let record = |(id, state, result): (&String, &Value, &Value)| {
        let state = state.as_str().unwrap().to_owned();
        ((number, id.clone()), Record { jid: jid.to_owned(), state, result: result.clone() })
    };
    Some(answered.chain(silent).map(record).collect())
}

/// This minion does not go back to a master only to say that a job never arrived.
pub fn fails_over((_, minion): &Delivery) -> bool {
    minion == "failover"
}

fn number_of(job: &Value) -> Option<u64> {
    job["Arguments"][0].as_str()?.split(' ').nth(1)?.parse().ok()
}

impl Record {
    pub fn is_open(&self) -> bool {
        matches!(&*self.state, "still running" | "contact lost")
    }
}

impl Evidence {
    /// Gives the healed network time to settle every job first.
    pub fn gather(&mut self, network: &mut Network) {
        for (place, master) in network.masters.iter().enumerate() {
            let list = || master.brine(&["run", "jobs.list_jobs", "--out=json"]);
            crate::harness::eventually("the master to serve", || list().code == 0);
            let jobs = list().ok().json();
            let ours = jobs.as_object().unwrap().iter().filter(|(_, job)| number_of(job).is_some());
            self.jids.extend(ours.map(|(jid, _)| (place, jid.clone())));
        }
        // The masters of a cluster all list the same jobs.
        let (is_cluster, mut seen) = (network.database.is_some(), BTreeSet::new());
        let jids = self.jids.iter().filter(|(_, jid)| !is_cluster || seen.insert(jid));
        let mut open: Vec<_> =
            jids.map(|(place, jid)| (&network.masters[*place], jid.clone())).collect();
        let mut deadline = None;
        while !open.is_empty() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            open.retain(|(master, jid)| {
                let records = look_up(master, jid).expect("a healed master answers");
                let is_open = records.iter().any(|(_, record)| record.is_open());
                self.records.extend(records);
                is_open
            });
            deadline.get_or_insert(Instant::now() + PATIENCE / 2);
            std::thread::sleep(std::time::Duration::from_millis(300));
        }
        for id in network.minions() {
            let life = network.process(id).life.to_string();
            for line in network.site.read(&format!("{id}/lines")).lines() {
                let (number, written_in) = line.split_once(' ').unwrap();
                let delivery = (number.parse().unwrap(), id.to_owned());
                self.lines.entry(delivery).or_default().push(written_in != life);
            }
        }
    }
}
