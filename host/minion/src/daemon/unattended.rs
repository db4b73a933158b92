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

use super::tray::Tray;
use crate::execute::execute;
use crate::library::Shelf;
use crate::returns::Returns;
use crate::runtime::Runtime;
use crate::source::SourceError;
use crate::timers::{Audience, Owner};
use crate::upstream::Upstream;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

struct Unattended {
    runtime: Arc<Runtime>,
    returns: Arc<Returns>,
    tray: Arc<Tray>,
}

/// Runs the identity's timers: once, however many masters it has.
pub async fn serve(runtime: &Arc<Runtime>, returns: &Arc<Returns>, tray: &Arc<Tray>) -> Infallible {
    let (returns, tray) = (returns.clone(), tray.clone());
    let owner = Arc::new(Unattended { runtime: runtime.clone(), returns, tray });
    if let Some(timers) = &runtime.timers {
        tokio::join!(timers.run(owner.clone()), owner.empty_tray());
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

    async fn empty_tray(&self) -> Infallible {
        let mut last_refusal = String::new();
        loop {
            let ticket = self.tray.take().await;
            let handed = match ticket.read().await {
                Ok(job) => Box::pin(self.hand_in(job)).await,
                Err(error) => {
                    tracing::error!("Dropped a scheduled result that cannot be read: {error}");
                    Ok(())
                }
            };
            let Err(refusal) = handed.map_err(|error| error.to_string()) else {
                ticket.discard();
                continue;
            };
            if refusal != last_refusal {
                tracing::warn!("A scheduled result is not stored yet: {refusal}");
                last_refusal = refusal;
            }
            self.tray.put_back(ticket);
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// To the first master that is connected, whenever one is.
    async fn hand_in(&self, job: Arc<OwnJob>) -> Result<(), SourceError> {
        loop {
            let (leader, _) = self.leader().await;
            if !leader.is_attached() {
                tokio::time::sleep(RETRY_PAUSE).await;
                continue;
            }
            match leader.source.ask(Request::OwnJob(job.clone())).await {
                Err(SourceError::Unreachable) => {}
                answer => return answer.map(drop),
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
            if to.master {
                let (schedule, outcome) = (Some(to.schedule), outcome.storable());
                self.tray.add(OwnJob { record, schedule, outcome }).await;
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
