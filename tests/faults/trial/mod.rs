//! A trial: jobs are published while faults strike, and then the checker gives its verdict.

pub mod checker;
pub mod evidence;
mod fault;
pub mod network;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_model::Shared;
use fastrand::Rng;

use crate::harness::{Fleet, PATIENCE};
use evidence::{Evidence, command, look_up};
use fault::{Fault, Victim};
use network::{Layout, Network};

/// Of each publisher, of which there is one for each master.
const PAUSE_BETWEEN_JOBS: Duration = Duration::from_millis(40);
/// How far back a publisher looks for a job whose states it notes.
const SIGHTING_LAG: usize = 8;

/// The seed fixes the faults and each master's jobs, but not how they interleave.
pub struct Trial {
    pub layout: &'static Layout,
    pub seed: u64,
    pub jobs: u64,
    pub faults: u64,
}

#[derive(Default)]
struct Progress {
    /// A command that failed may still have stored its job, so each attempt has a new number.
    attempts: AtomicU64,
    begun: AtomicU64,
    evidence: Shared<Evidence>,
}

impl Trial {
    /// Prints the figures, and panics at a violation.
    pub fn run(&self) -> Evidence {
        let (mut random, progress) = (Rng::with_seed(self.seed), Progress::default());
        let mut network = Network::start(self.layout);
        let (masters, started) = (network.masters.clone(), Instant::now());
        let struck = std::thread::scope(|scope| {
            for master in masters.iter().enumerate() {
                let (random, progress) = (random.fork(), &progress);
                scope.spawn(move || self.publish_on(master, random, progress));
            }
            self.strike(&mut network, &mut random, &progress)
        });
        let mut evidence = std::mem::take(&mut *progress.evidence.lock());
        evidence.gather(&mut network);
        let violations = checker::check(&evidence);

        let Self { seed, jobs, faults, .. } = self;
        println!("seed {seed}: {jobs} jobs and {faults} faults in {:.0?}", started.elapsed());
        println!("faults: {}", tally(&struck));
        let states = evidence.records.values().map(|record| &record.state);
        println!("{} targets: {}", evidence.records.len(), tally(states));
        println!("lines written: {}", evidence.lines.values().map(Vec::len).sum::<usize>());
        println!("final states seen during the faults: {}", evidence.sightings.len());
        println!("violations: {}", violations.len());
        for (violation, delivery) in &violations {
            let record = evidence.records.get(delivery);
            let record = record.map(|record| (&record.jid, &record.state, &record.result));
            println!("{violation:?}: {delivery:?} is recorded as {record:?}");
        }
        assert!(violations.is_empty());
        evidence
    }

    fn publish_on(&self, (place, master): (usize, &Fleet), mut random: Rng, progress: &Progress) {
        let mut jids = Vec::new();
        while progress.begun.fetch_add(1, SeqCst) < self.jobs {
            let seconds = random.choice([0.0, 0.0, 0.05, 0.3, 1.0]).unwrap();
            // Some expire within an outage, and some outlast any.
            let expiry = random.choice(["--timeout=0.3", "--timeout=2", "--ttl=15s"]).unwrap();
            let began = Instant::now();
            let (number, jid) = loop {
                let number = progress.attempts.fetch_add(1, SeqCst);
                let words = ["*", "cmd.run", &command(number, seconds), expiry];
                let ran = master.brine(&[&["--async", "--out=json"][..], &words].concat());
                sleep(PAUSE_BETWEEN_JOBS);
                if ran.code == 0 {
                    break (number, ran.json()["jid"].as_str().unwrap().to_owned());
                }
                assert!(began.elapsed() < PATIENCE, "a master takes no jobs: {ran:?}");
            };
            progress.evidence.lock().acknowledged.insert(number);
            progress.evidence.lock().jids.insert((place, jid.clone()));
            jids.push(jid);
            if let Some(earlier) = jids.iter().nth_back(SIGHTING_LAG) {
                let records = look_up(master, earlier).into_iter().flatten();
                let ended = records.filter(|(_, record)| !record.is_open());
                let sightings = ended.map(|(delivery, record)| (delivery, record.state));
                progress.evidence.lock().sightings.extend(sightings);
            }
        }
    }

    /// Spreads the faults evenly over the jobs, and heals each in its time. Returns their kinds.
    fn strike(&self, network: &mut Network, random: &mut Rng, progress: &Progress) -> Vec<String> {
        let (mut struck, mut hurt) = (Vec::new(), HashMap::<Victim, Instant>::new());
        let mut last_fault = Instant::now();
        while (struck.len() as u64) < self.faults || !hurt.is_empty() {
            let next = struck.len() as u64 + 1;
            let is_due = progress.begun.load(SeqCst) >= self.jobs * next / (self.faults + 1);
            if next <= self.faults && is_due {
                let fault = Fault::choose(random, network);
                if hurt.insert(fault.victim, Instant::now() + fault.lasts).is_some() {
                    fault.victim.heal(network);
                }
                let (lasts, (kind, name)) = (fault.lasts, fault.strike(network));
                eprintln!("{} fault {next}: {kind} {name} for {lasts:?}", jiff::Timestamp::now());
                struck.push(kind);
                last_fault = Instant::now();
            }
            let over = hurt.extract_if(|_, until| *until <= Instant::now());
            over.for_each(|(victim, _)| victim.heal(network));
            assert!(last_fault.elapsed() < 2 * PATIENCE, "no more jobs are published");
            sleep(Duration::from_millis(10));
        }
        struck
    }
}

fn tally<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    names.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
    Vec::from_iter(counts.iter().map(|(name, count)| format!("{count} {name}"))).join(", ")
}
