//! Several masters on one PostgreSQL.
//!
//! The database decides everything. A master's memory is a copy that follows the [`log`], and a
//! change that rests on a stale copy is refused there.

mod log;
mod whereabouts;

use std::time::Duration;

use anyhow::{Result, ensure};
use brine_config::MasterConfig;
use brine_model::{JobId, MinionId, Shared, random_bytes};
use brine_protocol::operator::MasterLoad;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::sleep;

pub use whereabouts::Whereabouts;

use crate::Master;
use crate::link::Session;
use crate::store::{self, Beat, Holder, Member, Server, Store};

const BEAT_INTERVAL: Duration = Duration::from_secs(1);

/// Sessions that end together share a beat.
const GATHERING: Duration = Duration::from_millis(50);

pub struct Cluster {
    pub me: Member,
    server: Server,
    /// The latest change before this master read the store.
    first_change: u64,
    /// There may be more in the log.
    pub heard: Notify,
    /// Those who wait until it has been read to its end.
    readers: Shared<Vec<oneshot::Sender<Result<(), store::Error>>>>,
    /// Whether this is the oldest member, and the database has just confirmed that.
    leads: watch::Sender<bool>,
    departed: Shared<Vec<(MinionId, Holder)>>,
    has_departures: Notify,
}

impl Cluster {
    /// Comes before anything is read from the store.
    pub async fn join(server: Server, store: &Store, config: &MasterConfig) -> Result<Self> {
        Ok(Self {
            me: describe(config)?,
            server,
            first_change: store.latest_change().await?,
            heard: Notify::new(),
            readers: Shared::default(),

            leads: watch::Sender::new(false),
            departed: Shared::default(),
            has_departures: Notify::new(),
        })
    }

    pub fn holder(&self, session: &Session) -> Holder {
        Holder { master: self.me.id, session: session.number }
    }

    /// From now on only this session can carry jobs to the minion, which `holds` those.
    pub async fn begin_session(
        &self,
        master: &Master,
        session: &Session,
        holds: &[JobId],
    ) -> Result<()> {
        let (id, holds) = (session.id().clone(), holds.iter().copied().collect());
        let is_latest =
            master.store.begin_session(id, self.holder(session), session.welcomed, holds).await?;
        ensure!(is_latest, "it has begun another session meanwhile");
        Ok(master.catch_up().await?)
    }

    pub fn end_session(&self, session: &Session) {
        self.departed.lock().push((session.id().clone(), self.holder(session)));
        self.has_departures.notify_one();
    }

    /// Says that this master lives, and learns who else does. Returns all, the oldest first.
    pub async fn beat(&self, master: &Master) -> Result<Vec<Member>, store::Error> {
        let departed = std::mem::take(&mut *self.departed.lock());
        let members =
            master.store.beat(Beat { member: self.me.clone(), departed: departed.clone() }).await;
        let rank = members.iter().flatten().position(|member| member.id == self.me.id);
        self.leads.send_if_modified(|leads| std::mem::replace(leads, rank == Some(0)) != *leads);
        let members = members.inspect_err(|_| self.departed.lock().extend(departed))?;
        master.jobs.set_rank(rank.unwrap_or(0));
        let others = members.iter().map(|member| member.id).filter(|id| *id != self.me.id);
        master.fleet.whereabouts.set_others(others.collect());
        Ok(members)
    }

    async fn keep_beating(&self, master: &Master) {
        loop {
            if tokio::time::timeout(BEAT_INTERVAL, self.has_departures.notified()).await.is_ok() {
                sleep(GATHERING).await;
            }
            if let Err(error) = self.beat(master).await {
                tracing::debug!("A beat failed: {error}");
            }
        }
    }
}

impl Master {
    pub async fn take_part_in_cluster(&self) {
        let Some(cluster) = &self.cluster else {
            return std::future::pending().await;
        };
        tokio::join!(
            cluster.keep_beating(self),
            cluster.follow_log(self),
            cluster.server.listen(&cluster.heard)
        );
    }

    /// Returns once this master knows all that any master had stored before the call.
    pub async fn catch_up(&self) -> Result<(), store::Error> {
        let Some(cluster) = &self.cluster else {
            return Ok(());
        };
        let (reader, caught_up) = oneshot::channel();
        cluster.readers.lock().push(reader);
        cluster.heard.notify_one();
        caught_up.await.unwrap_or(Err(store::Error::Stopped))
    }

    /// For work that one master does for all. It starts afresh whenever the lead comes here.
    pub async fn while_leading<F: Future<Output = ()>>(&self, work: impl Fn() -> F) {
        let Some(cluster) = &self.cluster else {
            return work().await;
        };
        let mut leads = cluster.leads.subscribe();
        while leads.wait_for(|leads| *leads).await.is_ok() {
            tokio::select! {
                () = work() => return,
                _ = async { leads.wait_for(|leads| !leads).await.is_ok() } => {}
            }
        }
    }

    /// The oldest first. A master by itself is a cluster of one.
    pub async fn masters(&self) -> Result<Vec<MasterLoad>> {
        let (me, members) = match &self.cluster {
            Some(cluster) => (cluster.me.id, cluster.beat(self).await?),
            None => describe(&self.config).map(|me| (me.id, vec![me]))?,
        };
        let home = |id: &MinionId| match self.fleet.has_session(id) {
            true => Some(me),
            false => self.fleet.whereabouts.holder(id).map(|it| it.master).filter(|it| *it != me),
        };
        let minions: Vec<_> = self.keyring.accepted().iter().filter_map(home).collect();
        let running: Vec<_> = self
            .store
            .running_deliveries()
            .await?
            .iter()
            .filter_map(|it| home(&it.minion))
            .collect();
        let load = |(rank, Member { id, name, release })| {
            let count = |homes: &[_]| homes.iter().filter(|home| **home == id).count();
            MasterLoad {
                name,
                release,
                leads: rank == 0,
                minions: count(&minions),
                running_jobs: count(&running),
            }
        };
        Ok(members.into_iter().enumerate().map(load).collect())
    }
}

fn describe(config: &MasterConfig) -> Result<Member> {
    let host = match config.interface.is_unspecified() {
        true => nix::unistd::gethostname()?.to_string_lossy().into_owned(),
        false => config.interface.to_string(),
    };
    let (name, release) =
        (format!("{host}:{}", config.ret_port), brine_protocol::RELEASE.to_owned());
    Ok(Member { id: i64::from_ne_bytes(random_bytes()), name, release })
}
