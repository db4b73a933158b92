//! The host that runs jobs: as a [`Minion`], or inside one command ([`call`]).
//!
//! Both are one [`Runtime`](runtime::Runtime) over a different [`Source`](source::Source) of
//! pillar, files and modules. It holds no module logic, and knows nothing of the master's insides.

pub mod call;
mod daemon;
mod execute;
mod facts;
mod files;
mod grains;
mod journal;
mod library;
mod link;
mod local;
mod running;
mod runtime;
mod source;

pub use daemon::Minion;
pub use runtime::COMPILE_COMMAND;

/// Runs what may block off the thread that carries the session.
async fn unblock<T: Send + 'static, E: Into<anyhow::Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?.map_err(Into::into)
}
