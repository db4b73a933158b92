//! A job runs at most once, is never accepted late, and its result is kept until it is stored.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brine_model::{BootTime, JobId, Shared};
use brine_protocol::link::{Delivery, FromMinion, Request};
use brine_protocol::{Job, Outcome, State};
use tokio::sync::watch;

use crate::execute::execute;
use crate::journal::{Entry, Journal, Stage};
use crate::library::Shelf;
use crate::link::Link;
use crate::runtime::Runtime;
use crate::source::Source;

/// Jobs that are queued, running or not yet stored. More are turned away as not delivered.
const MAX_OPEN_JOBS: usize = 1000;

/// Deadlines err early, so a job that is sent again may name a slightly later one.
const DEADLINE_MARGIN: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub struct Jobs {
    runtime: Arc<Runtime>,
    link: Arc<Link>,
    journal: Journal,
    /// Jobs whose outcome no master has stored yet.
    open: watch::Sender<HashSet<JobId>>,
    /// Jobs that are over, for as long as they could arrive again.
    over: Shared<HashSet<JobId>>,
    stopping: AtomicBool,
}

impl Jobs {
    /// Takes up what the journal holds. Nothing in it runs again.
    pub fn recover(
        runtime: Arc<Runtime>,
        link: Arc<Link>,
        journal: Journal,
    ) -> anyhow::Result<Arc<Self>> {
        let entries = journal.entries()?;
        let jobs = Arc::new(Self {
            runtime,
            link,
            journal,
            open: watch::Sender::default(),
            over: Shared::default(),
            stopping: AtomicBool::default(),
        });
        for (id, Entry { stage, remember_for }) in entries {
            let outcome = match stage {
                Stage::Accepted => Some(Arc::new(Outcome::because(
                    State::Interrupted,
                    "the minion stopped while it ran the job",
                ))),
                Stage::Ended(outcome) => Some(outcome),
                Stage::Stored => None,
            };
            match outcome {
                Some(_) => jobs.open.send_if_modified(|open| open.insert(id)),
                None => jobs.over.lock().insert(id),
            };
            let jobs = jobs.clone();
            tokio::spawn(async move {
                if let Some(outcome) = outcome {
                    jobs.hand_in(id, outcome).await;
                }
                jobs.remember(id, BootTime::now() + remember_for).await;
            });
        }
        Ok(jobs)
    }

    pub fn open(&self) -> Vec<JobId> {
        self.open.borrow().iter().copied().collect()
    }

    /// Takes no more jobs, which the master will send again, and waits for the open ones.
    pub async fn wind_down(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        let _ = self.open.subscribe().wait_for(HashSet::is_empty).await;
    }

    /// `shelf` is the module set that the job names, if the minion has it.
    pub fn receive(self: &Arc<Self>, delivery: Delivery, shelf: Option<Shelf>) {
        let id = delivery.job.record.id;
        if self.open.borrow().contains(&id) || self.over.lock().contains(&id) {
            return self.link.tell(FromMinion::Accepted(id));
        }
        let open = self.open.borrow().len();
        let admitted = match shelf {
            _ if self.stopping.load(Ordering::Relaxed) => return,
            // Even refusals take room; the master will call these lost.
            _ if open >= 2 * MAX_OPEN_JOBS => return,
            _ if BootTime::now() >= delivery.deadline => Err("the job had expired when it arrived"),
            _ if open >= MAX_OPEN_JOBS => Err("the minion's queue of jobs is full"),
            None => Err("the job names a module set that the minion has refused"),
            Some(shelf) => Ok(shelf),
        };
        self.open.send_if_modified(|open| open.insert(id));
        let jobs = self.clone();
        tokio::spawn(async move {
            let outcome = match admitted {
                Ok(shelf) if delivery.read_only => jobs.run(&delivery.job, shelf).await,
                Ok(shelf) => return jobs.run_once(delivery, shelf).await,
                Err(reason) => Outcome::because(State::NotDelivered, reason),
            };
            jobs.hand_in(id, Arc::new(outcome)).await;
            jobs.open.send_if_modified(|open| open.remove(&id));
        });
    }

    async fn run_once(&self, Delivery { job, deadline, .. }: Delivery, shelf: Shelf) {
        let id = job.record.id;
        let forget_at = deadline + DEADLINE_MARGIN;
        let entry = |stage| Entry { stage, remember_for: forget_at.since(BootTime::now()) };
        let outcome = match self.journal.write(id, entry(Stage::Accepted)).await {
            Ok(()) => self.run(&job, shelf).await,
            Err(error) => Outcome::because(
                State::NotDelivered,
                format!("the minion's journal failed: {error}"),
            ),
        };
        drop(job);
        let noted = self.journal.write(id, entry(Stage::Ended(Arc::new(outcome.storable()))));
        // Either may come first: once the master has it, the journal's copy is not needed.
        let note = async {
            if let Err(error) = noted.await {
                tracing::error!("A result is held in memory only: {error}");
            }
        };
        tokio::join!(note, self.hand_in(id, Arc::new(outcome)));
        self.remember(id, forget_at).await;
    }

    async fn run(&self, job: &Job, shelf: Shelf) -> Outcome {
        let record = &job.record;
        self.link.tell(FromMinion::Accepted(record.id));
        tracing::info!(
            "Job {} by {}: {}",
            record.jid,
            record.user.escape_debug(),
            record.functions.join(",").escape_debug()
        );
        let outcome = execute(&self.runtime, shelf, job).await;
        tracing::debug!("Job {}: {}", record.jid, outcome.state);
        outcome
    }

    /// Returns once a master has stored the outcome, however long that takes.
    async fn hand_in(&self, id: JobId, outcome: Arc<Outcome>) {
        while let Err(error) = self.link.ask(Request::Return(id, outcome.clone())).await {
            tracing::warn!("A result is not stored yet: {error}");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn remember(&self, id: JobId, until: BootTime) {
        self.over.lock().insert(id);
        let remember_for = until.since(BootTime::now());
        // If this fails, the outcome is only handed in once more.
        let _ = self.journal.write(id, Entry { stage: Stage::Stored, remember_for }).await;
        self.open.send_if_modified(|open| open.remove(&id));
        tokio::time::sleep(remember_for).await;
        self.over.lock().remove(&id);
        self.journal.remove(id);
    }
}
