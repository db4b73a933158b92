//! A guest on a thread of its own, and the future that watches over it.

use std::time::Duration;

use brine_manifest::Limits;
use nix::time::ClockId;
use tokio::runtime::Handle;
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::bindings::brine::base::types;
use crate::cancel::{self, Cancellation};
use crate::capabilities::Sandbox;
use crate::memory::megabytes;
use crate::{Failure, Module, Reply, text};

/// How far a guest can overrun its compute limit.
const COMPUTE_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// What a guest may hand to the host in one piece, unless `output_mb` is larger.
const MAX_TRANSFER_MB: u32 = 128;

/// Owns the timeout, so that even a guest that is stuck in a system call is reported.
pub async fn supervise<T: Send + 'static, F: Future<Output = Result<T, Failure>>>(
    module: &Module,
    limits: Limits,
    work: impl FnOnce(Cancellation) -> F + Send + 'static,
) -> Result<T, Failure> {
    let engine = module.0.linked.engine().clone();
    let (_cancel_on_drop, cancellation) = cancel::pair(engine.clone());
    let guest = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(cancellation.race(work(cancellation.clone())))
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

pub fn new_store(module: &Module, sandbox: Sandbox) -> Store<Sandbox> {
    let transfer_mb = transfer_mb(sandbox.limits);
    let mut store = Store::new(module.0.linked.engine(), sandbox);
    store.limiter(|sandbox| &mut sandbox.memory);
    store.set_hostcall_fuel(megabytes(transfer_mb.saturating_add(1)));
    store
}

/// Runs guest code on this thread, with a whole allowance of computing.
pub async fn enter<T>(
    store: &mut Store<Sandbox>,
    cancellation: Cancellation,
    work: impl AsyncFnOnce(&mut Store<Sandbox>) -> wasmtime::Result<T>,
) -> Result<T, Failure> {
    let limits = store.data().limits;
    let allowance = thread_cpu_time() + seconds(limits.compute_seconds);
    store.data_mut().begin_call(cancellation);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |store| {
        store.data().cancellation.check()?;
        match thread_cpu_time() < allowance {
            true => Ok(UpdateDeadline::Continue(1)),
            false => Err(Failure::Compute(limits.compute_seconds).into()),
        }
    });
    // A cancellation before the store had its deadline would otherwise go unseen.
    store.data().cancellation.check()?;
    let returned = work(store).await;
    // Or the guest would count as running for as long as its store lives.
    store.data_mut().cancellation = Cancellation::default();
    returned.map_err(|error| explain(&error, store.data(), limits))
}

pub fn decode_reply(
    sandbox: &Sandbox,
    returned: Result<types::Reply, String>,
) -> Result<Reply, Failure> {
    let size = returned.as_ref().map_or_else(String::len, |reply| reply.value.len());
    if size > megabytes(sandbox.limits.output_mb) {
        return Err(Failure::Output(sandbox.limits.output_mb));
    }
    let reply = returned.map_err(Failure::Module)?;
    let value = sandbox.codec.decode(&reply.value);
    Ok(Reply {
        value: value.map_err(|error| Failure::Result(error.message))?,
        retcode: reply.retcode,
    })
}

pub fn encode_input(sandbox: &Sandbox, input: &impl serde::Serialize) -> Result<Vec<u8>, Failure> {
    sandbox.codec.encode(input).map_err(|error| Failure::Arguments(error.message))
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
