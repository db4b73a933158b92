//! The minion: it keeps a session with its master, and takes module sets and jobs from it.

mod jobs;
mod sets;

use std::convert::Infallible;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use brine_config::MinionConfig;
use brine_engine::Urgency;
use brine_model::private;
use brine_protocol::link::{FromMinion, MISSED_HEARTBEATS, Publication, Role};
use brine_wire::client::Subscriber;
use brine_wire::{Identity, Sealer};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::journal::Journal;
use crate::library::Shelf;
use crate::link::{self, CONNECT_TIME, Link, Outbox, Session};
use crate::runtime::{Runtime, own_id};
use jobs::Jobs;
use sets::HeldSet;

const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// How long a stopping minion lets jobs finish. The rest are reported as interrupted.
const STOP_GRACE: Duration = Duration::from_secs(2);

pub struct Minion {
    runtime: Arc<Runtime>,
    identity: Identity,
    link: Arc<Link>,
    outbox: Outbox,
    inbox: Inbox,
    _lock: File,
}

/// Where publications go.
struct Inbox {
    runtime: Arc<Runtime>,
    jobs: Arc<Jobs>,
    set: HeldSet,
    prefetch: JoinSet<()>,
}

impl Minion {
    pub fn start(config: MinionConfig) -> Result<Self> {
        config.common.check_supported()?;
        config.common.warn_of_unknown_options();
        let folders = config.common.folders.clone();
        private::create_dir(&folders.state)?;
        let lock = private::try_lock(&folders.state.join("lock"))?;
        let lock = lock.with_context(|| {
            format!("another minion is already running on {}", folders.state.display())
        })?;
        let id = own_id(&config)?;
        if config.id.is_none() {
            // So that renaming the machine does not make it another minion.
            let _ =
                private::create(&folders.config.join("minion_id"), format!("{id}\n").as_bytes());
        }
        let identity = Identity::load_or_create(&config.key_file())?;
        let (link, outbox) = Link::new();
        let runtime = Runtime::new(id, config, link.clone())?;
        let inbox = Inbox {
            jobs: Jobs::recover(
                runtime.clone(),
                link.clone(),
                Journal::open(folders.state.join("journal"))?,
            )?,
            set: HeldSet::load(folders.state.join("module-set")),
            prefetch: JoinSet::new(),
            runtime: runtime.clone(),
        };
        Ok(Self { runtime, identity, link, outbox, inbox, _lock: lock })
    }

    /// Never gives up for want of a master.
    pub async fn serve_until(mut self, stop: impl Future<Output = ()>) {
        let jobs = self.inbox.jobs.clone();
        let stopped = async {
            stop.await;
            let _ = timeout(STOP_GRACE, jobs.wind_down()).await;
        };
        tokio::select! {
            () = stopped => {}
            () = self.keep_connected() => {}
        }
    }

    async fn keep_connected(&mut self) {
        let longest = self.runtime.config.recon_max;
        let (mut pause, mut last_complaint) = (FIRST_PAUSE, String::new());
        loop {
            let began = Instant::now();
            let Err(error) = self.hold_session().await;
            if began.elapsed() > longest {
                (pause, last_complaint) = (FIRST_PAUSE, String::new());
            }
            let complaint = format!("{error:#}");
            if complaint != last_complaint {
                tracing::warn!(
                    "No session with the master {}: {complaint}; trying again",
                    self.runtime.config.master
                );
                last_complaint = complaint;
            }
            // Jitter, so that a fleet does not return in step.
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = (pause * 2).min(longest);
        }
    }

    async fn hold_session(&mut self) -> Result<Infallible> {
        let runtime = &self.runtime;
        let mut session =
            Session::open(&runtime.id, &runtime.config, &self.identity, Role::Minion).await?;
        let mut sealer = Sealer::new(&session.welcome.ticket);
        let subscribe = async {
            let address = session.publish_address(&runtime.config);
            let mut subscriber =
                Subscriber::connect(address, &session.welcome.ticket.topic).await?;
            sealer.open::<Publication>(&subscriber.receive().await?)?;
            anyhow::Ok(subscriber)
        };
        let mut subscriber = timeout(CONNECT_TIME, subscribe)
            .await
            .context("its publish port does not answer")??;

        // `brine call` may have changed them while there was no session.
        if let Err(error) = runtime.facts.reload_grains(None).await {
            tracing::error!("{error:#}");
        }
        let (master, signing_key) = (session.master_key, session.welcome.signing_key);
        session.introduce(runtime, self.inbox.set.label(master), self.inbox.jobs.open())?;
        tracing::info!("Connected to the master {}", runtime.config.master);
        let patience = link::interval(session.welcome.heartbeat) * MISSED_HEARTBEATS;
        let (inbox, stale_grains) = (&mut self.inbox, Notify::new());
        let publications = async {
            let mut shelf = inbox.adopt_set(master, signing_key);
            loop {
                let frame = timeout(patience, subscriber.receive())
                    .await
                    .context("its publish port went silent")??;
                match sealer.open(&frame) {
                    Ok(Publication::Job(delivery)) => {
                        let named =
                            shelf.as_ref().filter(|(number, _)| *number == delivery.module_set);
                        inbox.jobs.receive(delivery, named.map(|(_, shelf)| shelf.clone()));
                    }
                    Ok(Publication::Modules(set)) => match inbox.set.replace(master, set) {
                        Ok(()) => shelf = inbox.adopt_set(master, signing_key),
                        Err(error) => tracing::error!("Refused: {error}"),
                    },
                    Ok(Publication::ReloadGrains) => stale_grains.notify_one(),
                    Ok(Publication::Heartbeat) | Err(brine_wire::Error::Unreadable(_)) => {}
                    Err(error) => bail!(error),
                }
            }
        };
        let facts = async {
            let mut refreshed = runtime.facts.refresh_pillar().await;
            loop {
                refreshed.unwrap_or_else(|error| tracing::error!("{error:#}"));
                stale_grains.notified().await;
                refreshed = runtime.facts.refresh_grains(None).await;
            }
        };
        let reports = async {
            let mut unready = runtime.library.unready();
            loop {
                self.link.tell(FromMinion::Modules(unready.borrow_and_update().clone()));
                unready.changed().await?;
            }
        };
        tokio::select! {
            ended = session.converse(&mut self.outbox) => ended,
            ended = publications => ended,
            ended = reports => ended,
            ended = facts => ended,
        }
    }
}

impl Inbox {
    /// Puts the held set to use, and returns it with its number.
    fn adopt_set(
        &mut self,
        master: brine_wire::PublicKey,
        signing_key: brine_registry::PublisherKey,
    ) -> Option<(u64, Shelf)> {
        let set = self.set.from(master)?;
        let shelf = Shelf::new(set.modules.clone(), &self.runtime.config, signing_key);
        self.runtime.library.adopt(&shelf);
        if self.runtime.config.module_prefetch {
            let (runtime, shelf) = (self.runtime.clone(), shelf.clone());
            // Dropping the earlier set's tasks stops them.
            self.prefetch = JoinSet::new();
            self.prefetch.spawn(async move {
                if let Err(error) = runtime.library.prepare_all(&shelf, Urgency::Background).await {
                    tracing::warn!("{error:#}");
                }
            });
        }
        Some((set.number, shelf))
    }
}
