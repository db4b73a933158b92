//! Real Salt without a master. One process answers all calls, since it takes seconds to start.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{checkout, from_venv};

pub struct Salt {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Salt {
    /// `launcher`, such as `env`, runs the program that follows it. `config` holds `minion`.
    pub fn start(mut launcher: Command, config: &str) -> Self {
        launcher.arg(from_venv("python")).arg(checkout().join("tests/peers/salt_caller.py"));
        launcher.arg(config).stdin(Stdio::piped()).stdout(Stdio::piped());
        // Some of its answers are in the order of a Python set.
        launcher.env("PYTHONHASHSEED", "0");
        let mut child = launcher.spawn().unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()), child }
    }

    #[track_caller]
    pub fn call(&mut self, words: &[&str]) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", json!(words)).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        assert!(!answer.is_empty(), "Salt has failed on {words:?}");
        answer.parse().unwrap()
    }
}

impl Drop for Salt {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
