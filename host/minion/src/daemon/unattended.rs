//! What schedules, beacons and the mine's timer get from an identity.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use brine_manifest::Function;
use brine_model::{Call, JobId, MinionId};
use brine_protocol::link::{OwnJob, Request};
use brine_protocol::{Job, JobRecord, Outcome, Packed, Returners};
use brine_value::{Value, map};
use futures::future::BoxFuture;
use tokio::sync::mpsc;

use crate::execute::execute;
use crate::library::Shelf;
use crate::returns::Returns;
use crate::runtime::Runtime;
use crate::source::SourceError;
use crate::timers::{Audience, Owner};
use crate::upstream::Upstream;

/// Scheduled results that wait in memory while no master is connected.
const MAX_WAITING_RESULTS: usize = 100;

struct Unattended {
    runtime: Arc<Runtime>,
    returns: Arc<Returns>,
    results: mpsc::Sender<Arc<OwnJob>>,
}

/// Runs the identity's timers: once, however many masters it has.
pub async fn serve(runtime: &Arc<Runtime>, returns: &Arc<Returns>) -> Infallible {
    let (results, mut waiting) = mpsc::channel(MAX_WAITING_RESULTS);
    let owner =
        Arc::new(Unattended { runtime: runtime.clone(), returns: returns.clone(), results });
    let hand_in = async {
        while let Some(job) = waiting.recv().await {
            Box::pin(owner.hand_in(job)).await;
        }
    };
    if let Some(timers) = &runtime.timers {
        tokio::join!(timers.run(owner.clone()), hand_in);
    }
    pending().await
}

impl Unattended {
    /// Waits until some master has sent a module set.
    async fn leader(&self) -> (Arc<Upstream>, Shelf) {
        let mut news = self.runtime.news.subscribe();
        loop {
            if let Some(leader) = self.runtime.leader()
                && let Some(shelf) = leader.shelf()
            {
                return (leader.clone(), shelf);
            }
            let _ = news.changed().await;
        }
    }

    /// To the first master that is connected, whenever one is.
    async fn hand_in(&self, job: Arc<OwnJob>) {
        loop {
            let (leader, _) = self.leader().await;
            if !leader.is_attached() {
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
            match leader.source.ask(Request::OwnJob(job.clone())).await {
                Err(SourceError::Unreachable) => {}
                Err(error) => return tracing::warn!("A scheduled result is not stored: {error}"),
                Ok(_) => return,
            }
        }
    }
}

impl Owner for Unattended {
    fn id(&self) -> &MinionId {
        &self.runtime.id
    }

    fn config(&self) -> Arc<Value> {
        self.runtime.options()
    }

    fn pillar(&self) -> BoxFuture<'_, Option<Arc<Value>>> {
        Box::pin(async { self.runtime.leader()?.held_pillar() })
    }

    fn signature(&self, function: String) -> BoxFuture<'_, Option<Function>> {
        let call = Call::from_words(&function, []);
        Box::pin(async move { self.runtime.signature(&self.leader().await.1, &call).await })
    }

    fn execute(&self, job: Job) -> BoxFuture<'_, Outcome> {
        Box::pin(async move {
            let (leader, shelf) = self.leader().await;

            execute(&self.runtime, &leader, shelf, &job).await
        })
    }

    fn report(&self, record: JobRecord, outcome: Outcome, to: Audience) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let returners = Returners {
                names: to.returners,
                config: to.return_config,
                kwargs: to.return_kwargs,
            };
            self.returns
                .queue(&record, returners, &outcome, map! { "schedule" => &to.schedule })
                .await;
            let schedule = Some(to.schedule);
            let job = || Arc::new(OwnJob { record, schedule, outcome: outcome.storable() });
            if to.master && self.results.try_send(job()).is_err() {
                tracing::warn!(
                    "A scheduled result is dropped: {MAX_WAITING_RESULTS} wait for a master already"
                );
            }
        })
    }

    fn send_event(&self, tag: String, data: Value) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let leader = self.runtime.leader().context(SourceError::Unreachable)?;
            let event = Request::Event { id: JobId::random(), tag, data: Packed::new(&data) };
            Ok(leader.source.ask(event).await.map(drop)?)
        })
    }
}
