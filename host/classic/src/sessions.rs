//! The keys that have been given out: one for each minion's requests, and one that all share.
//!
//! They live in memory only. A minion whose key has gone finds that out, and authenticates again.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_master::ClassicDesk;
use brine_model::{MinionId, Shared};
use brine_protocol::ClassicKey;

use crate::secret::{SealId, Secret};

/// A key is replaced after so many requests. All of them are remembered, so none can be replayed.
const REQUESTS_PER_KEY: usize = 3000;

pub struct Sessions(Shared<Holders>);

struct Holders {
    stream_secret: Arc<Secret>,
    sessions: HashMap<MinionId, Session>,
}

struct Session {
    key: ClassicKey,
    secret: Arc<Secret>,
    seen: HashSet<SealId>,
    /// Of its latest request. Asking for keys proves nothing, so that does not count.
    address: Option<IpAddr>,
}

pub struct Grant {
    pub stream: Arc<Secret>,
    pub requests: Arc<Secret>,
}

impl Sessions {
    pub fn new() -> Self {
        Self(Shared::new(Holders { stream_secret: fresh(), sessions: HashMap::new() }))
    }

    pub fn grant(&self, desk: &ClassicDesk, id: &MinionId, key: &ClassicKey) -> Result<Grant> {
        let mut holders = self.0.lock();
        // Under the lock, or a key that has just been deleted could get the next stream's secret.
        desk.minion(id, key).context("its key has just been taken away")?;
        if holders.sessions.get(id).is_some_and(|session| session.key != *key) {
            holders.shut_out_the_disowned(desk);
        }
        let new =
            || Session { key: key.clone(), secret: fresh(), seen: HashSet::new(), address: None };
        let requests = holders.sessions.entry(id.clone()).or_insert_with(new).secret.clone();
        Ok(Grant { stream: holders.stream_secret.clone(), requests })
    }

    /// Only minions whose key is accepted now can have it.
    pub fn stream_secret(&self, desk: &ClassicDesk) -> Arc<Secret> {
        let mut holders = self.0.lock();
        holders.shut_out_the_disowned(desk);
        holders.stream_secret.clone()
    }

    pub fn keys_of(&self, id: &MinionId) -> Option<(ClassicKey, Arc<Secret>)> {
        self.0.lock().sessions.get(id).map(|session| (session.key.clone(), session.secret.clone()))
    }

    /// For a request that `secret` has opened. Refuses one that has come before.
    pub fn count(
        &self,
        id: &MinionId,
        secret: &Arc<Secret>,
        seal: SealId,
        from: IpAddr,
    ) -> Result<()> {
        let mut holders = self.0.lock();
        let session = holders.sessions.get_mut(id).filter(|it| Arc::ptr_eq(&it.secret, secret));
        let session = session.context("its key has been replaced")?;
        ensure!(session.seen.insert(seal), "it is a replay");
        session.address = Some(from);
        if session.seen.len() >= REQUESTS_PER_KEY {
            (session.secret, session.seen) = (fresh(), HashSet::new());
        }
        Ok(())
    }

    /// Each minion's address, as often as there are minions at it.
    pub fn homes(&self) -> Vec<IpAddr> {
        self.0.lock().sessions.values().filter_map(|session| session.address).collect()
    }

    pub fn addresses(&self) -> Vec<(MinionId, IpAddr)> {
        let holders = self.0.lock();
        holders.sessions.iter().filter_map(|(id, it)| Some((id.clone(), it.address?))).collect()
    }
}

impl Holders {
    fn shut_out_the_disowned(&mut self, desk: &ClassicDesk) {
        let before = self.sessions.len();
        self.sessions.retain(|id, session| desk.minion(id, &session.key).is_some());
        if self.sessions.len() < before {
            tracing::info!("Classic minions get a new key for their jobs, since one has left");
            self.stream_secret = fresh();
        }
    }
}

fn fresh() -> Arc<Secret> {
    Arc::new(Secret::generate())
}
