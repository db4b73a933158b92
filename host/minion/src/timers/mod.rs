//! What a minion does by the clock: scheduled jobs, beacons, and updating the mine.

mod added;
mod agenda;
mod alarm;
mod beacon;
mod job;
mod options;
mod plan;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, bail};
use brine_manifest::Function;
use brine_model::{Call, Jid, JobId, MinionId, Shared};
use brine_protocol::{Job, JobRecord, Outcome, State};
use brine_target::{Expression, Kind};
use brine_value::{Map, Value};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use tokio::sync::Notify;

use crate::unblock;
use added::Added;
use agenda::{Action, Agenda, Key, Task};
use alarm::Now;
use plan::Sources;

/// How soon a change of the wall clock, or a job that `call` has added, is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

/// The minion whose timers these are.
pub trait Owner: Send + Sync + 'static {
    fn id(&self) -> &MinionId;
    fn config(&self) -> Arc<Value>;
    /// `None` while it is unknown or does not compile. The last good one then stays in force.
    fn pillar(&self) -> BoxFuture<'_, Option<Arc<Value>>>;
    /// This and [`Self::execute`] use the latest module set, and wait until there is one.
    fn signature(&self, function: String) -> BoxFuture<'_, Option<Function>>;
    fn execute(&self, job: Job) -> BoxFuture<'_, Outcome>;
    /// Does not wait for a master that is away.
    fn report(&self, job: JobRecord, outcome: Outcome, to: Audience) -> BoxFuture<'_, ()>;
    fn send_event(&self, tag: String, data: Value) -> BoxFuture<'_, Result<()>>;
}

/// Who gets the results of a scheduled job.
#[derive(Clone, PartialEq)]
pub struct Audience {
    pub schedule: String,
    pub master: bool,
    pub returners: Vec<String>,
    pub return_config: Option<String>,
    pub return_kwargs: Map,
}

pub struct Timers {
    added: Added,
    stale: Notify,
    /// How many sessions with a master have begun.
    sessions: AtomicU64,
    mine_is_behind: AtomicBool,
}

/// What the agenda was made from.
#[derive(Default)]
struct Known {
    pillar: Option<Arc<Value>>,
    added: Map,
    edition: Option<(u64, i64, i64)>,
    sessions: u64,
    problems: Vec<String>,
}

impl Timers {
    /// Added jobs rest in `file`.
    pub fn new(file: PathBuf) -> Self {
        Self {
            added: Added(file),
            stale: Notify::new(),
            sessions: AtomicU64::new(0),
            mine_is_behind: AtomicBool::new(false),
        }
    }

    /// Never ends.
    pub async fn run(&self, owner: Arc<dyn Owner>) {
        let (mut agenda, mut running) = (Agenda::default(), FuturesUnordered::new());
        let (owner, mut known) = (&*owner, Known::default());
        // Tasks go on while pillar is awaited, since one of them may be what fetches it.
        let mut pillar = FuturesUnordered::from_iter([owner.pillar()]);
        loop {
            let now = Now::read();
            let due = agenda.start_due(&now).into_iter();
            running.extend(due.map(|task| Box::pin(self.perform(task, owner))));
            tokio::select! {
                Some(key) = running.next() => agenda.ended(&key),
                Some(fresh) = pillar.next() => {
                    known.pillar = fresh.or(known.pillar);
                    self.revise(&mut agenda, &mut known, owner);
                }
                () = self.stale.notified(), if pillar.is_empty() => pillar.push(owner.pillar()),
                () = tokio::time::sleep(agenda.wait(&now).min(LONGEST_SLEEP)) => {
                    if self.added.edition() != known.edition {
                        self.reload();
                    }
                }
            }
        }
    }

    /// Pillar has been fetched anew.
    pub fn reload(&self) {
        self.stale.notify_one();
    }

    /// A session with the master has begun.
    pub fn connected(&self) {
        self.sessions.fetch_add(1, Ordering::Relaxed);
        self.reload();
    }

    /// Every job with its options and its `origin`, and an `error` if it cannot run.
    pub fn schedule(&self, config: &Value, pillar: Option<&Value>) -> Result<Value> {
        Ok(Sources { config, pillar, added: &self.added.read()? }.describe()?.into())
    }

    /// Stores a job, changes to the options of a configured one, or `enabled`; or takes that back.
    pub async fn set_schedule(
        &self,
        config: &Value,
        pillar: Option<&Value>,
        name: &str,
        job: Option<Value>,
    ) -> Result<()> {
        if let Some(job) = &job {
            let added = &Map::from([(name.into(), job.clone())]);
            Sources { config, pillar, added }.check(name)?;
        }
        let (added, name) = (self.added.clone(), Value::from(name));
        unblock(move || added.set(name, job)).await?;
        self.reload();
        Ok(())
    }

    fn revise(&self, agenda: &mut Agenda, known: &mut Known, owner: &dyn Owner) {
        known.edition = self.added.edition();
        let unreadable = self.added.read().map(|added| known.added = added).err();
        let (config, pillar) = (&*owner.config(), known.pillar.as_deref());
        let mut plan = Sources { config, pillar, added: &known.added }.plan();
        plan.problems.extend(unreadable.map(|error| format!("{error:#}")));
        for problem in plan.problems.iter().filter(|problem| !known.problems.contains(problem)) {
            tracing::error!("{}: {problem}", owner.id());
        }
        known.problems = plan.problems;
        let sessions = self.sessions.load(Ordering::Relaxed);
        if sessions == 0 {
            plan.tasks.retain(|task| task.key() != Key::Mine);
        }
        agenda.replace(plan.tasks, &Now::read());
        let has_reconnected = std::mem::replace(&mut known.sessions, sessions) != sessions;
        if has_reconnected && self.mine_is_behind.load(Ordering::Relaxed) {
            agenda.owe(&Key::Mine);
        }
    }

    async fn perform(&self, task: Arc<Task>, owner: &dyn Owner) -> Key {
        match &task.action {
            Action::Job(job) => job.run(owner).await,
            Action::Beacon(beacon) => beacon.run(&task.name, owner).await,
            Action::Mine(_) => {
                let update = own_job(owner, Call::from_words("mine.update", []));
                let failed = owner.execute(update).await.state != State::Done;
                self.mine_is_behind.store(failed, Ordering::Relaxed);
                if failed {
                    // The reason may quote `mine_functions`, which may be pillar.
                    tracing::warn!(
                        "{}: the mine was not updated; mine.update tells why",
                        owner.id()
                    );
                }
            }
        }
        task.key()
    }
}

/// A job that no master has published. Its record shows no arguments.
fn own_job(owner: &dyn Owner, call: Call) -> Job {
    static LAST_JID: LazyLock<Shared<Jid>> = LazyLock::new(|| Shared::new(Jid::now()));
    let mut jid = LAST_JID.lock();
    *jid = jid.successor();
    let record = JobRecord {
        id: JobId::random(),
        jid: *jid,
        user: "schedule".to_owned(),
        target: Expression::new(Kind::List, owner.id().as_str()),
        functions: vec![call.function.clone()],
        arguments: Vec::new(),
    };
    Job::new(record, vec![call])
}

async fn ask(owner: &dyn Owner, call: Call) -> Result<Value> {
    let function = call.function.clone();
    let outcome = owner.execute(own_job(owner, call)).await;
    match (outcome.state, outcome.value.unpack()?) {
        (State::Done, value) => Ok(value),
        (_, reason) if !outcome.returned => bail!("{reason}"),
        _ => bail!("{function} ended with retcode {}", outcome.retcode),
    }
}
