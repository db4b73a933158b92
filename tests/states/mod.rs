//! State trees, through the real programs.

mod bad_input;
mod recorded;
mod runs;

use serde_json::Value;

use crate::harness::{Daemon, Fleet, Ran};

/// A master, and the minion `web1`.
struct Lab {
    _daemons: [Daemon; 2],
    fleet: Fleet,
}

impl Lab {
    fn new() -> Self {
        let (fleet, master, [minion]) = Fleet::of(["web1"]);
        Self { _daemons: [minion, master], fleet }
    }

    /// Puts a file in the state tree. `@ROOT@` is the scratch folder.
    fn serve(&self, path: &str, text: &str) {
        let text = text.replace("@ROOT@", self.fleet.root().to_str().unwrap());
        self.fleet.write(&format!("master/srv/salt/{path}"), text);
    }

    fn run(&self, call: &[&str]) -> Ran {
        self.fleet.brine(&[&["web1"], call].concat())
    }

    /// Whether or not the job succeeds.
    fn answer(&self, call: &[&str]) -> Value {
        self.run(&[call, &["--out=json"]].concat()).json()["web1"].take()
    }
}

/// The keys and results of a run, in its order.
#[track_caller]
fn in_order(answer: &Value) -> Vec<(&String, &Value)> {
    let states = answer.as_object().unwrap_or_else(|| panic!("no state has run: {answer}"));
    let mut states: Vec<_> = states.iter().collect();
    states.sort_by_key(|(_, state)| state["__run_num__"].as_u64());
    states
}
