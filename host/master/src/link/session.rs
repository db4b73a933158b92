//! One minion's session: it lasts as long as both connections, the heartbeats and the key.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use brine_manifest::ModuleName;
use brine_model::{BootTime, MinionId, Shared};
use brine_protocol::Packed;
use brine_protocol::link::{
    Admission, FromMinion, MAX_OPEN_REQUESTS, MISSED_HEARTBEATS, Readiness, Ready, Role, ToMinion,
    Welcome,
};
use brine_protocol::operator::KeyState;
use brine_registry::{Interfaces, SetLabel};
use brine_value::{Value, to_msgpack};
use brine_wire::{Sealer, Ticket};
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::bulk::Turn;
use super::clock::MinionClock;
use super::publisher::{self, Outlet};
use super::questions::Questions;
use super::{Channel, HANDSHAKE_TIME, VerifiedMinion, orders};
use crate::Master;
use crate::compact::Compact;
use crate::fleet::read_grains;
use crate::metrics::Refused;
use crate::store::Facts;

const MAX_INTRODUCTION_BYTES: usize = 16 << 10;
const MAX_REPORTED_MODULES: usize = 1024;
const MAX_REPORTED_REASON_BYTES: usize = 1024;

/// Grains that describe the process, in which `brine call` always differs from the minion.
const PROCESS_GRAINS: [&str; 3] = ["path", "pid", "shell"];

pub struct Session {
    pub(super) minion: VerifiedMinion,
    pub number: u64,
    /// In a cluster, the time on its database's clock before the minion was told to begin.
    pub welcomed: i64,
    pub(super) ready: OnceLock<Introduction>,
    pub(super) clock: Shared<MinionClock>,
    pub has_stale_grains: Notify,
    pub(super) has_work: Notify,
    pub(super) has_heartbeat: Notify,
    superseded: Notify,
    pub unready_modules: Shared<BTreeMap<ModuleName, Readiness>>,
    pub questions: Questions,
    /// How many of a syndic's minions were last passed over.
    foreign_minions: AtomicUsize,
}

/// What a session keeps of the minion's [`Ready`].
pub(super) struct Introduction {
    pub interfaces: Interfaces,
    pub held_set: Option<SetLabel>,
    pub pillarenv: Option<String>,
}

/// Takes the session out of the master's lists however it ends.
struct Listed<'a> {
    master: &'a Master,
    session: &'a Arc<Session>,
    topic: String,
}

pub(super) async fn run(
    master: Arc<Master>,
    mut channel: Channel,
    minion: VerifiedMinion,
) -> Result<Infallible> {
    let _share =
        master.sessions_per_id.take(minion.id().clone()).context("its id has too many sessions")?;
    let version = minion.hello.version.min(brine_protocol::VERSION);
    let welcomed = if master.cluster.is_some() { master.store.now().await? } else { 0 };
    let session = Arc::new(Session::new(minion, welcomed));
    let ticket = Ticket::issue();
    let sealer = Box::new(Sealer::new(&ticket));
    let (subscription, subscriber) = oneshot::channel();
    let _listed = Listed { master: &master, session: &session, topic: ticket.topic.clone() };
    if session.takes_jobs() {
        master.subscriptions.lock().insert(ticket.topic.clone(), subscription);
    }
    channel.send(&Admission::Welcome(Welcome {
        version,
        heartbeat: master.config.heartbeat_interval,
        publish_port: master.config.publish_port,
        ticket,
        signing_key: master.registry.signing_key(),
        is_cluster: master.cluster.is_some(),
    }))?;

    let publications = async {
        if !session.takes_jobs() {
            return std::future::pending().await;
        }
        let connection = timeout(HANDSHAKE_TIME, subscriber)
            .await
            .context("it did not reach the publish port")??;
        let outlet = Outlet { master: &master, session: &session, connection, sealer };
        match session.role() {
            Role::Syndic => Box::pin(orders::run(outlet)).await,
            _ => publisher::run(outlet).await,
        }
    };
    let mut key_changes = master.keyring.changes();
    let is_disowned = |(): &()| {
        master.keyring.state(session.id(), &session.minion.key) != Some(KeyState::Accepted)
    };
    tokio::select! {
        biased;
        _ = async { key_changes.wait_for(is_disowned).await.is_ok() } => bail!("its key was taken away"),
        () = session.superseded.notified() => bail!("it has connected again, or another machine has its key"),
        ended = publications => ended,
        ended = converse(&master, &session, &mut channel) => ended,
    }
}

/// The request port's half.
async fn converse(
    master: &Arc<Master>,
    session: &Arc<Session>,
    channel: &mut Channel,
) -> Result<Infallible> {
    let patience = master.config.heartbeat_interval * MISSED_HEARTBEATS;
    let mut heard = Instant::now();
    let mut answers = JoinSet::new();
    let mut turn: Option<Turn> = None;
    loop {
        turn = turn.filter(|_| !channel.is_drained());
        let alarm = turn.as_ref().map_or(heard + patience, |turn| turn.ends);
        let message = tokio::select! {
            biased;
            Some(answer) = answers.join_next() => {
                let (answer, its_turn): (ToMinion, Option<Turn>) = answer?;
                channel.send(&answer)?;
                turn = its_turn.or(turn);
                continue;
            }
            message = channel.receive() => message?,
            () = sleep_until(alarm) => match turn.take() {
                Some(_) => continue,
                None => bail!("it missed {MISSED_HEARTBEATS} heartbeats"),
            },
        };
        heard = Instant::now();
        match message {
            None => {}
            Some(FromMinion::Heartbeat(clock)) => {
                session.clock.lock().hear(clock, BootTime::now());
                session.has_heartbeat.notify_one();
                channel.send(&ToMinion::Heartbeat)?;
            }
            Some(FromMinion::Ready(ready)) => {
                Box::pin(introduce(master, session, *ready)).await?;
                channel.send(&ToMinion::Introduced)?;
            }
            Some(FromMinion::Accepted(_) | FromMinion::Modules(_))
                if session.role() == Role::Syndic =>
            {
                bail!("it spoke as a minion")
            }
            Some(FromMinion::Accepted(job)) => master.jobs.accepted(job, session.id()).await,
            Some(FromMinion::Modules(unready)) => {
                let is_brief = |state: &_| !matches!(state, Readiness::Refused(why) if why.len() > MAX_REPORTED_REASON_BYTES);
                ensure!(
                    unready.len() <= MAX_REPORTED_MODULES && unready.values().all(is_brief),
                    "its report is too long"
                );
                if master.cluster.is_some() {
                    master.pace(session.id(), 0).await;
                    master.store.note_unready(session.id().clone(), unready.clone());
                }
                *session.unready_modules.lock() = unready;
            }
            Some(FromMinion::Request(number, request)) => {
                ensure!(answers.len() < 2 * MAX_OPEN_REQUESTS, "it has too many requests open");
                let (master, session) = (master.clone(), session.clone());
                answers.spawn(async move {
                    let turn = master.chunk_turns.take_for(&request).await;
                    let answer = super::requests::answer(&master, &session, request).await;
                    if answer.is_err() {
                        master.store.metrics().count_refusal(Refused::Request);
                    }
                    (ToMinion::Response(number, answer.map_err(|error| format!("{error:#}"))), turn)
                });
            }
        }
    }
}

async fn introduce(master: &Master, session: &Arc<Session>, ready: Ready) -> Result<()> {
    let Ready { clock, grains, pillarenv, interfaces, held_set, jobs, resumed } = ready;
    let id = session.id();
    ensure!(session.ready.get().is_none(), "it introduced itself twice");
    session.clock.lock().hear(clock, BootTime::now());
    let size = to_msgpack(&(&pillarenv, &interfaces))?.len();
    ensure!(size <= MAX_INTRODUCTION_BYTES, "its introduction is too long");
    if session.role() == Role::Syndic {
        // It counts as connected from its first subtree on.
        session.ready.get_or_init(|| Introduction { interfaces, held_set, pillarenv });
        return Ok(());
    }
    master.catch_up().await?;
    session.report_grains(master, &grains, pillarenv.clone()).await?;
    match &master.cluster {
        _ if !session.takes_jobs() => {}
        Some(cluster) => cluster.begin_session(master, session, &jobs).await?,
        None => master.jobs.reconcile(id, &jobs).await?,
    }
    session.ready.get_or_init(|| Introduction { interfaces, held_set, pillarenv });
    if session.takes_jobs() {
        if let Some(before) = master.fleet.attach(id, session.clone()) {
            before.supersede();
        }
        if let Some(cluster) = &master.cluster {
            ensure!(
                master.fleet.whereabouts.holder(id) == Some(cluster.holder(session)),
                "it has moved on"
            );
        }
        session.wake();
        tracing::info!("{id} is connected");
        if !resumed {
            master.announce_start(id);
        }
    }
    Ok(())
}

impl Session {
    fn new(minion: VerifiedMinion, welcomed: i64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self {
            minion,
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            welcomed,
            ready: OnceLock::new(),
            clock: Shared::new(MinionClock::unknown(BootTime::now())),
            has_stale_grains: Notify::new(),
            has_work: Notify::new(),
            has_heartbeat: Notify::new(),
            superseded: Notify::new(),
            unready_modules: Shared::default(),
            questions: Questions::default(),
            foreign_minions: AtomicUsize::new(0),
        }
    }

    pub fn id(&self) -> &MinionId {
        self.minion.id()
    }

    pub(super) fn role(&self) -> Role {
        self.minion.hello.role
    }

    pub fn supersede(&self) {
        self.superseded.notify_one();
    }

    /// Whether that is another number than in the syndic's last report that had any.
    pub fn is_news(&self, foreign_minions: usize) -> bool {
        self.foreign_minions.swap(foreign_minions, Ordering::Relaxed) != foreign_minions
    }

    pub fn wake(&self) {
        self.has_work.notify_one();
    }

    pub(super) async fn report_grains(
        &self,
        master: &Master,
        grains: &Packed,
        pillarenv: Option<String>,
    ) -> Result<()> {
        let mut grains = read_grains(grains)?;
        let member = master.fleet.member(self.minion.id());
        let daemon =
            member.facts.filter(|_| !self.takes_jobs() && master.fleet.is_connected(self.id()));
        if let Some(known) = &daemon
            && let Value::Map(own) = known.grains.only(Some(&PROCESS_GRAINS.map(String::from)))
        {
            grains.extend(own);
        }
        let (release, grains) = (self.minion.hello.release.clone(), Compact::new(&grains.into()));
        let facts = Facts { release, grains, pillarenv };
        let is_outdated = daemon.is_some_and(|known| known.grains != facts.grains);
        master.fleet.set_facts(self.minion.id(), Arc::new(facts)).await?;
        if let Some(daemon) = member.session.filter(|_| is_outdated) {
            daemon.has_stale_grains.notify_one();
        }
        Ok(())
    }

    fn takes_jobs(&self) -> bool {
        self.role() != Role::Caller
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.master.subscriptions.lock().remove(&self.topic);
        self.master.fleet.detach(self.session.id(), self.session);
        if let Some(cluster) = self.master.cluster.as_ref().filter(|_| self.session.takes_jobs()) {
            cluster.end_session(self.session);
        }
    }
}
