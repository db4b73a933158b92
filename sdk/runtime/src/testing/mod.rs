//! A fake host, so that plain `cargo test` can call a module's functions.
//!
//! ```ignore
//! let host = Host::new(&machine::MODULE).command(&["uptime", "-p"], "up 3 days\n");
//! assert_eq!(machine::uptime("It is")?, "It is up 3 days");
//! assert_eq!(host.commands().len(), 1);
//! ```
//!
//! It touches nothing real. It refuses what the module did not request, as a minion would, and
//! panics at a command, request or call for which the test has given no answer.

mod arguments;
pub(crate) mod fake;
mod state;
mod tree;

use std::marker::PhantomData;
use std::time::Duration;

use brine_manifest::Manifest;
use brine_manifest::rule::Errand;
use brine_value::from_msgpack;

use crate::calls::{Call, Reply};
use crate::device::Credential;
use crate::driver::Driver;
use crate::fileserver::{DEFAULT_ENVIRONMENT, Source};
use crate::minion::Job;
use crate::process::Output;
use crate::{Context, Error, Module, Result, Value};
use fake::http::Answer;
use state::State;
use tree::Node;

pub use fake::device::{Device, Request as DeviceRequest};
pub use fake::{http::Request, process::Command};

/// The world of the module under test, on this thread, until it is dropped.
#[must_use = "keep the host in a variable while the test runs"]
pub struct Host {
    module: &'static Module,
    on_this_thread: PhantomData<*const ()>,
}

/// How a program ended, for [`Host::command`].
pub fn exit(status: i32, stdout: &str, stderr: &str) -> Output {
    Output {
        pid: fake::process::PID,
        status,
        timed_out: false,
        stdout: stdout.into(),
        stderr: stderr.into(),
    }
}

/// A success with this on stdout.
impl From<&str> for Output {
    fn from(stdout: &str) -> Self {
        exit(0, stdout, "")
    }
}

/// Setting the scene. Several answers to one question are given in turn, and the last repeats.
impl Host {
    pub fn new(module: &'static Module) -> Self {
        State::install(manifest_of(module));
        crate::set_retcode(0);
        Self { module, on_this_thread: PhantomData }
    }

    /// Narrows the module to these rules, as an operator's grant would.
    pub fn granted(self, rules: &[&str]) -> Self {
        let parse = |rule: &&str| rule.parse().unwrap_or_else(|error| panic!("{error}"));
        self.change(|state| state.grants = Some(rules.iter().map(parse).collect()))
    }

    /// A file, and the directories above it.
    pub fn file(self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.change(|state| state.tree.plant(path, Node::file(content.into())))
    }

    pub fn directory(self, path: &str) -> Self {
        self.change(|state| state.tree.plant(path, Node::directory()))
    }

    pub fn symlink(self, target: &str, path: &str) -> Self {
        self.change(|state| state.tree.plant(path, Node::link(target)))
    }

    /// The answer to a program with its arguments: its stdout, or an [`exit`].
    pub fn command(self, words: &[&str], output: impl Into<Output>) -> Self {
        let words = words.iter().map(|word| (*word).to_owned()).collect();
        self.change(|state| state.outputs.add(words, output.into()))
    }

    pub fn http(self, method: &str, url: &str, status: u16, body: impl Into<Vec<u8>>) -> Self {
        self.http_with_headers(method, url, status, &[], body)
    }

    pub fn http_with_headers(
        self,
        method: &str,
        url: &str,
        status: u16,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Self {
        let headers = headers.iter().map(|&(name, text)| (name.into(), text.into()));
        let answer = Answer { status, headers: headers.collect(), body: body.into() };
        self.change(|state| state.responses.add(format!("{method} {url}"), answer))
    }

    /// A peer such as `tcp://db:5432`, which sends these pieces and then closes.
    pub fn peer(self, address: &str, pieces: &[&[u8]]) -> Self {
        let pieces = pieces.iter().map(|piece| piece.to_vec()).collect();
        self.change(|state| state.peers.add(address.to_owned(), pieces))
    }

    /// `key` may be a path such as `app:port`, here and for pillar and config.
    pub fn grain(self, key: &str, value: impl Into<Value>) -> Self {
        self.change(|state| fake::facts::set(&mut state.grains, key, value.into()))
    }

    pub fn pillar(self, key: &str, value: impl Into<Value>) -> Self {
        self.change(|state| fake::facts::set(&mut state.pillar, key, value.into()))
    }

    pub fn config(self, key: &str, value: impl Into<Value>) -> Self {
        self.change(|state| fake::facts::set(&mut state.config, key, value.into()))
    }

    /// A file on the master, by its `salt://` URL.
    pub fn served(self, url: &str, content: impl Into<Vec<u8>>) -> Self {
        let source = Source::parse(url, DEFAULT_ENVIRONMENT);
        let Source { environment, path } = source.unwrap_or_else(|error| panic!("{error}"));
        let name = (environment.to_owned(), path.to_owned());
        self.change(|state| drop(state.served.insert(name, content.into())))
    }

    /// What another module's function returns.
    pub fn function(self, name: &str, value: impl Into<Value>) -> Self {
        self.function_with_retcode(name, value, 0)
    }

    pub fn function_with_retcode(self, name: &str, value: impl Into<Value>, retcode: i32) -> Self {
        let value = value.into();
        self.change(|state| state.replies.add(name.to_owned(), Reply { value, retcode }))
    }

    /// Another job on the minion.
    pub fn job(self, job: Job) -> Self {
        self.change(|state| state.jobs.push(job))
    }

    /// Another module in the minion's set.
    pub fn module(self, module: &Module) -> Self {
        self.change(|state| state.modules.push(manifest_of(module)))
    }

    /// A driver's device.
    pub fn device(self, device: impl Device + 'static) -> Self {
        self.change(|state| state.device = Some(Box::new(device)))
    }

    pub fn credential(self, credential: Credential, text: &str) -> Self {
        self.change(|state| drop(state.credentials.insert(credential, text.to_owned())))
    }

    /// What the master answers to an errand that has an answer.
    pub fn master(self, errand: Errand, answer: impl Into<Value>) -> Self {
        self.change(|state| state.master_answers.add(errand, answer.into()))
    }

    fn change(self, change: impl FnOnce(&mut State)) -> Self {
        State::with(change);
        self
    }
}

/// Calling the module, and seeing what it did.
impl Host {
    /// Calls a function as another module would: by name, with its defaults filled in.
    pub fn call(&self, call: Call) -> Result<Reply> {
        self.call_with(&mut (), call)
    }

    /// As [`Self::call`], for a driver's function.
    pub fn call_driver(&self, session: &mut impl Driver, call: Call) -> Result<Reply> {
        self.call_with(session, call)
    }

    fn call_with(&self, session: &mut dyn std::any::Any, call: Call) -> Result<Reply> {
        let manifest = self.manifest();
        let name = call.function.rsplit('.').next().unwrap_or_default();
        let function = manifest.function(&call.function).or(manifest.function(name));
        let function = function.with_context(|| format!("'{name}' is not available"))?;
        let arguments = arguments::bind(function, call.positional, call.keywords)?;
        let reply = self.module.call(&function.name, arguments, session).map_err(Error::msg)?;
        Ok(Reply { value: from_msgpack(&reply.value)?, retcode: reply.retcode })
    }

    pub fn manifest(&self) -> Manifest {
        manifest_of(self.module)
    }

    pub fn retcode(&self) -> i32 {
        crate::export::RETCODE.get()
    }

    /// What is in a file now, whatever the module may read.
    pub fn content(&self, path: &str) -> Option<String> {
        let content = State::with(|state| state.tree.read(&state.tree.resolve(path, true)?));
        Some(String::from_utf8_lossy(&content.ok()?).into_owned())
    }

    pub fn commands(&self) -> Vec<Command> {
        State::with(|state| state.commands.clone())
    }

    pub fn requests(&self) -> Vec<Request> {
        State::with(|state| state.requests.clone())
    }

    pub fn calls(&self) -> Vec<Call> {
        State::with(|state| state.calls.clone())
    }

    /// What the master was asked, with the arguments in the order of `brine_sdk::master`.
    pub fn errands(&self) -> Vec<(Errand, Vec<Value>)> {
        State::with(|state| state.errands.clone())
    }

    /// All that was sent to a [`Host::peer`].
    pub fn sent(&self, address: &str) -> Vec<u8> {
        State::with(|state| state.sent.get(address).cloned().unwrap_or_default())
    }

    /// For each refusal, the rule that was missing.
    pub fn refusals(&self) -> Vec<String> {
        State::with(|state| state.refusals.clone())
    }

    pub fn log(&self) -> Vec<String> {
        State::with(|state| state.log.clone())
    }

    /// Sleeping takes no time in a test: it moves the clocks.
    pub fn slept(&self) -> Duration {
        Duration::from_nanos(State::with(|state| state.slept_nanoseconds))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        State::with(|state| *state = State::default());
    }
}

fn manifest_of(module: &Module) -> Manifest {
    Manifest::from_json(module.manifest).unwrap_or_else(|error| panic!("{error}"))
}
