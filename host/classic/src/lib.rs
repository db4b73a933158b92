//! Lets Salt's own minions join a Brine master: version 3 of their protocol, over ZeroMQ.
//!
//! `ports` reads their connections, `auth` gives out keys, and `requests` turns what they ask into
//! the master's own requests. In the other direction, `jobs` and `roll_call` write to the `stream`
//! that all of them read.

mod arguments;
mod auth;
mod crowd;
mod import;
mod jobs;
mod msgpack;
mod ports;
mod requests;
mod roll_call;
mod rsa;
mod secret;
mod sessions;
mod stream;
#[cfg(test)]
mod tests;
mod warnings;

use std::sync::Arc;

use anyhow::Result;
use brine_config::MasterConfig;
use brine_master::ClassicDesk;
use brine_model::Jid;
use brine_protocol::{ClassicKey, Handover};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

pub use import::{Imported, import};

/// Anyone can ask for a signature, and must not take every core with that.
const AUTHENTICATIONS_AT_ONCE: usize = 2;

struct Gateway {
    desk: ClassicDesk,
    /// Earlier jobs went out on another stream.
    started: Jid,
    key: rsa::MasterKey,
    handover: Vec<u8>,
    authentications: Semaphore,
    sessions: sessions::Sessions,
    ports: ports::Ports,
    stream: stream::Stream,
    roll_call: roll_call::RollCall,
    warnings: warnings::Warnings,
}

impl Gateway {
    fn new(desk: ClassicDesk) -> Result<Arc<Self>> {
        let key = rsa::MasterKey::load_or_create(&desk.config().classic_key_file())?;
        Ok(Arc::new(Self {
            handover: key.sign_handover(&Handover::Master(desk.native_key()))?,
            started: desk.next_jid(),
            authentications: Semaphore::new(AUTHENTICATIONS_AT_ONCE),
            sessions: sessions::Sessions::new(),
            ports: ports::Ports::new(),
            stream: stream::Stream::new(),
            roll_call: roll_call::RollCall::default(),
            warnings: warnings::Warnings::default(),
            desk,
            key,
        }))
    }
}

/// Serves until the tasks are dropped.
pub fn start(desk: ClassicDesk) -> Result<JoinSet<()>> {
    let gateway = Gateway::new(desk)?;
    gateway.desk.open(gateway.clone());
    let mut tasks = JoinSet::new();
    tasks.spawn(gateway.clone().send_jobs());
    tasks.spawn(gateway.call_the_roll());
    Ok(tasks)
}

/// The key by which classic minions know this master, if it has one.
pub fn master_key(config: &MasterConfig) -> Result<Option<ClassicKey>> {
    let file = config.classic_key_file();
    file.exists().then(|| Ok(rsa::MasterKey::load(&file)?.public)).transpose()
}

/// Runs what may take long off the threads that carry sessions.
async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
