//! What the master offers to an adapter for Salt's own minions. It knows none of their protocol.

mod minion;
mod roll;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Once};
use std::time::Instant;

use anyhow::{Result, ensure};
use brine_config::MasterConfig;
use brine_model::{Jid, JobId, MinionId};
use brine_protocol::link::{Hello, Role};
use brine_protocol::operator::KeyState;
use brine_protocol::{ClassicKey, Handover, Job, MinionKey, Outcome, State};
use brine_wire::PublicKey;
use futures::future::BoxFuture;

pub use minion::ClassicMinion;
pub use roll::Roll;

use crate::Master;
use crate::jobs::{Due, Way};
use crate::link::Connection;

/// A classic minion has no journal to catch a repeat. The tracker sends a job again only in
/// another session, and this is also the session of all that was sent before a restart.
const ONLY_ONCE: Way = Way { session: 0, route: None };

/// Takes the connections that are not Brine's own.
pub trait ClassicPorts: Send + Sync {
    fn serve_requests(
        self: Arc<Self>,
        connection: Connection,
        peer: SocketAddr,
    ) -> BoxFuture<'static, Result<()>>;

    fn serve_subscriber(
        self: Arc<Self>,
        connection: Connection,
        peer: SocketAddr,
        topic: &[u8],
    ) -> BoxFuture<'static, Result<()>>;

    /// The signature of [`Handover::Master`].
    fn handover(&self) -> Vec<u8>;
}

#[derive(Clone)]
pub struct ClassicDesk(pub(crate) Arc<Master>);

pub struct Dispatch {
    /// Each is recorded as sent to these minions, and is awaited from them.
    pub jobs: Vec<(Arc<Job>, Vec<MinionId>)>,
    /// Those for which a job waits until they are known to listen.
    pub absent: Vec<MinionId>,
}

impl ClassicDesk {
    pub fn open(&self, ports: Arc<dyn ClassicPorts>) {
        self.0.classic.get_or_init(|| ports);
    }

    pub fn config(&self) -> &MasterConfig {
        &self.0.config
    }

    pub fn native_key(&self) -> PublicKey {
        self.0.identity.public()
    }

    /// `None` if there is no room for the key.
    pub async fn present_key(
        &self,
        id: &MinionId,
        key: &ClassicKey,
        peer: SocketAddr,
    ) -> Result<Option<KeyState>> {
        ensure!(!self.0.config.syndics.is_syndic(id.as_str()), "a syndic has the id {id}");
        Ok(self.0.present_key(id, &MinionKey::Classic(key.clone()), peer).await?)
    }

    pub fn is_converted(&self, id: &MinionId) -> bool {
        self.0.keyring.is_converted(id)
    }

    /// `None` unless that is the id's accepted key.
    pub fn minion(&self, id: &MinionId, key: &ClassicKey) -> Option<ClassicMinion> {
        let is_accepted = self.0.keyring.classic_key(id).as_ref() == Some(key);
        is_accepted.then(|| ClassicMinion {
            master: self.0.clone(),
            id: id.clone(),
            key: key.clone(),
        })
    }

    /// Those with an accepted classic key.
    pub fn minions(&self) -> Vec<MinionId> {
        let mut ids = self.0.keyring.accepted();
        ids.retain(|id| self.0.keyring.classic_key(id).is_some());
        ids
    }

    pub fn has_grains(&self, id: &MinionId) -> bool {
        self.0.fleet.member(id).facts.is_some()
    }

    pub fn is_present(&self, id: &MinionId) -> bool {
        self.0.fleet.classic.is_present(id)
    }

    pub fn mark_absent_unless_heard(&self, id: &MinionId, since: Instant) {
        if self.0.fleet.classic.mark_absent_unless_heard(id, since) {
            tracing::info!("The classic minion {id} is away");
            self.0.fleet.announce_change();
        }
    }

    /// A label that no job has.
    pub fn next_jid(&self) -> Jid {
        self.0.jobs.next_jid()
    }

    /// Waits until a job may be due.
    pub async fn dispatch(&self) -> Result<Dispatch> {
        let Master { fleet, jobs, keyring, .. } = &*self.0;
        fleet.classic.has_work.notified().await;
        // Or a minion that is being converted could be sent a job both ways.
        let _still = keyring.hold_still().await;
        let classic =
            jobs.waiting_minions().into_iter().filter(|id| keyring.classic_key(id).is_some());
        let (present, absent): (Vec<_>, _) = classic.partition(|id| self.is_present(id));
        let present: Vec<_> = present.into_iter().map(|id| (id, true)).collect();
        let mut due = BTreeMap::new();
        for Due { minion, job, .. } in jobs.take_due(&present, &ONLY_ONCE, None).await? {
            fleet.classic.expect(job.record.id, minion.clone());
            due.entry(job.record.jid).or_insert((job, Vec::new())).1.push(minion);
        }
        Ok(Dispatch { jobs: due.into_values().collect(), absent })
    }

    pub fn awaits(&self, job: JobId, id: &MinionId) -> bool {
        self.0.fleet.classic.awaits(job, id)
    }

    pub async fn note_running(&self, job: JobId, id: &MinionId) {
        self.0.jobs.accepted(job, id).await;
    }

    /// The target stands at "contact lost" from now on. A late result still counts.
    pub fn give_up(&self, job: JobId, id: &MinionId) {
        self.0.fleet.classic.stop_awaiting(job, id);
    }
}

impl Master {
    pub(crate) async fn serve_classic_requests(&self, connection: Connection, peer: SocketAddr) {
        static ADVICE: Once = Once::new();
        let Some(classic) = self.classic.get() else {
            return ADVICE.call_once(|| {
                tracing::warn!("{peer} speaks Salt's protocol; to serve such minions, set `classic_minions: True`");
            });
        };
        if let Err(error) = classic.clone().serve_requests(connection, peer).await {
            tracing::debug!("The classic connection of {peer} ended: {error:#}");
        }
    }

    /// Accepts `key` in the place of the id's classic one, if that has signed for it.
    pub(crate) async fn convert(
        &self,
        Hello { id, role, .. }: &Hello,
        key: PublicKey,
        signature: &[u8],
    ) -> Result<()> {
        let has_signed = |old: ClassicKey| old.has_signed(&Handover::Minion(id, key), signature);
        let still = self.keyring.hold_still().await;
        if !self.keyring.classic_key(id).is_some_and(has_signed) {
            return Ok(());
        }
        // One command must not shut out a Salt minion while no daemon takes its place.
        ensure!(
            *role == Role::Minion,
            "{id} is still a classic minion; starting brine-minion converts it"
        );
        // The native minion's journal knows nothing of these, and would let them run again.
        let outcome =
            Outcome::because(State::ContactLost, "the minion was converted before it answered");
        for open in self.store.open_deliveries(id.clone()).await? {
            self.jobs.ended(open.job, id, Arc::new(outcome.clone())).await?;
        }
        self.keyring.hand_over(&still, id, key).await?;
        self.fleet.classic.forget(id);
        tracing::info!("{id} has become a native minion");
        Ok(())
    }
}
