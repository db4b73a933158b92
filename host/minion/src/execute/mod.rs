//! Running one job: find each function, bind its arguments, take a turn, call it.

mod device;
mod frame;
mod host;
mod master;

use std::fmt::Display;
use std::sync::Arc;

use brine_engine::{Module, Reply};
use brine_manifest::{Function, Kind};
use brine_model::{Call, JobId, MinionId, Shared};
use brine_protocol::{Job, MAX_RESULT_BYTES, Outcome, State};
use brine_registry::{Digest, Entry};
use brine_value::{Map, Value};
use tokio::sync::SemaphorePermit;

use crate::library::Shelf;
use crate::running::Place;
use crate::runtime::Runtime;
use crate::upstream::Upstream;
use device::{Driver, Usage};
use frame::Frame;

/// One job's view of the runtime, at one depth of calls between modules.
#[derive(Clone)]
struct Context {
    runtime: Arc<Runtime>,
    /// The master that the job came from.
    upstream: Arc<Upstream>,
    shelf: Shelf,
    job: Arc<Progress>,
    frame: Arc<Frame>,
    depth: usize,
}

/// What all calls of one job share.
#[derive(Default)]
struct Progress {
    id: Option<JobId>,
    /// What others are told of a lock that it holds.
    label: String,
    /// The minions whose peer calls led to the job.
    callers: Vec<MinionId>,
    /// The components that have had a part in the job.
    used: Shared<Vec<Digest>>,
    usage: Usage,
}

/// Why a function gave no reply.
#[derive(Clone, Debug, thiserror::Error)]
enum Fault {
    #[error("{0}")]
    NotAvailable(String),
    #[error("{0}")]
    Arguments(String),
    #[error("ERROR: {0}")]
    Failed(String),
}

enum Found<'a> {
    Module(Module, &'a Entry, Function),
    Driver(&'a Driver, Function),
    /// `test.ping` on a device.
    Ping,
}

pub async fn execute(
    runtime: &Arc<Runtime>,
    upstream: &Arc<Upstream>,
    shelf: Shelf,
    job: &Job,
) -> Outcome {
    let progress = Progress {
        id: Some(job.record.id),
        label: format!("{}, job {}", job.record.functions.join(","), job.record.jid),
        callers: job.callers.clone(),
        ..Progress::default()
    };
    let context = Context::new(runtime, upstream, shelf, progress);
    let place = runtime.running.enter(job.record.clone());
    let outcome = tokio::select! {
        outcome = Box::pin(context.run_all(&job.calls, &place)) => outcome,
        () = place.killed() => Outcome::because(State::Cancelled, "an operator killed the job"),
    };
    context.release_device();
    Outcome { modules: context.job.used.lock().clone(), ..unless_too_large(outcome) }
}

fn unless_too_large(outcome: Outcome) -> Outcome {
    match outcome.value.0.len() {
        ..=MAX_RESULT_BYTES => outcome,
        size => Outcome::because(
            State::Failed,
            format!("ERROR: the result has {size} bytes, and the limit is {MAX_RESULT_BYTES}"),
        ),
    }
}

/// Compiles the device's driver and the modules that `calls` name. A fault is left to the job.
pub async fn prepare(
    runtime: &Arc<Runtime>,
    upstream: &Arc<Upstream>,
    shelf: Shelf,
    calls: &[Call],
) {
    let context = Context::new(runtime, upstream, shelf, Progress::default());
    let _ = context.driver().await;
    for call in calls {
        let _ = context.find(call).await;
    }
}

/// Opens the runtime's device, outside any job.
pub async fn connect(
    runtime: &Arc<Runtime>,
    upstream: &Arc<Upstream>,
    shelf: Shelf,
) -> Result<(), String> {
    let context = Context::new(runtime, upstream, shelf, Progress::default());
    context.open().await.map(drop).map_err(Fault::message)
}

impl Context {
    fn new(runtime: &Arc<Runtime>, upstream: &Arc<Upstream>, shelf: Shelf, job: Progress) -> Self {
        Self {
            runtime: runtime.clone(),
            upstream: upstream.clone(),
            shelf,
            job: Arc::new(job),
            frame: Arc::default(),
            depth: 0,
        }
    }

    async fn run_all(&self, calls: &[Call], place: &Place<'_>) -> Outcome {
        let (mut sensitive, mut results) = (false, Vec::new());
        // Kept to the end: a job that holds a device must not wait behind one that wants it.
        let mut turn = None;
        for call in calls {
            let run = async {
                let found = self.find(call).await?;
                let mut immediate = false;
                if let Found::Module(.., function) | Found::Driver(_, function) = &found {
                    sensitive |= function.sensitive;
                    immediate = function.immediate && calls.len() == 1;
                }
                if turn.is_none() {
                    turn = Some((place.turn(immediate).await, self.shared_turn(immediate).await));
                }
                self.invoke(found, call).await
            };
            results.push(run.await);
        }
        let outcome = match <[_; 1]>::try_from(results) {
            Ok([Ok(reply)]) => Outcome::returned(&reply.value, reply.retcode),
            Ok([Err(fault)]) => {
                Outcome { retcode: fault.retcode(), ..Outcome::because(State::Failed, fault) }
            }
            Err(results) => compound(calls, results),
        };
        Outcome { sensitive, ..outcome }
    }

    async fn shared_turn(&self, immediate: bool) -> Option<SemaphorePermit<'_>> {
        let platform = &self.runtime.platform;
        let of_devices =
            (self.runtime.device.is_some() && !immediate).then_some(&platform.device_jobs);
        of_devices.or(platform.swarm_jobs.as_ref())?.acquire().await.ok()
    }

    async fn find(&self, call: &Call) -> Result<Found<'_>, Fault> {
        if let Some(found) = self.find_on_device(call).await? {
            return Ok(found);
        }
        let (module_name, function) = call.split();
        let Some((name, entry)) = self.shelf.get(module_name) else {
            return Err(self.no_such_module(call).await);
        };
        let module = self.runtime.platform.library.load(&self.shelf, name, entry).await?;
        let unfit = |why| {
            Fault::NotAvailable(format!("'{}' is not available: {name} {why}.", call.function))
        };
        match module.manifest().kind {
            Kind::Execution => {}
            Kind::Driver => return Err(unfit("is a driver, and does not serve this target")),
            Kind::Returner => return Err(unfit("is a returner, for --return")),
        }
        let not_available = || Fault::NotAvailable(call.not_available(Some(module.manifest())));
        let function = module.manifest().function(function).ok_or_else(not_available)?.clone();
        Ok(Found::Module(module, entry, function))
    }

    async fn no_such_module(&self, call: &Call) -> Fault {
        let names = self.shelf.modules().entries.keys().map(|name| name.as_str());
        let manifest = match brine_value::nearest(call.split().0, names)
            .and_then(|name| self.shelf.get(name))
        {
            Some((name, entry)) => {
                self.runtime.platform.library.manifest(&self.shelf, name, entry).await.ok()
            }
            None => None,
        };
        Fault::NotAvailable(call.not_available(manifest.as_ref()))
    }

    async fn invoke(&self, found: Found<'_>, call: &Call) -> Result<Reply, Fault> {
        let (module, entry, function) = match found {
            Found::Module(module, entry, function) => (module, entry, function),
            Found::Driver(driver, function) => {
                let arguments = bind(call, &driver.module, &function)?;
                return self.call_driver(&function.name, arguments).await;
            }
            Found::Ping => return self.ping().await,
        };
        let (platform, frame) = (&self.runtime.platform, self.frame.enter());
        let call = brine_engine::Call {
            arguments: bind(call, &module, &function)?,
            function: function.name,
            granted: entry.granted.clone(),
            cap: platform.config.module_cap.clone(),
            limits: entry.limits,
            host: Arc::new(Self { depth: self.depth + 1, frame: frame.0.clone(), ..self.clone() }),
        };
        self.note_use(entry.digest);
        platform.library.engine.call(&module, call).await.map_err(Fault::failed)
    }

    fn note_use(&self, digest: Digest) {
        let mut used = self.job.used.lock();
        if !used.contains(&digest) {
            used.push(digest);
        }
    }
}

fn bind(call: &Call, module: &Module, function: &Function) -> Result<Map, Fault> {
    call.bind(function).map(|bound| bound.by_name).map_err(|problem| {
        let usage = match function.name.contains('.') {
            true => format!("{function}\n{}", function.help),
            false => format!("{}.{function}\n{}", module.manifest().name, function.help),
        };
        let (function, usage) = (&call.function, usage.trim_end());
        Fault::Arguments(format!("Passed invalid arguments to {function}: {problem}\n\n{usage}"))
    })
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

impl Fault {
    fn failed(reason: impl Display) -> Self {
        Self::Failed(reason.to_string())
    }

    fn message(self) -> String {
        let (Self::NotAvailable(message) | Self::Arguments(message) | Self::Failed(message)) = self;
        message
    }

    fn retcode(&self) -> i32 {
        match self {
            Self::NotAvailable(_) => Outcome::NOT_AVAILABLE,
            _ => 1,
        }
    }
}

/// Each function's result under its name, and the first retcode that is not 0.
fn compound(calls: &[Call], results: Vec<Result<Reply, Fault>>) -> Outcome {
    let (mut values, mut retcode) = (Map::new(), 0);
    for (index, (call, result)) in calls.iter().zip(results).enumerate() {
        let reply = result.unwrap_or_else(|fault| Reply {
            retcode: fault.retcode(),
            value: fault.to_string().into(),
        });
        if retcode == 0 {
            retcode = reply.retcode;
        }
        // Salt keeps only the last result of a function that is named twice.
        let name = match values.contains_key(&*call.function) {
            true => format!("{}#{}", call.function, index + 1),
            false => call.function.clone(),
        };
        values.insert(name.into(), reply.value);
    }
    Outcome::returned(&Value::Map(values), retcode)
}

#[cfg(test)]
mod tests {
    use brine_protocol::Packed;

    use super::*;

    #[test]
    fn a_result_past_the_limit_becomes_a_failure() {
        let state = |bytes| {
            let value = Packed(vec![0; bytes]);
            unless_too_large(Outcome { value, ..Outcome::returned(&Value::Null, 0) }).state
        };
        assert_eq!([64 << 20, (64 << 20) + 1].map(state), [State::Done, State::Failed]);
    }
}
