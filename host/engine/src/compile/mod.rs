//! Compiling in a short-lived child, so that the host never holds the compiler's memory.

mod cache;
mod child;
mod turn;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use brine_registry::VerifiedModule;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

pub use cache::Cache;
pub use child::compile_stdin_to_stdout;

use crate::{Error, text, unblock};
use cache::Entry;
use turn::Turn;

const MAX_URGENT_COMPILES: usize = 8;
/// By the clock, which is long because a background compile gets only spare CPU time.
const MAX_COMPILE_TIME: Duration = Duration::from_secs(60 * 60);
const BACKGROUND_NICENESS: i32 = 19;
/// Other processes share the cache, and only their files tell what they are doing.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A job is waiting.
    Now,
    /// Ahead of need: one at a time, with the lowest priority.
    Background,
}

pub struct Compiler {
    command: Vec<OsString>,
    cache: Cache,
    urgent_slots: Semaphore,
    background_slot: Semaphore,
}

impl Compiler {
    pub fn new(command: Vec<OsString>, cache: Cache) -> Self {
        Self {
            command,
            cache,
            urgent_slots: Semaphore::new(MAX_URGENT_COMPILES),
            background_slot: Semaphore::new(1),
        }
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The module's entry in the cache, from whoever makes it first.
    pub async fn entry(&self, module: &VerifiedModule, urgency: Urgency) -> Result<Entry, Error> {
        let made_by_another = async {
            loop {
                match self.cache.open(module.digest()) {
                    Some(entry) => return entry,
                    None => tokio::time::sleep(POLL_INTERVAL).await,
                }
            }
        };
        tokio::select! {
            biased;
            entry = made_by_another => Ok(entry),
            compiled = self.compile(module, urgency) => compiled,
        }
    }

    async fn compile(&self, module: &VerifiedModule, urgency: Urgency) -> Result<Entry, Error> {
        let (cache, digest) = (self.cache.clone(), module.digest());
        // The queue for the background comes first, or other processes would wait in it too.
        let _background_slot = match urgency {
            Urgency::Background => Some(self.background_slot.acquire().await),
            Urgency::Now => None,
        };
        cache.create_folder()?;
        let turn = Turn::wait(&cache.path(digest), urgency).await;
        let turn = turn.map_err(|cause| cache.error(cause))?;
        if let Some(entry) = cache.open(digest) {
            return Ok(entry);
        }
        let _urgent_slot = match urgency {
            Urgency::Now => Some(self.urgent_slots.acquire().await),
            Urgency::Background => None,
        };
        let draft = cache.draft()?;
        let output = draft.as_file().try_clone();
        let output = output.map_err(|cause| cache.error(cause))?;
        let compiling = self.run_child(module, urgency, output, &turn);
        let too_slow = || Error::Compile(format!("it took more than {MAX_COMPILE_TIME:?}"));
        (tokio::time::timeout(MAX_COMPILE_TIME, compiling).await).map_err(|_| too_slow())??;
        unblock(move || cache.insert(digest, draft)).await
    }

    async fn run_child(
        &self,
        module: &VerifiedModule,
        urgency: Urgency,
        output: File,
        turn: &Turn,
    ) -> Result<(), Error> {
        let unset = || Error::Compiler(io::Error::other("none is set"));
        let (program, arguments) = self.command.split_first().ok_or_else(unset)?;
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(output)
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::Compiler)?;
        if let (Urgency::Background, Some(pid)) = (urgency, child.id()) {
            let process = rustix::process::Pid::from_raw(pid.cast_signed());
            // Both only save time, so their failure is none of the compile's.
            rustix::process::setpriority_process(process, BACKGROUND_NICENESS).ok();
            turn.announce(pid).ok();
        }
        let stdin = child.stdin.take();
        let feed = async {
            // A child that stops reading says why on stderr.
            stdin?.write_all(module.bytes()).await.ok()
        };
        let (_, ended) = tokio::join!(feed, child.wait_with_output());
        let ended = ended.map_err(Error::Compiler)?;
        match String::from_utf8_lossy(&ended.stderr).trim() {
            _ if ended.status.success() => Ok(()),
            "" => Err(Error::Compile(ended.status.to_string())),
            stderr => Err(Error::Compile(text::paragraph(stderr))),
        }
    }
}
