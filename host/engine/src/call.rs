//! One call: the guest on a thread of its own, and the future that watches over it.

use std::sync::Arc;
use std::time::Duration;

use brine_manifest::{Limits, Rule};
use brine_value::{Map, Value};
use nix::time::ClockId;
use tokio::runtime::Handle;
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::cancel::{self, Cancellation};
use crate::capabilities::Sandbox;
use crate::memory::megabytes;
use crate::policy::Policy;
use crate::{Failure, Host, Module, text};

/// How far a guest can overrun its compute limit.
const COMPUTE_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// What a guest may hand to the host in one piece, unless `output_mb` is larger.
const MAX_TRANSFER_MB: u32 = 128;

pub struct Call {
    pub function: String,
    /// Every parameter by name, defaults filled in.
    pub arguments: Map,
    pub granted: Vec<Rule>,
    /// The minion's `module_cap`, if it has one.
    pub cap: Option<Arc<[Rule]>>,
    pub limits: Limits,
    pub host: Arc<dyn Host>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub value: Value,
    pub retcode: i32,
}

/// Owns the timeout, so that even a guest that is stuck in a system call is reported.
pub async fn supervise(module: Module, call: Call) -> Result<Reply, Failure> {
    let limits = call.limits;
    let engine = module.0.linked.engine().clone();
    let (_cancel_on_drop, cancellation) = cancel::pair(engine.clone());
    let guest = tokio::task::spawn_blocking(move || {
        let running = run(module, call, cancellation.clone());
        Handle::current().block_on(cancellation.race(running))
    });
    let check_compute = async {
        // One thread cannot use its allowance sooner, so most calls see no tick at all.
        tokio::time::sleep(seconds(limits.compute_seconds)).await;
        loop {
            engine.increment_epoch();
            tokio::time::sleep(COMPUTE_CHECK_INTERVAL).await;
        }
    };
    tokio::select! {
        biased;
        ended = guest => ended.unwrap_or_else(|error| Err(Failure::Engine(error.to_string()))),
        () = tokio::time::sleep(seconds(limits.timeout_seconds)) => {
            Err(Failure::Timeout(limits.timeout_seconds))
        }
        never = check_compute => never,
    }
}

async fn run(module: Module, call: Call, cancellation: Cancellation) -> Result<Reply, Failure> {
    let limits = call.limits;
    let policy = Policy::new(module.clone(), call.granted, call.cap, call.host.id());
    let sandbox = Sandbox::new(&module, policy, limits, call.host, cancellation.clone());
    let codec = sandbox.codec;
    let arguments = codec.encode(&call.arguments);
    let arguments = arguments.map_err(|error| Failure::Arguments(error.message))?;

    let mut store = limited_store(module.0.linked.engine(), sandbox, limits, &cancellation);
    // A cancellation before the store had its deadline would otherwise go unseen.
    cancellation.check()?;
    let returned = async {
        let instance = module.0.linked.instantiate_async(&mut store).await?;
        let functions = instance.brine_execution_functions();
        (functions.call_call(&mut store, &call.function, &arguments)).await
    };
    let returned = returned.await;
    let returned = returned.map_err(|error| explain(&error, store.data(), limits))?;
    drop(store);

    let size = (returned.as_ref()).map_or_else(String::len, |reply| reply.value.len());
    if size > megabytes(limits.output_mb) {
        return Err(Failure::Output(limits.output_mb));
    }
    let reply = returned.map_err(Failure::Module)?;
    let value = codec.decode(&reply.value);
    Ok(Reply {
        value: value.map_err(|error| Failure::Result(error.message))?,
        retcode: reply.retcode,
    })
}

fn limited_store(
    engine: &wasmtime::Engine,
    sandbox: Sandbox,
    limits: Limits,
    cancellation: &Cancellation,
) -> Store<Sandbox> {
    let mut store = Store::new(engine, sandbox);
    store.limiter(|sandbox| &mut sandbox.memory);
    store.set_hostcall_fuel(megabytes(transfer_mb(limits).saturating_add(1)));
    let cancellation = cancellation.clone();
    let allowance = thread_cpu_time() + seconds(limits.compute_seconds);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        cancellation.check()?;
        match thread_cpu_time() < allowance {
            true => Ok(UpdateDeadline::Continue(1)),
            false => Err(Failure::Compute(limits.compute_seconds).into()),
        }
    });
    store
}

fn explain(error: &wasmtime::Error, sandbox: &Sandbox, limits: Limits) -> Failure {
    if let Some(limit) = error.downcast_ref::<Failure>() {
        return limit.clone();
    }
    if let Some(message) = &sandbox.panic {
        return Failure::Panic(message.clone());
    }
    let cause = match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => "stack overflow".to_owned(),
        _ => error.root_cause().to_string(),
    };
    // Wasmtime does not export this error's type.
    if cause.contains("fuel allocated for hostcalls") {
        return Failure::Output(transfer_mb(limits));
    }
    let cause = text::line(cause.trim_start_matches("wasm trap: "));
    Failure::Trap(match sandbox.stderr.text() {
        Some(stderr) => format!("{cause}; its stderr ends:\n{stderr}"),
        None => cause,
    })
}

fn transfer_mb(limits: Limits) -> u32 {
    limits.output_mb.max(MAX_TRANSFER_MB)
}

/// A guest never leaves its thread, so this counts its work and none of its waiting.
fn thread_cpu_time() -> Duration {
    let time = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    time.map_or(Duration::ZERO, Duration::from)
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
