//! What can go wrong, chosen by the seed.

use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::Signal;

use super::network::{Link, Network, Process};

/// Longer than three heartbeats, so that some outages are noticed and some are not.
const LONGEST_MILLISECONDS: u64 = 3000;

/// By its place in the network's list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Victim {
    Process(usize),
    Link(usize),
    Database,
}

pub struct Fault {
    pub victim: Victim,
    pub lasts: Duration,
    /// Decides the rest.
    random: Rng,
}

impl Fault {
    pub fn choose(random: &mut Rng, network: &Network) -> Self {
        let victim = match random.bool() {
            true if network.database.is_some() && random.u8(..3) == 0 => Victim::Database,
            true => Victim::Process(random.usize(..network.processes.len())),
            false => Victim::Link(random.usize(..network.links.len())),
        };
        let lasts = Duration::from_millis(random.u64(..LONGEST_MILLISECONDS));
        Self { victim, lasts, random: random.fork() }
    }

    /// Returns its kind, and whom it struck.
    pub fn strike(mut self, network: &mut Network) -> (String, String) {
        match self.victim {
            Victim::Process(place) => {
                let process = &mut network.processes[place];
                (format!("{} {}", self.harm(process), process.role), process.name.clone())
            }
            Victim::Link(place) => {
                let link = &network.links[place];
                (format!("{} link", self.disturb(link)), link.name.clone())
            }
            Victim::Database => {
                let (database, crashes) =
                    (network.database.as_mut().unwrap(), self.random.u8(..3) > 0);
                if crashes {
                    database.kill()
                } else {
                    database.stop()
                }
                (format!("{} database", if crashes { "kill" } else { "stop" }), String::new())
            }
        }
    }

    fn harm(&mut self, process: &mut Process) -> &'static str {
        match self.random.u8(..4) {
            0 => {
                process.freeze();
                "freeze"
            }
            1 => {
                process.stop(Signal::SIGTERM);
                "stop"
            }
            _ => {
                process.kill();
                "kill"
            }
        }
    }

    fn disturb(&mut self, Link { requests, publications, .. }: &Link) -> &'static str {
        let lanes = [&requests.to_master, &requests.to_minion, &publications.to_minion];
        // Any of the three, or several at once.
        let choice = self.random.u8(1..8);
        let lanes = (0..3).filter(|bit| choice >> bit & 1 == 1).map(|bit| lanes[bit]);
        match self.random.u8(..5) {
            0 => {
                lanes.for_each(|lane| lane.stall(true));
                "stall"
            }
            1 => {
                lanes.for_each(|lane| lane.lose(true));
                "lose"
            }
            2 => {
                lanes.for_each(|lane| lane.delay(Duration::from_millis(self.random.u64(20..400))));
                "delay"
            }
            3 => {
                lanes.for_each(|lane| lane.truncate(self.random.usize(..600)));
                "truncate"
            }
            _ => {
                if self.random.bool() { requests } else { publications }.cut();
                "cut"
            }
        }
    }
}

impl Victim {
    pub fn heal(self, network: &mut Network) {
        match self {
            Self::Process(place) => network.processes[place].revive(),
            Self::Link(place) => network.links[place].mend(),
            Self::Database => network.database.as_mut().unwrap().resume(),
        }
    }
}
