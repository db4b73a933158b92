//! One identity's line to one master: its sessions, and the module sets and jobs that they bring.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use brine_protocol::link::{FromMinion, Publication, Ready};
use brine_wire::Identity;
use tokio::time::{Instant, sleep};

use super::gate::Gate;
use super::jobs::Jobs;
use super::seats::Seats;
use super::sets::{HeldSet, Saved};
use crate::grains::Change;
use crate::library::Shelf;
use crate::link::{Link, Outbox, Retry, Session};
use crate::runtime::Runtime;
use crate::upstream::Upstream;

/// Thousands of devices share one set, and each of them reports on it.
const DEVICE_REPORT_PAUSE: Duration = Duration::from_secs(2);

pub struct Line {
    pub far: FarEnd,
    pub outbox: Outbox,
    pub set: HeldSet,
    pub retry: Retry,
    /// This process has had a session with this master.
    pub resumed: bool,
}

#[derive(Clone)]
pub struct FarEnd {
    /// Its place in the config's list.
    pub index: usize,
    pub gate: Arc<Gate>,
    pub link: Arc<Link>,
    pub upstream: Arc<Upstream>,
}

/// What all of an identity's lines share.
pub struct NearEnd {
    pub runtime: Arc<Runtime>,
    pub identity: Identity,
    pub jobs: Arc<Jobs>,
    pub seats: Seats,
}

impl Line {
    pub async fn keep_connected(&mut self, near: &NearEnd) -> Infallible {
        let gate = self.far.gate.clone();
        loop {
            tokio::select! {
                biased;
                () = near.seats.until(&gate, true) => {}
                never = self.dial_again_and_again(near) => match never {},
            }
            tokio::select! {
                () = near.seats.until(&gate, false) => {}
                never = Box::pin(self.stand_by(near)) => match never {},
            }
        }
    }

    async fn dial_again_and_again(&mut self, near: &NearEnd) -> Infallible {
        loop {
            let began = Instant::now();
            let Err(error) = async {
                let session = self.far.gate.enter(&near.runtime.id, &near.identity).await?;
                self.hold(near, session).await
            }
            .await;
            sleep(self.retry.after(began.elapsed(), &error)).await;
        }
    }

    /// Takes no jobs. It connects only while a job from this master has a result or a question.
    pub async fn stand_by(&mut self, near: &NearEnd) -> Infallible {
        let mut askers = self.far.link.askers();
        loop {
            let _ = askers.wait_for(|count| *count > 0).await;
            let began = Instant::now();
            let errand = async {
                let deputy = near.seats.deputy_of(&self.far.gate);
                let mut session = deputy.as_ref().unwrap_or(&self.far.gate).call(near).await?;
                session.introduce(near.runtime.introduction())?;
                session.converse(&mut self.outbox).await
            };
            tokio::select! {
                Err(error) = errand => sleep(self.retry.after(began.elapsed(), &error)).await,
                () = rested(&self.far.link) => {}
            }
        }
    }

    /// Serves the session until it ends.
    pub async fn hold(&mut self, near: &NearEnd, mut session: Session) -> Result<Infallible> {
        let (Self { far, outbox, set, resumed, .. }, runtime) = (self, &near.runtime);
        let seat =
            session.welcome.is_cluster.then(|| near.seats.take(session.master_key, &far.gate));
        if let Some(None) = seat {
            // This line is about to stand by, and that is no cause for a warning.
            tokio::task::yield_now().await;
            bail!("another master of its cluster was quicker");
        }
        let mut publications = session.subscribe(&far.gate.route).await?;
        // `brine call` may have changed them while there was no session.
        if let Err(error) = runtime.grains.reload(Change::None).await {
            tracing::error!("{error:#}");
        }
        let (master, signing_key) = (session.master_key, session.welcome.signing_key);
        session.introduce(Ready {
            held_set: set.label(master),
            // A cluster may have sent a job by way of any of its masters.
            jobs: near.jobs.owed_to(seat.is_none().then_some(far.index)),
            resumed: std::mem::replace(resumed, true),
            ..runtime.introduction()
        })?;
        tracing::info!("Connected to the master {} as {}", far.gate.route.address, runtime.id);
        let _attached = far.upstream.attach();
        runtime.timers.iter().for_each(|timers| timers.connected());

        let receive = async {
            loop {
                match publications.next().await? {
                    Publication::Job(delivery) => {
                        let is_held = set
                            .label(master)
                            .is_some_and(|held| held.number == delivery.module_set);
                        let shelf = far.upstream.shelf().filter(|_| is_held);
                        near.jobs.receive(far.index, delivery, shelf);
                    }
                    Publication::Modules(offered) => {
                        let offered = Saved { master, signing_key, set: offered };
                        match set.replace(&offered) {
                            Ok(()) => {
                                far.adopt(runtime, &offered);
                                set.save(offered).await;
                            }
                            Err(error) => tracing::error!("Refused: {error}"),
                        }
                    }
                    Publication::ReloadGrains => far.upstream.outdated.notify_one(),
                    Publication::Heartbeat | Publication::Order(_) => {}
                }
            }
        };
        tokio::select! {
            ended = session.converse(outbox) => ended,
            ended = receive => ended,
            never = far.tend_facts(runtime) => match never {},
            never = far.tend_mine() => match never {},
            ended = far.tend_modules(runtime) => ended,
        }
    }
}

impl FarEnd {
    /// What the journal calls this master.
    pub fn name(&self) -> String {
        self.gate.route.address.label()
    }

    pub fn adopt(&self, runtime: &Runtime, Saved { signing_key, set, .. }: &Saved) {
        let (platform, source) = (&runtime.platform, self.upstream.source.clone());
        let shelf =
            platform.library.shelve(set.modules.clone(), platform.trust(*signing_key), source);
        self.upstream.shelves.send_replace(Some(shelf.clone()));
        platform.library.adopt(&shelf);
        runtime.announce();
    }

    async fn tend_facts(&self, runtime: &Runtime) -> Infallible {
        let mut refreshed = Box::pin(runtime.refresh_pillar(&self.upstream)).await;
        loop {
            refreshed.unwrap_or_else(|error| tracing::error!("{}: {error:#}", runtime.id));
            self.upstream.outdated.notified().await;
            refreshed = Box::pin(async {
                runtime.grains.reload(Change::None).await?;
                runtime.report_grains(&self.upstream).await
            })
            .await;
        }
    }

    async fn tend_mine(&self) -> Infallible {
        loop {
            if let Err(error) = Box::pin(self.upstream.mine.send(&*self.link)).await {
                tracing::warn!("The master {} lacks mine data: {error}", self.gate.route.address);
            }
            self.upstream.mine.has_news.notified().await;
        }
    }

    /// Prepares the latest set ahead of need, and tells the master how far that is.
    async fn tend_modules(&self, runtime: &Runtime) -> Result<Infallible> {
        let mut shelves = self.upstream.shelves.subscribe();
        loop {
            let latest = shelves.borrow_and_update().clone();
            let tend = async {
                let Some(shelf) = &latest else {
                    return pending().await;
                };
                tokio::join!(prefetch(runtime, shelf), self.report_on(runtime, shelf)).1
            };
            tokio::select! {
                changed = shelves.changed() => changed?,
                ended = tend => return ended,
            }
        }
    }

    async fn report_on(&self, runtime: &Runtime, shelf: &Shelf) -> Result<Infallible> {
        let mut unready = shelf.unready();
        loop {
            self.link.tell(FromMinion::Modules(unready.borrow_and_update().clone()));
            if runtime.device.is_some() {
                sleep(DEVICE_REPORT_PAUSE).await;
            }
            unready.changed().await?;
        }
    }
}

async fn prefetch(runtime: &Runtime, shelf: &Shelf) {
    if runtime.platform.config.module_prefetch
        && let Err(error) = runtime.platform.library.prefetch(shelf).await
    {
        tracing::warn!("{error:#}");
    }
}

/// Resolves once nothing has been asked for a while.
async fn rested(link: &Link) {
    const REST: Duration = Duration::from_secs(5);
    let mut askers = link.askers();
    loop {
        let _ = askers.wait_for(|count| *count == 0).await;
        if tokio::time::timeout(REST, askers.changed()).await.is_err() {
            return;
        }
    }
}
