//! One minion's session: it lasts as long as both connections, the heartbeats and the key.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use brine_manifest::ModuleName;
use brine_model::{BootTime, MinionId, Shared};
use brine_protocol::link::{Admission, Readiness, Role, Welcome};
use brine_protocol::operator::KeyState;
use brine_wire::{Sealer, Ticket};
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::clock::MinionClock;
use super::conversation::converse;
use super::introduction::Introduction;
use super::publisher::{self, Outlet};
use super::questions::Questions;
use super::{Channel, HANDSHAKE_TIME, VerifiedMinion, orders};
use crate::Master;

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
    pub fn note_foreign_minions(&self, count: usize) -> bool {
        self.foreign_minions.swap(count, Ordering::Relaxed) != count
    }

    pub fn wake(&self) {
        self.has_work.notify_one();
    }

    pub(super) fn takes_jobs(&self) -> bool {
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
