//! An operator that stays connected to the master's socket, as a program of a user's would.

use std::path::Path;
use std::time::Duration;

use brine_model::{Call, Jid};
use brine_protocol::operator::{Operation, Progress, Publish, Reply, Request};
use brine_protocol::{Returners, State};
use brine_target::{Expression, Kind};
use brine_value::{Value, from_msgpack, to_msgpack};
use brine_wire::Transport;
use brine_wire::client::Dealer;
use tokio::runtime::{Builder, Runtime};

pub struct Client {
    pub timeout: Duration,
    socket: Dealer,
    runtime: Runtime,
}

impl Client {
    /// `root` is the master's `root_dir`.
    pub fn connect(root: &Path) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let socket = root.join("var/run/brine/master/operator.ipc");
        let socket = runtime.block_on(Dealer::connect_local(&socket)).unwrap();
        Self { timeout: Duration::from_secs(60), socket, runtime }
    }

    pub fn ask<O: Operation>(&mut self, operation: O) -> Vec<O::Item> {
        let request: Request = operation.into();
        self.socket.send(to_msgpack(&request).unwrap()).unwrap();
        self.runtime.block_on(async {
            let mut items = Vec::new();
            loop {
                match from_msgpack(&self.socket.receive().await.unwrap()).unwrap() {
                    Reply::Item(item) => items.push(item),
                    Reply::End => return items,
                    Reply::Refused(refusal) => panic!("{refusal}"),
                }
            }
        })
    }

    /// Runs a job that must be done everywhere, and returns its jid and values.
    pub fn run(&mut self, glob: &str, function: &str, words: &[&str]) -> (Jid, Vec<Value>) {
        let mut progress = self.ask(Publish {
            target: Expression::new(Kind::Glob, glob),
            calls: vec![Call::from_words(function, words.iter().map(ToString::to_string))],
            timeout: self.timeout,
            ttl: None,
            follow: true,
            returners: Returners::default(),
        });
        let Progress::Published { jid, .. } = progress.remove(0) else { panic!("no jid") };
        let value = |step| match step {
            Progress::Report(report) if report.outcome.state == State::Done => {
                report.outcome.value.unpack().unwrap()
            }
            Progress::Report(report) => {
                panic!("{}: {:?}", report.minion, report.outcome.value.unpack())
            }
            Progress::Published { .. } => panic!("a second jid"),
        };
        (jid, progress.into_iter().map(value).collect())
    }
}
