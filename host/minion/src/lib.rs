//! The host that runs jobs: as a [`Minion`] or a [`Proxy`], or inside one command ([`call`],
//! [`standalone`]).
//!
//! A process has one [`Platform`](platform::Platform), and a [`Runtime`](runtime::Runtime) for each
//! identity, over a [`Source`] of pillar, files and modules for each master. It holds no module
//! logic, and knows nothing of the master's insides.

pub mod call;
pub mod checkup;
mod daemon;
mod device;
mod execute;
mod files;
mod grains;
mod journal;
mod library;
pub mod link;
mod local;
mod locks;
mod mine;
mod platform;
mod returns;
mod running;
mod runtime;
mod source;
pub mod standalone;
mod timers;
mod upstream;

pub use call::local_job;
pub use daemon::{Minion, Proxy, Swarm, Workload};
pub use platform::{COMPILE_COMMAND, DEVICE_JOBS_AT_ONCE, own_compiler};
pub use source::{Source, SourceError};

/// The Salt whose behaviour Brine follows.
pub const SALT_VERSION: &str = "3008.4";

/// Runs what may block off the thread that carries the session.
async fn unblock<T: Send + 'static, E: Into<anyhow::Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?.map_err(Into::into)
}
