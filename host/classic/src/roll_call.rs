//! Finding out who reads the stream. A job goes only to those, so "not delivered" stays certain.
//!
//! The question also makes minions authenticate after a restart, and brings the grains of new ones.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_model::{MinionId, Shared};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::Gateway;

/// Is asked instead of `test.ping` while a minion's grains are not known.
pub const GRAINS: &str = "grains.items";

/// Subscribers come and go in crowds, and anyone can be one.
const GATHERING: Duration = Duration::from_millis(200);
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RollCall {
    reasons: Shared<Reasons>,
    has_reasons: Notify,
}

#[derive(Default)]
struct Reasons {
    subscriber_came: bool,
    left: HashSet<IpAddr>,
    authenticated: HashSet<MinionId>,
    wanted_for_jobs: HashSet<MinionId>,
}

impl RollCall {
    pub fn subscriber_came(&self) {
        self.reasons.lock().subscriber_came = true;
        self.has_reasons.notify_one();
    }

    pub fn subscriber_left(&self, address: IpAddr) {
        self.reasons.lock().left.insert(address);
        self.has_reasons.notify_one();
    }

    pub fn authenticated(&self, id: &MinionId) {
        self.reasons.lock().authenticated.insert(id.clone());
        self.has_reasons.notify_one();
    }

    pub fn look_for(&self, ids: Vec<MinionId>) {
        if !ids.is_empty() {
            self.reasons.lock().wanted_for_jobs.extend(ids);
            self.has_reasons.notify_one();
        }
    }
}

impl Gateway {
    pub async fn call_the_roll(self: Arc<Self>) {
        let (mut calls, mut looked_for) = (JoinSet::new(), HashMap::<MinionId, Instant>::new());
        loop {
            self.roll_call.has_reasons.notified().await;
            sleep(GATHERING).await;
            let mut reasons = std::mem::take(&mut *self.roll_call.reasons.lock());
            // A job may wait for days, and must not keep the whole fleet reading questions.
            looked_for.retain(|_, when| when.elapsed() < self.desk.config().gather_job_timeout);
            reasons.wanted_for_jobs.retain(|id| !looked_for.contains_key(id));
            looked_for
                .extend(reasons.wanted_for_jobs.iter().map(|id| (id.clone(), Instant::now())));

            let doubted = self.doubted(reasons).into_iter();
            let (known, new): (Vec<_>, _) = doubted.partition(|id| self.desk.has_grains(id));
            while calls.try_join_next().is_some() {}
            for (ids, function) in [(known, "test.ping"), (new, GRAINS)] {
                let gateway = self.clone();
                calls.spawn(async move { gateway.poll(&ids, function, Vec::new()).finish().await });
            }
            sleep(PAUSE).await;
        }
    }

    fn doubted(&self, reasons: Reasons) -> BTreeSet<MinionId> {
        let Reasons { subscriber_came, left, authenticated, wanted_for_jobs } = reasons;
        let mut doubted = BTreeSet::new();
        for (id, address) in
            self.sessions.addresses().into_iter().filter(|(_, it)| left.contains(it))
        {
            // Several minions may share an address, and nothing says which of them has left.
            if self.ports.subscribers.has(address) {
                doubted.insert(id);
            } else {
                self.desk.mark_absent_unless_heard(&id, Instant::now());
            }
        }
        let everyone = if subscriber_came { self.desk.minions() } else { Vec::new() };
        let may_have_come = everyone.into_iter().chain(authenticated).chain(wanted_for_jobs);
        doubted.extend(may_have_come.filter(|id| !self.desk.is_present(id)));
        doubted
    }
}
