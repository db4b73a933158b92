//! Running one job: find each function, bind its arguments, take a turn, call it.

mod host;

use std::sync::Arc;

use brine_engine::{Module, Reply};
use brine_manifest::Function;
use brine_model::{Call, JobId, Shared, nearest};
use brine_protocol::{Job, MAX_RESULT_BYTES, Outcome, State};
use brine_registry::{Digest, Entry};
use brine_value::{Map, Value};

use crate::library::Shelf;
use crate::running::Place;
use crate::runtime::Runtime;

/// One job's view of the runtime, at one depth of calls between modules.
#[derive(Clone)]
struct Context {
    runtime: Arc<Runtime>,
    shelf: Shelf,
    job: JobId,
    depth: usize,
    /// The components that have had a part in the job.
    used: Arc<Shared<Vec<Digest>>>,
}

/// Why a function gave no reply.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{0}")]
    NotAvailable(String),
    #[error("Passed invalid arguments to {function}: {problem}\n\n{usage}")]
    Arguments { function: String, problem: brine_model::BindError, usage: String },
    #[error("ERROR: {0}")]
    Failed(String),
}

struct Found<'a> {
    module: Module,
    entry: &'a Entry,
    function: Function,
}

pub async fn execute(runtime: &Arc<Runtime>, shelf: Shelf, job: &Job) -> Outcome {
    let context = Context {
        runtime: runtime.clone(),
        shelf,
        job: job.record.id,
        depth: 0,
        used: Arc::default(),
    };
    let place = runtime.running.enter(job.record.clone());
    let outcome = tokio::select! {
        outcome = context.run_all(&job.calls, &place) => outcome,
        () = place.killed() => Outcome::because(State::Cancelled, "an operator killed the job"),
    };
    let outcome = match outcome.value.0.len() {
        ..=MAX_RESULT_BYTES => outcome,
        size => Outcome::because(
            State::Failed,
            format!("ERROR: the result has {size} bytes, and the limit is {MAX_RESULT_BYTES}"),
        ),
    };
    Outcome { modules: context.used.lock().clone(), ..outcome }
}

impl Context {
    async fn run_all(&self, calls: &[Call], place: &Place<'_>) -> Outcome {
        let mut sensitive = false;
        let mut results = Vec::new();
        for call in calls {
            let run = async {
                let found = self.find(call).await?;
                sensitive |= found.function.sensitive;
                let _turn = place.turn(found.function.immediate).await;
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

    async fn find(&self, call: &Call) -> Result<Found<'_>, Fault> {
        let (module_name, function) = call.split();
        let Some((name, entry)) = self.shelf.modules.entries.get_key_value(module_name) else {
            return Err(self.no_such_module(call).await);
        };
        let loaded = self.runtime.library.load(&self.shelf, name, entry).await;
        let module = loaded.map_err(|error| Fault::Failed(format!("{error:#}")))?;
        let not_available = || Fault::NotAvailable(call.not_available(Some(module.manifest())));
        let function = module.manifest().function(function).ok_or_else(not_available)?.clone();
        Ok(Found { module, entry, function })
    }

    async fn no_such_module(&self, call: &Call) -> Fault {
        let entries = &self.shelf.modules.entries;
        let near = nearest(call.split().0, entries.keys().map(|name| name.as_str()));
        let manifest = match near.and_then(|name| entries.get_key_value(name)) {
            Some((name, entry)) => {
                self.runtime.library.manifest(&self.shelf, name, entry).await.ok()
            }
            None => None,
        };
        Fault::NotAvailable(call.not_available(manifest.as_ref()))
    }

    async fn invoke(
        &self,
        Found { module, entry, function }: Found<'_>,
        call: &Call,
    ) -> Result<Reply, Fault> {
        let bound = call.bind(&function).map_err(|problem| Fault::Arguments {
            function: call.function.clone(),
            problem,
            usage: format!("{}.{function}\n{}", module.manifest().name, function.help)
                .trim_end()
                .to_owned(),
        })?;
        self.note_use(entry.digest);
        let call = brine_engine::Call {
            function: function.name,
            arguments: bound.by_name,
            granted: entry.granted.clone(),
            cap: self.runtime.config.module_cap.clone(),
            limits: entry.limits,
            host: Arc::new(Self { depth: self.depth + 1, ..self.clone() }),
        };
        let reply = self.runtime.library.engine.call(&module, call).await;
        reply.map_err(|failure| Fault::Failed(failure.to_string()))
    }

    fn note_use(&self, digest: Digest) {
        let mut used = self.used.lock();
        if !used.contains(&digest) {
            used.push(digest);
        }
    }
}

impl Fault {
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
