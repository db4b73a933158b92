//! One job, from its acceptance until no master can ask for it again.

use std::collections::BTreeSet;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use brine_model::{BootTime, JobId};
use brine_protocol::link::{FromMinion, Request};
use brine_protocol::{Outcome, Packed, State};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::jobs::Jobs;
use crate::journal::{Entry, Stage};
use crate::source::Source;

const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub struct Case {
    jobs: Arc<Jobs>,
    id: JobId,
    /// The masters that have asked, and have not stored the outcome.
    owed: BTreeSet<usize>,
    /// `None` for a read-only job, which may run again and so skips the journal.
    forget_at: Option<BootTime>,
    /// Until the outcome is in the returners' queue.
    pub returners: Option<Packed>,
    newcomers: Option<mpsc::UnboundedReceiver<Asker>>,
}

/// A further master that has sent the same job.
pub struct Asker {
    pub master: usize,
    pub forget_at: BootTime,
}

impl Case {
    pub fn new(
        jobs: Arc<Jobs>,
        id: JobId,
        owed: &[usize],
        forget_at: Option<BootTime>,
        newcomers: Option<mpsc::UnboundedReceiver<Asker>>,
    ) -> Self {
        Self {
            jobs,
            id,
            owed: owed.iter().copied().collect(),
            forget_at,
            returners: None,
            newcomers,
        }
    }

    /// Runs the job once it is in the journal.
    pub async fn attend(&mut self, work: impl Future<Output = Outcome>) -> Outcome {
        if let Err(error) = self.note(Stage::Accepted).await {
            self.returners = None;
            let reason = format!("the minion's journal failed: {error}");
            return Outcome::because(State::NotDelivered, reason);
        }
        self.owed.iter().for_each(|master| self.acknowledge(*master));
        let mut work = pin!(work);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                master = self.newcomer() => {
                    // At worst, a crash leaves that master to call the job interrupted.
                    let _ = self.note(Stage::Accepted).await;
                    self.acknowledge(master);
                }
            }
        }
    }

    /// Hands the outcome to whoever asks for it. `None`: all who have asked so far have it.
    pub async fn conclude(mut self, mut outcome: Option<Arc<Outcome>>) {
        let mut handing = JoinSet::new();
        let mut is_on_disk = true;
        if let Some(outcome) = &outcome {
            // Either may come first: once the master has it, the journal's copy is not needed.
            self.owed.iter().for_each(|master| _ = handing.spawn(self.hand_in(*master, outcome)));
            is_on_disk = Box::pin(self.keep(outcome)).await;
        }
        loop {
            if self.owed.is_empty() && is_on_disk && self.forget_at.is_some() {
                outcome = None;
            }
            let left = self.forget_at.map_or(Duration::ZERO, |at| at.since(BootTime::now()));
            let is_settled = self.owed.is_empty();
            tokio::select! {
                Some(Ok(master)) = handing.join_next() => {
                    self.owed.remove(&master);
                    // If this fails, the outcome is only handed in once more.
                    let _ = self.note_end(outcome.as_ref()).await;
                    self.jobs.owed.send_modify(|owed| _ = owed[master].remove(&self.id));
                }
                master = self.newcomer() => {
                    let held = match outcome.take() {
                        Some(held) => held,
                        None => self.recall().await,
                    };
                    handing.spawn(self.hand_in(master, &held));
                    let _ = self.note_end(Some(&held)).await;
                    outcome = Some(held);
                }
                () = sleep(left), if is_settled => if self.jobs.forget(self.id) {
                    break;
                },
            }
        }
        if self.forget_at.is_some() {
            self.jobs.journal.remove(self.id);
        }
    }

    /// Into the journal, and then into the returners' queue. Returns whether the journal has it.
    async fn keep(&mut self, outcome: &Arc<Outcome>) -> bool {
        let noted = self.note_end(Some(outcome)).await;
        if let Err(error) = &noted {
            tracing::error!("A result is held in memory only: {error}");
        }
        if let Some(returners) = self.returners.take() {
            self.jobs.returns.queue_sealed(&returners, outcome).await;
            let _ = self.note_end(Some(outcome)).await;
        }
        noted.is_ok() || self.newcomers.is_none()
    }

    async fn note_end(&self, outcome: Option<&Arc<Outcome>>) -> anyhow::Result<()> {
        // With several masters, another may still send the job, and is then owed the outcome.
        let is_needed = !self.owed.is_empty() || self.newcomers.is_some();
        let storable = |outcome: &Arc<Outcome>| match outcome.sensitive {
            true => Arc::new(outcome.storable()),
            false => outcome.clone(),
        };
        self.note(outcome.filter(|_| is_needed).map(storable).map_or(Stage::Stored, Stage::Ended))
            .await
    }

    async fn note(&self, stage: Stage) -> anyhow::Result<()> {
        let Some(forget_at) = self.forget_at else {
            return Ok(());
        };
        let entry = Entry {
            stage,
            remember_for: forget_at.since(BootTime::now()),
            owed: self.owed.iter().map(|master| self.jobs.masters[*master].name()).collect(),
            returners: self.returners.clone(),
        };
        self.jobs.journal.write(self.id, entry).await
    }

    async fn recall(&self) -> Arc<Outcome> {
        match self.jobs.journal.read(self.id).await {
            Ok(Entry { stage: Stage::Ended(outcome), .. }) => outcome,
            _ => Arc::new(Outcome::because(
                State::Interrupted,
                "the job came through another master first, and its result is no longer kept",
            )),
        }
    }

    async fn newcomer(&mut self) -> usize {
        let Some(Asker { master, forget_at }) =
            async { self.newcomers.as_mut()?.recv().await }.await
        else {
            return pending().await;
        };
        self.owed.insert(master);
        self.forget_at = self.forget_at.map(|before| before.max(forget_at));
        master
    }

    fn acknowledge(&self, master: usize) {
        self.jobs.masters[master].link.tell(FromMinion::Accepted(self.id));
    }

    /// Resolves once the master has stored the outcome, however long that takes.
    fn hand_in(
        &self,
        master: usize,
        outcome: &Arc<Outcome>,
    ) -> impl Future<Output = usize> + use<> {
        let link = self.jobs.masters[master].link.clone();
        let request = Request::Return(self.id, outcome.clone());
        async move {
            while let Err(error) = link.ask(request.clone()).await {
                tracing::warn!("A result is not stored yet: {error}");
                sleep(RETRY_PAUSE).await;
            }
            master
        }
    }
}
