//! A syndic's work for its upper master. The sessions that carry it are someone else's.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use brine_model::{BootTime, Jid, JobId, MinionId};
use brine_protocol::link::{Request, Response};
use brine_protocol::operator::Heard;
use brine_protocol::syndic::{Contact, MAX_BATCH, Question, Step, Subtree, SyndicRequest, Task};
use brine_protocol::{Event, EventKind, Job, Outcome, State};
use brine_registry::PublisherKey;
use brine_value::map;
use brine_wire::Identity;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::Master;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Changes share a report for this long, and for longer in a large subtree.
const REPORT_PAUSE: Duration = Duration::from_millis(10);
const REPORT_PAUSE_PER_MINION: Duration = Duration::from_micros(50);

/// A batch of events ends with the one that takes it past this.
const EVENT_BATCH_BYTES: usize = 1 << 20;

/// The way to the upper master.
pub trait Upper: Send + Sync {
    /// The request is repeated in later sessions until it is answered.
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>>;
}

#[derive(Clone)]
pub struct Uplink {
    pub(crate) master: Arc<Master>,
    pub(crate) upper: Arc<dyn Upper>,
}

impl Uplink {
    pub fn identity(&self) -> &Identity {
        &self.master.identity
    }

    /// What outlasts sessions. Each task comes with the signing key of the master that gave it.
    pub async fn serve(&self, mut tasks: mpsc::Receiver<(PublisherKey, Task)>) {
        let work = async {
            while let Some((signer, task)) = tasks.recv().await {
                persist("do as the upper master asks", || self.perform(signer, &task)).await;
            }
        };
        let results = async {
            loop {
                persist("pass results up", || self.pass_steps_up()).await;
            }
        };
        tokio::select! {
            () = work => {}
            () = results => {}
            () = self.pass_events_up() => {}
        }
    }

    /// For one session, which must end if the subtree is refused.
    pub async fn report_subtree(&self) -> Result<Infallible> {
        let (mut changes, mut keys) = (self.master.fleet.changes(), self.master.keyring.changes());
        let mut reported = None;
        loop {
            let subtree = Arc::new(self.subtree().await?);
            let size = u32::try_from(subtree.minions.len())?;
            if reported.replace(subtree.clone()).as_ref() != Some(&subtree) {
                self.tell(SyndicRequest::Subtree(subtree)).await?;
            }
            sleep(REPORT_PAUSE + REPORT_PAUSE_PER_MINION * size).await;
            tokio::select! {
                changed = changes.changed() => changed?,
                changed = keys.changed() => changed?,
            }
        }
    }

    pub async fn answer(&self, number: u64, question: Question) {
        let Question { target, nodegroups, patience } = question;
        // Less for each level below, so that it is the silent syndic that gets named.
        let matches = self.master.resolve_with(&target, &nodegroups, patience * 3 / 4).await;
        let _ = timeout(patience, self.tell(SyndicRequest::Matches(number, matches))).await;
    }

    async fn subtree(&self) -> Result<Subtree> {
        let Master { fleet, store, identity, .. } = &*self.master;
        let branches = fleet.below.branches();
        let live = branches.values().filter(|branch| branch.session.is_some());
        let mut masters: Vec<_> = live.flat_map(|branch| branch.subtree.masters.clone()).collect();
        masters.push(identity.public());
        let mut stranded = BTreeSet::new();
        if !branches.is_empty() {
            let running = store.running_deliveries().await?.into_iter();
            let cut = running.filter(|it| {
                fleet.is_connected(&it.minion)
                    && fleet.contact_for(it.id, &it.minion, &it.route) != Contact::Connected
            });
            stranded.extend(cut.map(|it| (it.id, it.minion)));
        }
        let unheard =
            self.master.keyring.accepted_syndics().filter(|id| !branches.contains_key(*id));
        let unheard = unheard.map(|id| (id.clone(), Contact::CutOff(id.clone())));
        let minions =
            self.master.all_minions().into_iter().map(|id| (id.clone(), fleet.contact(&id)));
        Ok(Subtree { minions: unheard.chain(minions).collect(), masters, stranded })
    }

    /// Safe to repeat.
    async fn perform(&self, signer: PublisherKey, task: &Task) -> Result<()> {
        match task {
            Task::Mirror => {
                let Response::Mirror(mirror) = self.ask(SyndicRequest::Catalog).await? else {
                    bail!("its answer is no registry")
                };
                self.master.registry.copy(mirror, signer, &*self.upper).await?;
                self.master.fleet.wake_all();
                Ok(())
            }
            Task::Job { job, minions, deadline } => self.take_job(job, minions, *deadline).await,
            Task::Inquire(deliveries) => {
                let unknown = self.master.jobs.tell_again(deliveries.clone()).await?;
                self.deny(unknown, "the syndic's records show that the job never arrived").await
            }
        }
    }

    async fn take_job(&self, job: &Arc<Job>, minions: &[MinionId], until: BootTime) -> Result<()> {
        let catalog = self.master.registry.edition().catalog.clone();
        if self.master.jobs.take_from_above(job, minions, until, &catalog).await? {
            minions.iter().for_each(|minion| self.master.fleet.wake(minion));
            return Ok(());
        }
        let deliveries = minions.iter().map(|minion| (job.record.id, minion.clone())).collect();
        self.deny(deliveries, "the syndic has another job of the same jid").await
    }

    async fn deny(&self, deliveries: Vec<(JobId, MinionId)>, why: &str) -> Result<()> {
        let outcome = Some(Arc::new(Outcome::because(State::NotDelivered, why)));
        for batch in deliveries.chunks(MAX_BATCH) {
            let step = |(job, minion)| Step { job, minion, outcome: outcome.clone() };
            self.tell(SyndicRequest::Steps(batch.iter().cloned().map(step).collect())).await?;
        }
        Ok(())
    }

    async fn pass_steps_up(&self) -> Result<()> {
        let steps = self.master.jobs.owed_steps().await?;
        self.tell(SyndicRequest::Steps(steps.clone())).await?;
        Ok(self.master.jobs.confirm_steps(steps).await?)
    }

    /// While the upper master is away, events wait as they do for any slow subscriber.
    async fn pass_events_up(&self) {
        let mut subscription = self.master.events.subscribe(vec!["*".to_owned()]);
        loop {
            let (mut next, mut events, mut bytes) =
                (Some(subscription.next().await), Vec::new(), 0);
            while let Some(heard) = next.take() {
                let event = match heard {
                    Heard::Event(event) => event,
                    Heard::Missed(count) => {
                        Arc::new(Event::new("brine/missed", map! { "count" => count }))
                    }
                    Heard::Listening => continue,
                };
                bytes += event.data.0.len();
                events.push(event);
                if events.len() < MAX_BATCH && bytes < EVENT_BATCH_BYTES {
                    next = subscription.next().now_or_never();
                }
            }
            let batch = JobId::random();
            persist("pass events up", || self.pass_batch_up(batch, events.clone())).await;
        }
    }

    /// The upper master tells of its own jobs by itself.
    async fn pass_batch_up(&self, batch: JobId, mut events: Vec<Arc<Event>>) -> Result<()> {
        let jids: BTreeSet<_> = events.iter().filter_map(|event| jid_of(event)).collect();
        if !jids.is_empty() {
            let known_above = self.master.store.jobs_from_above(jids).await?;
            events.retain(|event| jid_of(event).is_none_or(|jid| !known_above.contains(&jid)));
        }
        if events.is_empty() {
            Ok(())
        } else {
            self.tell(SyndicRequest::Events { batch, events }).await
        }
    }

    async fn ask(&self, request: SyndicRequest) -> Result<Response> {
        self.upper.ask(Request::Syndic(request)).await
    }

    async fn tell(&self, request: SyndicRequest) -> Result<()> {
        self.ask(request).await.map(drop)
    }
}

/// Tries until it succeeds. One failure is common as a session begins, so the second is logged.
async fn persist<F: Future<Output = Result<()>>>(purpose: &str, attempt: impl Fn() -> F) {
    let mut failures = 0_u64;
    while let Err(error) = attempt().await {
        failures += 1;
        if failures == 2 {
            tracing::warn!("Cannot {purpose}, and will keep trying: {error:#}");
        }
        sleep(RETRY_PAUSE).await;
    }
}

fn jid_of(event: &Event) -> Option<Jid> {
    event.tag.split('/').nth(2).filter(|_| event.kind != EventKind::Event)?.parse().ok()
}
