//! Stopping a guest from another thread, whether it computes, waits or runs a program.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::sync::Notify;

use crate::Failure;
use crate::capabilities::process::parting::are_programs_released;

const NO_GROUP: i32 = 0;

/// The guest's side. The guest counts as running until the last clone is gone.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<Shared>);

pub struct CancelOnDrop {
    shared: Weak<Shared>,
    engine: wasmtime::Engine,
}

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    wake: Notify,
    process_group: AtomicI32,
}

pub fn pair(engine: wasmtime::Engine) -> (CancelOnDrop, Cancellation) {
    let cancellation = Cancellation(Arc::default());
    let shared = Arc::downgrade(&cancellation.0);
    (CancelOnDrop { shared, engine }, cancellation)
}

impl Cancellation {
    pub fn check(&self) -> Result<(), Failure> {
        match self.0.cancelled.load(SeqCst) {
            true => Err(cancelled()),
            false => Ok(()),
        }
    }

    /// Runs `work`, and drops it as soon as the call is cancelled.
    pub async fn race<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.0.wake.notified() => Err(cancelled()),
            outcome = work => outcome,
        }
    }

    /// Names the group that dies with the call. The canceller kills it itself, so that a host
    /// which exits right afterwards leaves nothing behind.
    pub fn set_process_group(&self, group: Option<Pid>) {
        let group = group.map_or(NO_GROUP, Pid::as_raw);
        self.0.process_group.store(group, SeqCst);
    }

    pub fn kill_process_group(&self) {
        match self.0.process_group.swap(NO_GROUP, SeqCst) {
            NO_GROUP => {}
            // This fails only if the group has ended by itself.
            group => drop(killpg(Pid::from_raw(group), Signal::SIGKILL)),
        }
    }
}

/// Nobody is left to see this.
fn cancelled() -> Failure {
    Failure::Engine("the call was cancelled".to_owned())
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let Some(running) = self.shared.upgrade().map(Cancellation) else {
            return;
        };
        running.0.cancelled.store(true, SeqCst);
        running.0.wake.notify_one();
        self.engine.increment_epoch();
        if !are_programs_released() {
            running.kill_process_group();
        }

        // A guest that is just renewing its deadline misses that tick, so keep ticking.
        let (shared, engine) = (self.shared.clone(), self.engine.clone());
        let ticker = thread::Builder::new().spawn(move || {
            let mut pause = Duration::from_millis(1);
            while shared.strong_count() > 0 {
                thread::sleep(pause);
                engine.increment_epoch();
                pause = pause.saturating_mul(2);
            }
        });
        if let Err(error) = ticker {
            tracing::warn!("a cancelled module may keep running: {error}");
        }
    }
}
