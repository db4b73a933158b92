//! A job runs at most once, is never accepted late, and its result is kept until every master
//! that asked for it has stored it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use brine_model::{BootTime, JobId, Shared};
use brine_protocol::link::{Delivery, FromMinion};
use brine_protocol::{Job, Outcome, State};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::case::{Asker, Case};
use super::line::FarEnd;
use crate::execute::execute;
use crate::journal::{Entry, Journal, Stage};
use crate::library::Shelf;
use crate::returns::Returns;
use crate::runtime::Runtime;

/// A master's jobs that are queued, running or not yet stored. More are turned away as not
/// delivered.
const MAX_OPEN_JOBS: usize = 1000;

/// Deadlines err early, so a job that is sent again may name a slightly later one.
const DEADLINE_MARGIN: Duration = Duration::from_secs(60);

pub struct Jobs {
    runtime: Arc<Runtime>,
    pub(super) masters: Vec<FarEnd>,
    pub(super) journal: Journal,
    pub(super) returns: Arc<Returns>,
    /// For each master, the jobs whose outcome it has not stored yet.
    pub(super) owed: watch::Sender<Vec<BTreeSet<JobId>>>,
    /// Jobs that are open, or could arrive again.
    known: Shared<HashMap<JobId, Known>>,
    tasks: Shared<JoinSet<()>>,
    /// Jobs from masters that have no outcome yet.
    unfinished: AtomicUsize,
    stopping: AtomicBool,
}

struct Known {
    asked_by: Vec<usize>,
    /// `None` with one master. Each is sent once at most, which bounds this.
    newcomers: Option<mpsc::UnboundedSender<Asker>>,
}

impl Jobs {
    /// Takes up what the journal holds. Nothing in it runs again.
    pub fn recover(
        runtime: Arc<Runtime>,
        masters: Vec<FarEnd>,
        journal: Journal,
        returns: Arc<Returns>,
    ) -> anyhow::Result<Arc<Self>> {
        let entries = journal.entries()?;
        let jobs = Arc::new(Self {
            owed: watch::Sender::new(vec![BTreeSet::new(); masters.len()]),
            runtime,
            masters,
            journal,
            returns,
            known: Shared::default(),
            tasks: Shared::default(),
            unfinished: AtomicUsize::default(),
            stopping: AtomicBool::default(),
        });
        for (id, Entry { stage, remember_for, owed, returners }) in entries {
            let (owed, outcome) = match stage {
                Stage::Accepted => {
                    let reason = "the minion stopped while it ran the job";
                    let outcome = Arc::new(Outcome::because(State::Interrupted, reason));
                    (jobs.masters_named(&owed), Some(outcome))
                }
                Stage::Ended(_) if owed.is_empty() => (Vec::new(), None),
                Stage::Ended(outcome) => (jobs.masters_named(&owed), Some(outcome)),
                Stage::Stored => (Vec::new(), None),
            };
            let (known, mut case) = jobs.new_case(id, &owed, Some(BootTime::now() + remember_for));
            jobs.known.lock().insert(id, known);
            case.returners = returners;
            jobs.spawn(case.conclude(outcome));
        }
        Ok(jobs)
    }

    /// To that master, or to any.
    pub fn owed_to(&self, master: Option<usize>) -> Vec<JobId> {
        let owed = self.owed.borrow();
        let asked = master.map_or(&owed[..], |master| &owed[master..=master]);
        asked.iter().flatten().copied().collect()
    }

    /// The runtime knows of scheduled jobs, but not of one that is still on its way to the journal.
    pub fn under_way(&self) -> usize {
        self.runtime.running.count().max(self.unfinished.load(Ordering::Relaxed))
    }

    /// Takes no more jobs, which the masters will send again.
    pub fn close(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    /// Closes, and waits until the masters have every result.
    pub async fn wind_down(&self) {
        self.close();
        let _ = self.owed.subscribe().wait_for(|owed| owed.iter().all(BTreeSet::is_empty)).await;
    }

    /// Ends what still runs. The journal has it for the next start.
    pub async fn abandon(&self) {
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.shutdown().await;
    }

    /// `shelf` is the module set that the job names, if the minion has it.
    pub fn receive(self: &Arc<Self>, master: usize, delivery: Delivery, shelf: Option<Shelf>) {
        let Delivery { job, deadline, read_only, .. } = delivery;
        let (id, forget_at) = (job.record.id, deadline + DEADLINE_MARGIN);
        let open = self.owed.borrow()[master].len();
        // Held throughout, so that two masters cannot both be the first.
        let mut known = self.known.lock();
        if known.get(&id).is_some_and(|known| known.asked_by.contains(&master)) {
            return self.masters[master].link.tell(FromMinion::Accepted(id));
        }
        // Even refusals take room; the master will call these lost.
        if self.stopping.load(Ordering::Relaxed) || open >= 2 * MAX_OPEN_JOBS {
            return;
        }
        if let Some(Known { asked_by, newcomers }) = known.get_mut(&id) {
            let Some(case) = newcomers else {
                return self.masters[master].link.tell(FromMinion::Accepted(id));
            };
            asked_by.push(master);
            self.owed.send_modify(|owed| _ = owed[master].insert(id));
            let _ = case.send(Asker { master, forget_at });
            return;
        }
        let admitted = match shelf {
            _ if BootTime::now() >= deadline => Err("the job had expired when it arrived"),
            _ if open >= MAX_OPEN_JOBS => Err("the minion's queue of jobs is full"),
            None => Err("the job names a module set that the minion has refused"),
            Some(shelf) => Ok(shelf),
        };
        let (entry, mut case) = self.new_case(id, &[master], (!read_only).then_some(forget_at));
        known.insert(id, entry);
        drop(known);
        self.unfinished.fetch_add(1, Ordering::Relaxed);
        let jobs = self.clone();
        self.spawn(async move {
            let outcome = match admitted {
                Ok(shelf) => {
                    case.returners = jobs.returns.seal(&job.record, &job.returners);
                    Box::pin(case.attend(jobs.run(master, job, shelf))).await
                }
                Err(reason) => Outcome::because(State::NotDelivered, reason),
            };
            jobs.unfinished.fetch_sub(1, Ordering::Relaxed);
            case.conclude(Some(Arc::new(outcome))).await;
        });
    }

    async fn run(&self, master: usize, job: Arc<Job>, shelf: Shelf) -> Outcome {
        let record = &job.record;
        tracing::info!(
            "Job {} by {}: {}",
            record.jid,
            record.user.escape_debug(),
            record.functions.join(",").escape_debug()
        );
        let outcome = execute(&self.runtime, &self.masters[master].upstream, shelf, &job).await;
        tracing::debug!("Job {}: {}", record.jid, outcome.state);
        outcome
    }

    /// If the config no longer has one of them, any master may be that one by a new name.
    fn masters_named(&self, names: &[String]) -> Vec<usize> {
        let find = |name: &String| self.masters.iter().position(|master| master.name() == *name);
        let found: Option<Vec<_>> = names.iter().map(find).collect();
        found.filter(|found| !found.is_empty()).unwrap_or((0..self.masters.len()).collect())
    }

    fn new_case(
        self: &Arc<Self>,
        id: JobId,
        owed: &[usize],
        forget_at: Option<BootTime>,
    ) -> (Known, Case) {
        self.owed.send_modify(|all| owed.iter().for_each(|master| _ = all[*master].insert(id)));
        let (newcomers, arrivals) = (self.masters.len() > 1).then(mpsc::unbounded_channel).unzip();
        let case = Case::new(self.clone(), id, owed, forget_at, arrivals);
        (Known { asked_by: owed.to_vec(), newcomers }, case)
    }

    /// Fails if a master has asked for the job in the meantime.
    pub(super) fn forget(&self, id: JobId) -> bool {
        let mut known = self.known.lock();
        let is_settled = !self.owed.borrow().iter().any(|owed| owed.contains(&id));
        if is_settled {
            known.remove(&id);
        }
        is_settled
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }
}
